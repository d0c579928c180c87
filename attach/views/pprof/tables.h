/* What a pprof file is made from. The pointers are stb arrays and maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "attach/store/event_types.h"
#include "attach/store/raw_sample.h"

/* Sequences are interned an element at a time: each link has the id of the sequence before it, or 0. An id is
 * an index plus one. */
struct pprof_sequence {
    struct pprof_link {
        uint64_t before, item;
    } key;
};

/* Its texts are "" if they are unknown. Keys are compared as bytes, so they have no padding. */
struct pprof_process {
    const char *main, *container;
    int64_t pid;
};

struct pprof_sample {
    struct pprof_stack {
        struct pprof_process process;
        const char *thread;
        uint64_t chain; /* 0 if it has no frames */
        uint64_t state;
    } key;
    uint64_t weight, time;
};

struct pprof_value_type {
    const char *type, *unit;
};

/* Every text that they point to is a constant, or is from pprof_tables_text. */
struct pprof_tables {
    struct {
        char *key;
        bool value;
    } * texts;
    struct pprof_function {
        struct pprof_function_key {
            const char *name, *file;
        } key;
    } * functions;
    struct pprof_sequence *locations; /* outermost first, of a function's id << 32 | a line */
    struct pprof_sequence *chains;    /* root first, of the ids of locations */

    enum count_unit unit;
    bool has_states;
    struct pprof_value_type value_type, period_type;
    uint64_t period, start, duration;
    const char *host, *program;
    const char **comments;
};

/* text, escaped, and short enough for the value of a label if is_label. Equal texts have one address. */
const char *pprof_tables_text(struct pprof_tables *tables, const char *text, bool is_label);

/* Each returns the id of a sequence that is one longer than outer, or than chain. */
uint64_t pprof_tables_location(struct pprof_tables *tables, uint64_t outer,
                               struct pprof_function_key function, uint32_t line);
uint64_t pprof_tables_chain(struct pprof_tables *tables, uint64_t chain, uint64_t location);

void pprof_tables_free(struct pprof_tables *tables);

/* Adds part to the sample with its key in the stb map *samples. */
void pprof_samples_add(struct pprof_sample **samples, struct pprof_sample part);
