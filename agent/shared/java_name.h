/* Names as in a Java stack trace: java.lang.String.hashCode. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "agent/shared/escape.h"

#define JAVA_NAME_MAX (2 * NAME_PART_MAX + 1)

/* Takes java/lang/String, java.lang.String or Ljava/lang/String;. Lambdas and other hidden classes lose the
 * suffix that changes from run to run. out holds NAME_PART_MAX + 1 bytes. Returns the length. */
size_t java_class_name(char *out, const char *name, size_t size);

/* Likewise, but the suffix stays, as the JVM spells it, behind the first *java_size bytes. */
size_t escape_class_name(char *out, const char *name, size_t size, size_t *java_size);

/* Takes sixteen bytes at a time, since each class name passes through here. */
static inline void replace_byte(char *text, size_t size, char from, char to)
{
    char block __attribute__((vector_size(16)));
    size_t at = 0;
    for (; size - at >= sizeof(block); at += sizeof(block)) {
        memcpy(&block, text + at, sizeof(block));
        block ^= (block == from) & (char)(from ^ to);
        memcpy(text + at, &block, sizeof(block));
    }
    for (; at < size; at++)
        if (text[at] == from)
            text[at] = to;
}

/* CLASS.METHOD. out holds JAVA_NAME_MAX + 1 bytes. Returns the length. */
size_t java_method_name(char *out, const char *class_name, size_t class_size, const char *method,
                        size_t method_size);
