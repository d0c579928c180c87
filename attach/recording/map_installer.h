/* Puts a recording's maps where perf looks for them. */
#pragma once

#include "attach/recording/sample_counts.h"

/* If the pid belongs to another process by now, that one's map is set aside, and its path is added to the
 * stb array *set_aside for recorded_maps_restore. Returns 1 with a warning in err if a map may not stay. */
int recorded_maps_install(const struct recording *recording, const struct survey *survey, char ***set_aside,
                          struct error *err);
void recorded_maps_restore(char **set_aside);
