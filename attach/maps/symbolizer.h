/* Copies text, with " <NAME>" after each address that is in a table. An address is a word of hex digits: any
 * number of them after 0x, or at least eight without it. No byte is held back, changed or dropped. */
#pragma once

#include "agent/shared/map_writer.h"

/* Set the first three members, and leave the rest zero. */
struct symbolizer {
    struct symtab *tab;
    map_sink *sink;
    void *context;

    char word[sizeof("0x0123456789abcdef")];
    size_t word_size; /* more than word holds, for a word too long to be an address */
};

/* The text may be cut anywhere between calls. These return 0 or the sink's negative errno. */
int symbolizer_feed(struct symbolizer *symbolizer, const char *bytes, size_t size);
int symbolizer_finish(struct symbolizer *symbolizer);
