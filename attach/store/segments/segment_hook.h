/* Runs the user's program on each finished segment, one at a time, and never waits for it while recording. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "attach/base/error.h"

/* Set the first four members, and leave the rest zero. */
struct segment_hook {
    const char *program;
    uint64_t segment; /* the length of one */
    void (*report)(const char *text);
    int directory; /* of the segments; borrowed */

    char **waiting; /* an stb array; the first is the running one's */
    pid_t pid;
    uint64_t started;
    bool is_told_slow, is_killed;
};

/* Whether the program can be found and run. */
int segment_hook_check(const char *program, struct error *err);

/* The segment stays pending until its turn. path is absolute, for the program. */
void segment_hook_add(struct segment_hook *hook, const char *path);

/* Called about twice a second. */
void segment_hook_tend(struct segment_hook *hook);

/* Gives the rest a little time, or until an interrupt. */
void segment_hook_finish(struct segment_hook *hook);
