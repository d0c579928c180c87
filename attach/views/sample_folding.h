/* Sums the samples of a recording into a profile, each under its thread. Those of other events than the main
 * one go to the profiles that follow it. */
#pragma once

#include "attach/query/samples.h"
#include "attach/views/profile.h"

/* Set the first three members, and leave the rest zero. */
struct folder {
    struct profile *profile;
    enum side side;
    bool with_lines; /* in the names of frames */

    uint64_t without_history; /* samples in generated code that only a map file could name */
    uint64_t unwalked;        /* samples whose callers are only in a copy of the stack */

    bool has_chosen_pid; /* the base has the very JVM that the profile has chosen */

    struct covered_time {
        char *event;
        struct time_span span;
    } * covered; /* an stb array: each event of each segment so far */

    struct profile_frame *frames; /* an stb array, root first */
    uint32_t *names;              /* an stb array: the profile's name for each frame's number, plus 1 */
    struct {
        uint64_t key; /* a number and a line */
        uint32_t value;
    } * line_names;
    struct folded_stack {
        uint64_t id;
        const char *thread;
        enum sample_state state;
        uint32_t leaf;
    } * stacks; /* an stb array; see STACK_MEMORY_SIZE */
    struct folder
        *others; /* an stb array, by the position of their event; without a profile until it has a sample */
};

/* Before the first sample, if the profile may have a chosen JVM. */
void folder_begin(void *folder, const struct recording *recording);
/* As a sample_sink's. */
void folder_take_segment(void *folder, const struct recording *segment, struct time_span span);
/* A sample_handler, for the named samples of one recording. */
void folder_add(void *folder, const struct sample *sample);
/* Once all samples are in: describes the folder's side of each profile that has some. */
void folder_describe(struct folder *folder, const struct recording *recording);
/* The folder stays usable, for samples whose frames and events have other numbers. */
void folder_free(struct folder *folder);
