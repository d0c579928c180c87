/* One named step of a stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The page knows these by their order. */
enum frame_kind {
    FRAME_JAVA, /* compiled, by an unknown compiler */
    FRAME_C1,
    FRAME_C2,
    FRAME_INLINED,
    FRAME_INTERPRETED,
    FRAME_NATIVE,
    FRAME_JVM,
    FRAME_KERNEL,
    FRAME_OTHER, /* threads, and the roots of broken stacks */
    FRAME_CLASS, /* of a lock, or of what was allocated */
    FRAME_KIND_COUNT,
};

static inline bool frame_kind_is_java(enum frame_kind kind)
{
    return kind <= FRAME_INTERPRETED;
}

struct frame {
    const char *name; /* not escaped, if it comes from a file */
    const char *file; /* the source of Java code, or the library of native code; "" if unknown */
    uint32_t line;    /* 0 if unknown */
    enum frame_kind kind;
    uint32_t number; /* small, and the same only for the same name: a key for what a view derives from it */
    uint32_t signature_size; /* what --signatures has added to the end of the name, in bytes */
    const char
        *descriptor; /* of a Java method, well-formed, as in (I)V; "" if unknown, and in a thread dump */
};

/* The length of the name that the frame has without --signatures. */
static inline size_t frame_plain_size(const struct frame *frame)
{
    return strlen(frame->name) - frame->signature_size;
}
