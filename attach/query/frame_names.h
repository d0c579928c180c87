/* Turns a site into frames: Java code by its history, with what is inlined there; the rest by the recording's
 * stored names, or else by perf. */
#pragma once

#include "attach/query/perf_names.h"
#include "attach/query/samples.h"

struct frame_names {
    struct recording *recording;
    struct perf_names perf;
    uint32_t epoch;
    struct {
        char *key;
        bool value;
    } * texts; /* each name once; a frame's number is its index */
    struct {
        const struct wire_load *key;
        struct load_method *value;
    } * methods;
};

void frame_names_init(struct frame_names *names, struct recording *recording);

/* If this is true, each sample goes through expect, and then comes prepare: perf names them all in one run.
 */
bool frame_names_need_perf(const struct frame_names *names);
void frame_names_expect(struct frame_names *names, const struct sample *sample);
int frame_names_prepare(struct frame_names *names, struct error *err);

/* Call it for each sample. Returns true if native frames found before may no longer hold. */
bool frame_names_move_to(struct frame_names *names, uint64_t time);

/* Appends to the stb array *frames, leaf first. */
void frame_names_add(struct frame_names *names, const struct sample *sample, const struct site *site,
                     struct frame **frames);

void frame_names_free(struct frame_names *names); /* accepts all zero */
