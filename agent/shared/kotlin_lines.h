/* Kotlin gives the code that it copies from inline functions line numbers past the end of the class's source
 * file. The class's SMAP (JSR 45) maps them back. HotSpot drops the attribute that holds it, unless an agent
 * has asked for it before the class was loaded. Kotlin 1.8 and later also put a copy into the constant pool.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The attribute's name, which stays in the constant pool of each class that had one. */
#define SMAP_ATTRIBUTE "SourceDebugExtension"

/* Kotlin writes higher numbers only as marks for debuggers. */
#define KOTLIN_LINE_MAX 65099

/* What is known of one class. */
struct kotlin_lines {
    const char *smap; /* NULL if the class has none, or it is lost. It needs no NUL, and may be cut short. */
    size_t smap_size;
    uint16_t last_known_line; /* without smap: the source file is at least this long */
};

bool is_kotlin_source(const char *file);

/* Whether text begins as the SMAP of a class with this source file does. */
bool is_smap_of(const char *text, size_t size, const char *file);

/* Where the SMAP is lost, this raises last_known_line by the first entry of one method's line table. */
void kotlin_lines_note_method(struct kotlin_lines *lines, const char *class_name, const char *method_name,
                              uint16_t first_bci, uint16_t first_line);

/* For each number up to last, the line in the class's own source file: of the code itself, or else of the
 * call that inlined it from another file. It is 0 if neither is known. The caller frees the result, which is
 * NULL without memory. */
uint16_t *kotlin_real_lines(const struct kotlin_lines *lines, uint16_t last);
