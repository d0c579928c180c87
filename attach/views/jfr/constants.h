/* Our threads, classes and stacks as the constants of a chunk. Each function returns an id, which holds until
 * the chunk is written. */
#pragma once

#include "attach/query/samples.h"
#include "attach/views/jfr/chunk.h"

struct jfr_constants {
    struct jfr_chunk *chunk;
    struct known_method *known; /* the methods of recent frames, by the addresses of their texts */
    unsigned known_bits;
    size_t misses;            /* in known, which grows once they outnumber its slots */
    struct jfr_frame *frames; /* an stb array: the stack at hand */
    char *key;                /* likewise */
};

void jfr_constants_init(struct jfr_constants *constants, struct jfr_chunk *chunk);
void jfr_constants_free(struct jfr_constants *constants); /* accepts all zero */

/* Call it at the start of each chunk. No frame's texts may be freed within one. */
void jfr_constants_begin_chunk(struct jfr_constants *constants);

uint32_t jfr_symbol(struct jfr_chunk *chunk, const char *text);

/* Null for "", which is how a recording says that a text is unknown. */
static inline uint32_t jfr_symbol_if_known(struct jfr_chunk *chunk, const char *text)
{
    return *text ? jfr_symbol(chunk, text) : 0;
}

/* A thread in the sample's process. */
uint32_t jfr_thread(struct jfr_constants *constants, const struct sample *sample, pid_t id, const char *name);

/* name is as we show it: java.lang.String, or long[][]. */
uint32_t jfr_class(struct jfr_chunk *chunk, const char *name);

/* frames are leaf first. */
uint32_t jfr_stack(struct jfr_constants *constants, const struct frame *frames, size_t count);
