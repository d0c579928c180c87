/* What the fuzz targets share. Each target is one file that defines the first two functions. */
#pragma once

#include <stdio.h>

#include "agent/shared/map_writer.h"
#include "attach/base/collections.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Calls add_seed for each input to start from. */
void make_seeds(void);

void add_seed(const void *bytes, size_t size);
void add_file_seeds(const char *pattern); /* a glob, from the top of the tree */
#define add_text_seed(literal) add_seed(literal, sizeof(literal) - 1)

/* A property that must hold whatever the input. */
#define require(condition) ((condition) ? (void)0 : property_failed(__FILE__, __LINE__, #condition))
_Noreturn void property_failed(const char *file, int line, const char *condition);

/* These copies have no byte to spare, so that a read past their end is caught. The caller frees them. */
char *copy_bytes(const void *data, size_t size);
char *copy_text(const void *data, size_t size); /* adds a NUL */

/* In a file that is framed as a history is. No mutation would get past them otherwise. */
void mend_checksums(char *bytes, size_t size);

/* A file in memory that holds data, open at its start. The caller closes it. */
int memory_file(const void *data, size_t size);
FILE *memory_stream(const void *data, size_t size);

/* Whether [part, part + part_size) lies in [whole, whole + whole_size). */
bool lies_within(const void *part, size_t part_size, const void *whole, size_t whole_size);

/* Whether text is valid UTF-8 without control characters. */
bool is_printable(const char *text, size_t size);

/* A sink that appends to an stb array of char. */
int collect_text(void *context, const char *bytes, size_t size);

/* The table as a map, which is required to be printable, sorted and disjoint. The caller frees it. */
char *checked_map(struct symtab *tab, const struct style *style);
