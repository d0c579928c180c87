/* Sums a profile by the names of its frames. */
#pragma once

#include "attach/views/profile.h"

/* The last frame of a wait or an allocation says what it was, and a method before it who did it. */
enum owner { OWNER_LEAF, OWNER_JAVA, OWNER_OUTSIDE_JDK };

/* The pairs are by side. */
struct name_sum {
    uint32_t name;
    bool is_java;
    double self[2];
    double total[2];  /* a stack counts once, however often it has the name */
    double own[2];    /* as the owner of a stack */
    double thread[2]; /* as the name of a thread */
    double jvm[2];    /* likewise */

    /* How much of the growth of self, and of its fall, may come from inlined code that one side shows in its
     * caller, and the other not. */
    double unproved_growth, unproved_fall;
    double unproved_total_growth, unproved_total_fall; /* likewise, of total */

    /* Of the main side, by state. The latter always has the idle time. */
    double own_states[STATE_COUNT], thread_states[STATE_COUNT];
};

struct sum_options {
    enum owner owner;
    bool without_idle;
    double base_scale;
};

/* One for each name of profile, which is sorted. The caller frees them. */
struct name_sum *profile_sums(const struct profile *profile, const struct sum_options *options);

/* How many frames of each stack are its JVM and its thread. */
size_t profile_root_count(const struct profile *profile);

bool profile_node_is_java(const struct profile *profile, uint32_t node);
double profile_node_self(const struct profile *profile, uint32_t node, enum side side, bool without_idle);

/* Whether a frame takes a stack over from the one that owns it so far, which is NULL if none does. */
bool frame_becomes_owner(enum owner owner, const char *name, bool is_java, const char *earlier);
