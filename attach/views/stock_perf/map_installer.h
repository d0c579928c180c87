/* Leaves a new recording's maps where plain perf looks for them. */
#pragma once

#include "attach/store/recording.h"

/* Unless another has the better right. With has_only_sampled_code, the rest is read from each JVM that still
 * runs. Returns an stb array of notes on the maps that were not put there. */
char **map_installer_leave(const struct recording *recording, bool has_only_sampled_code);
