/* Growable arrays and hash maps, from stb_ds, and allocation for the tool. The tool, unlike the agent, ends
 * when memory runs out. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

void *must_realloc(void *memory, size_t size);
__attribute__((returns_nonnull)) void *must_calloc(size_t count, size_t size);
__attribute__((returns_nonnull)) char *must_strndup(const char *text, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *must_format(const char *format, ...);

/* Frees an array of strings, and the strings. */
void free_strings(char **strings);

/* qsort, for an array that may be NULL. */
#define arrsort(array, compare) ((array) ? qsort(array, arrlenu(array), sizeof(*(array)), compare) : (void)0)
#define arrclear(array) ((array) ? (void)(stbds_header(array)->length = 0) : (void)0)

/* Adds bytes to an array of char. */
void append_bytes(char **array, const void *bytes, size_t size);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

#define typeof __typeof__
#define STBDS_REALLOC(context, memory, size) must_realloc(memory, size)
#define STBDS_FREE(context, memory) free(memory)
#include <stb/stb_ds.h>
