/* The text of a java.lang.String. */
#pragma once

#include "attach/hotspot/heap/java_heap.h"

/* In bytes. Longer text loses its middle. */
#define JAVA_TEXT_MAX 512

struct java_strings {
    const struct java_heap *heap;
    uint64_t string_class;
    int64_t value, coder; /* JDK 8 has no coder */
    uint64_t array_class; /* 0 until one has been seen */
    int64_t array_data;
};

/* False if the JVM has yet to load the class. */
bool java_strings_open(struct java_strings *strings, const struct java_heap *heap);

/* As one line of UTF-8, escaped for a terminal. False if object is no string. */
bool java_strings_read(struct java_strings *strings, uint64_t object, char text[JAVA_TEXT_MAX + 1]);
