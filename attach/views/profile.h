/* Stacks and their sample counts, as a tree. Frames with one name are one frame, however they ran. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "attach/query/doubt.h"
#include "attach/query/frame.h"
#include "attach/store/about.h"
#include "attach/views/stack_log.h"

/* A differential profile holds two. */
enum side { SIDE_MAIN, SIDE_BASE };

struct profile_node {
    uint32_t name, parent, first_child, next_sibling; /* node 0 is the root, and 0 also means none */
    uint32_t recent_child;                            /* the next stack is likely to go the same way */
    double self[2];
    float kinds[FRAME_KIND_COUNT]; /* samples, by how the frame ran */
};

struct profile {
    struct {
        char *key;
        bool value;
    } * names;
    struct profile_node *nodes;
    struct {
        uint64_t key;
        uint32_t value;
    } * children;          /* all but the first of each node */
    struct stack_log *log; /* borrowed. If it is set, it takes the stacks, and nodes stays empty. */
    bool is_comparison;    /* set before the first frame is named; see stable_name.h */
    double totals[2];
    struct doubt doubts[2];
    char *events[2]; /* the profile owns them; NULL for a folded file, which does not say */
    enum count_unit units[2];
    struct about abouts[2]; /* with the caveats, once a side is filled; all zero for a folded file */
};

void profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* Escapes name, makes it stable in a comparison, and gives its index in profile->names. */
uint32_t profile_name(struct profile *profile, const char *name, size_t size);

/* frames has the root first. */
void profile_add(struct profile *profile, enum side side, const struct profile_frame *frames, size_t depth,
                 double samples);

/* Orders siblings by name. Nothing may be added afterwards. */
void profile_sort(struct profile *profile);

/* The node after this one, parents before children; 0 at the end. Keeps *depth up to date. */
uint32_t profile_next(const struct profile *profile, uint32_t node, size_t *depth);
