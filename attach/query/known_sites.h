/* Finds the code and the frames at the addresses of a stack. Most of a sample's addresses were in the samples
 * before it, so what was found for each is kept while it holds. */
#pragma once

#include "attach/base/index_table.h"
#include "attach/query/samples.h"
#include "attach/query/site_names.h"

/* Set recording, and leave the rest zero. The other pointers are stb arrays. */
struct known_sites {
    struct recording *recording;
    struct site_names *names; /* once it is set, sites have frames */

    struct known_site *entries; /* those that one stack has brought lie together */
    struct index_table index;
    struct frame *frames;
    uint32_t *in_stack; /* the entries of the stack that is being resolved */
};

struct stack_facts {
    uint64_t from, until; /* at these times, and between them, its addresses have the same frames */
    bool is_in_doubt;     /* for any of the frames */
};

/* Fills two stb arrays, for the process and the time of sample. */
struct stack_facts known_sites_resolve_stack(struct known_sites *known, const struct sample *sample,
                                             struct perf_stack stack, struct site **sites,
                                             struct frame **frames);

/* Likewise completes one site, which has its address, in_kernel and is_caller. */
void known_sites_resolve(struct known_sites *known, const struct sample *sample, struct site *site);

/* Whether it has grown so large that it should forget. */
bool known_sites_are_full(const struct known_sites *known);

/* Call it when names have changed. */
void known_sites_forget(struct known_sites *known);

void known_sites_free(struct known_sites *known);
