/* Finds what a recording knows of a site, for the frame namer: Java code in its history; the rest in its
 * stored names, or else by asking perf. */
#pragma once

#include "attach/query/frame_namer.h"
#include "attach/query/perf_names.h"
#include "attach/query/samples.h"

struct site_names {
    struct recording *recording;
    struct perf_names perf;
    uint32_t epoch;
    struct frame_namer namer;
};

void site_names_init(struct site_names *names, struct recording *recording);

/* If this is true, each sample goes through expect, and then comes prepare: perf names them all in one run.
 */
bool site_names_need_perf(const struct site_names *names);
void site_names_expect(struct site_names *names, const struct sample *sample);
int site_names_prepare(struct site_names *names, struct error *err);

/* Call it for each sample. Returns true if native frames found before may no longer hold. */
bool site_names_move_to(struct site_names *names, uint64_t time);

/* Appends to the stb array *frames, leaf first. */
void site_names_add(struct site_names *names, const struct sample *sample, const struct site *site,
                    struct frame **frames);

void site_names_free(struct site_names *names); /* accepts all zero */
