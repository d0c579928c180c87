/* The heaviest stacks of a profile, whichever threads they are of. */
#pragma once

#include "attach/views/profile_sums.h"

struct heavy_path {
    uint32_t *names; /* an stb array, root first, without the JVM and the thread; never empty */
    double amounts[2];
};

/* Returns an stb array of at most count, the heaviest of the main side first. Each stack ends at its owner,
 * if it has one. */
struct heavy_path *heavy_paths_of(const struct profile *profile, enum owner owner, bool without_idle,
                                  size_t count);
void heavy_paths_free(struct heavy_path *paths);

/* How many frames at the root all of them share. Each keeps at least one, and a single path all. */
size_t heavy_paths_shared(const struct heavy_path *paths);
