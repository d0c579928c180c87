/* A frame of a thread dump. Its texts are interned, so equal ones have one address. */
#pragma once

#include <stdbool.h>

#include "attach/base/collections.h"

enum dump_frame_kind { DUMP_JAVA, DUMP_STUB, DUMP_NATIVE, DUMP_KERNEL, DUMP_MARKER };

struct dump_frame {
    const char *name;
    const char *file; /* the source of Java code, or the library of native code; "" if unknown */
    uint32_t line;    /* 0 if unknown */
    enum dump_frame_kind kind;
};

/* All zero is an empty one. */
struct text_pool {
    struct {
        char *key;
        bool value;
    } * texts;
};

/* The pool's copy of text, escaped. */
const char *text_pool_intern(struct text_pool *pool, const char *text);
void text_pool_free(struct text_pool *pool);

void dump_frames_add(struct dump_frame **frames, struct text_pool *pool, struct dump_frame frame);
