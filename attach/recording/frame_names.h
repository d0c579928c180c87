/* Turns a sample's sites into frames: Java code by its history, with what is inlined there; the rest by perf.
 */
#pragma once

#include "attach/recording/native_names.h"
#include "attach/recording/samples.h"

struct frame_names {
    struct native_names natives;
    struct frame *native_frames; /* an stb array, by question */
    char **texts;                /* an stb array of the names that are made here */
    struct {
        const struct wire_load *key;
        struct load_method *value;
    } * methods;
};

void frame_names_init(struct frame_names *names, const struct recording *recording);

/* Each sample goes through expect, then comes prepare, and then add, which fills in sample->frames. */
void frame_names_expect(struct frame_names *names, const struct sample *sample);
int frame_names_prepare(struct frame_names *names, struct error *err);
void frame_names_add(struct frame_names *names, struct sample *sample);

void frame_names_free(struct frame_names *names); /* accepts all zero */
