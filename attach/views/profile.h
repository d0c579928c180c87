/* Stacks and their samples, as a call tree. For text, frames with one name are one node, however they ran,
 * and each node has its sums. For the page, which sums whatever its reader selects, a node also keeps its
 * line and its kind, and every sample is kept. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "attach/base/index_table.h"
#include "attach/diagnosis/comparison.h"
#include "attach/query/doubt.h"
#include "attach/query/frame.h"
#include "attach/query/thread_pools.h"
#include "attach/store/about.h"
#include "attach/store/raw_sample.h"

/* A differential profile holds two. */
enum side { SIDE_MAIN, SIDE_BASE };

struct profile_frame {
    uint32_t name;      /* its index in the profile's names */
    uint32_t kind : 4;  /* an enum frame_kind */
    uint32_t line : 28; /* 0 if unknown */
};

/* If samples are kept, nodes of these kinds can follow the frames. page/model/profile.js describes them. */
enum { KIND_HOLDER = FRAME_KIND_COUNT, KIND_END };
_Static_assert(sizeof(struct profile_frame) == 8 && KIND_END < 16, "frames are compared as bytes");

static inline uint64_t profile_frame_bits(struct profile_frame frame)
{
    uint64_t bits;
    memcpy(&bits, &frame, sizeof(bits));
    return bits;
}

/* If samples are kept, a child of the root is no frame. Its name is a group instead: the sample's state, with
 * these bits. page/model/profile.js reads them. */
#define GROUP_IS_BASE 16
#define GROUP_HAS_JVM 32 /* the first frame is a JVM, and the thread comes second */
#define GROUP_IS_IN_DOUBT 64
_Static_assert(STATE_COUNT <= GROUP_IS_BASE, "a state has four bits");

struct profile_node {
    struct profile_frame frame;
    uint32_t parent, first_child, next_sibling; /* node 0 is the root, and 0 also means none */
};

struct node_sums {
    double self[2];
    float kinds[FRAME_KIND_COUNT]; /* samples, by how the frame ran */
    float doubted[2];              /* the part of self that may belong to an inlined callee */
    uint32_t waits[2];             /* an index into the profile's waits, plus 1; 0 if it only ran */
};

struct state_sums {
    double by_state[STATE_COUNT];
};

struct kept_sample {
    uint64_t time; /* 0 if unknown; the start, if it has a length */
    double weight;
    uint32_t node;
    uint32_t length; /* of its span, in milliseconds; 0 if it has none */
};

/* The pointers are stb arrays and maps. */
struct profile {
    struct {
        char *key;
        bool value;
    } * names;
    struct profile_node *nodes;  /* parents come before their children */
    struct index_table children; /* by parent and frame: all but the first of each node */

    bool keeps_samples;       /* set before the first stack is added */
    struct node_sums *sums;   /* by node, unless it does */
    struct state_sums *waits; /* the parts of self in which a thread did not run */
    struct kept_sample *samples;
    char *
        *sources; /* with samples: by name, its file if it has lines, or NULL; it can be shorter than names */

    /* Of the main side. Holders are summed only for lock, if sums_holders is set before the first sample. */
    double by_state[STATE_COUNT];
    bool sums_holders;
    struct holder_sum *holders;

    /* See profile_pools.h. All events share the pools, which are set before the first sample, or NULL. */
    struct thread_pools *pools;
    struct {
        uint32_t key;
        const char *value; /* as the pools have it */
    } * threads;

    bool is_comparison; /* set before the first frame is named; see stable_name.h */
    enum basis basis;   /* as the user wants it */
    struct about_jvm
        chosen_jvm;         /* if it has a main, the base's other JVMs are left out; the profile owns that */
    bool has_jvm_roots[2];  /* each stack begins with its JVM */
    bool has_signatures[2]; /* with --signatures: whether the input had them */
    struct extent extents[2];
    struct time_span *gaps; /* of the main side: the selected time in which no segment has the event */
    double totals[2], idle[2];
    struct doubt doubts[2];
    char *events[2]; /* the profile owns them; NULL for a folded file, unless -e has said it */
    enum count_unit units[2];
    struct about abouts[2]; /* with the caveats, once a side is filled; a folded file has no event here */

    /* With samples: the profiles of the recording's other events, in a list that this one owns. */
    struct profile *next_event;
    size_t event_position; /* see recorded_events.h */
};

void profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* Escapes name, makes it stable in a comparison, and gives its index in profile->names. */
uint32_t profile_name(struct profile *profile, const char *name, size_t size);

/* frames has the root first. span and the bits of group beyond its state count only if samples are kept; the
 * side adds GROUP_IS_BASE. Returns the leaf. */
uint32_t profile_add(struct profile *profile, enum side side, const struct profile_frame *frames,
                     size_t depth, double weight, uint32_t group, struct time_span span);

/* If samples are kept: adds one more at a leaf that profile_add has returned for that side and state. */
void profile_keep(struct profile *profile, enum side side, uint32_t leaf, double weight,
                  enum sample_state state, struct time_span span);

/* Adds the node if it is new. */
uint32_t profile_child(struct profile *profile, uint32_t parent, struct profile_frame frame);

/* In the singular. A folded file does not say what it counts. */
const char *profile_unit_name(const struct profile *profile, enum side side);

/* For print: a scaled amount has more digits than it has meaning. */
static inline double amount_rounded(double amount)
{
    return amount < 100 ? round(amount * 100) / 100 : round(amount);
}

/* Orders siblings by name. Nothing may be added afterwards. */
void profile_sort(struct profile *profile);

/* The node after this one, parents before children; 0 at the end. Keeps *depth up to date. */
uint32_t profile_next(const struct profile *profile, uint32_t node, size_t *depth);
