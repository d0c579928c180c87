/* Sums a profile by the names of its frames. */
#pragma once

#include "attach/views/profile.h"

/* Each is by side. */
struct name_sum {
    uint32_t name;
    bool is_java;
    double self[2];
    double total[2];     /* a stack counts once, however often it has the name */
    double java_self[2]; /* with the native and kernel frames that it called */
    double thread[2];    /* as the name of a thread */
    double jvm[2];       /* likewise */
};

/* One for each name of profile, which is sorted. The caller frees them. */
struct name_sum *profile_sums(const struct profile *profile);
