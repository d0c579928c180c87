/* Puts a recording's maps where perf looks for them. */
#pragma once

#include "attach/recording/recording.h"

/* For a new recording: puts each map there for good, unless another has the better right. Returns an stb
 * array of notes on those that were not put there. */
char **map_installer_leave(const struct recording *recording);

/* If the pid belongs to another process by now, that one's map is set aside, and its path is added to the
 * stb array *set_aside for map_installer_restore. Returns 1 with a warning in err if a map may not stay. */
int map_installer_install(const struct recording *recording, char ***set_aside, struct error *err);
void map_installer_restore(char **set_aside);
