/* A JFR file is a series of chunks. Each is complete in itself, with events, the pools of the constants that
 * those refer to, and metadata. This collects one chunk at a time. */
#pragma once

#include <stddef.h>

#include "attach/views/jfr/types.h"

/* A field of the type JFR_STRING takes text, which may be NULL, and any other takes number. */
struct jfr_value {
    uint64_t number;
    const char *text;
};

struct jfr_pool {
    struct jfr_constant {
        char *key;
        uint32_t id;
        uint32_t chunk; /* the last one that has it */
    } * constants;      /* an stb map */
    char *bytes;        /* an stb array: those of this chunk */
    uint32_t count, last_id;
};

struct jfr_chunk {
    uint32_t number; /* from 1 */
    uint64_t start;
    uint64_t epoch_offset; /* what a time lacks of the nanoseconds since 1970 */
    char *events, *metadata, *scratch;
    struct jfr_pool pools[JFR_FIRST_ANNOTATION]; /* by type */
};

/* Times are on the samples' clock. start_of_day is start in nanoseconds since 1970. */
void jfr_chunk_init(struct jfr_chunk *chunk, uint64_t start, int64_t start_of_day);
void jfr_chunk_free(struct jfr_chunk *chunk); /* accepts all zero */

/* The values of a type's fields, in their order. Those that are left out are 0 or null. */
#define JFR_VALUES(...) ((const struct jfr_value[JFR_FIELDS_MAX]){ __VA_ARGS__ })

void jfr_chunk_add_event(struct jfr_chunk *chunk, enum jfr_type_id type, const struct jfr_value *values);

/* Returns true, and the id, if this chunk has the constant of that key. Otherwise the constant is begun, and
 * the caller appends its fields to the pool's bytes, before it looks for another of the type. */
bool jfr_chunk_find(struct jfr_chunk *chunk, enum jfr_type_id type, const char *key, uint32_t *id);

/* Returns the id, which holds until the chunk is written. values are ignored if the chunk has the key. */
uint32_t jfr_chunk_add_constant(struct jfr_chunk *chunk, enum jfr_type_id type, const char *key,
                                const struct jfr_value *values);

/* The bytes of its events and constants so far. */
size_t jfr_chunk_size(const struct jfr_chunk *chunk);

/* Leaves it empty, as the next chunk, which starts at end. */
void jfr_chunk_clear(struct jfr_chunk *chunk, uint64_t end);

/* Returns 0 or a negative errno. */
int jfr_chunk_write(const struct jfr_chunk *chunk, uint64_t end, int fd);
