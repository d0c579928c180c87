/* A process that holds a write lease on a file gets SIGIO when another opens that file, even with O_NONBLOCK.
 * By default that signal ends it. Nobody can hold such a lease on a library that the loader has mapped, since
 * the mapping counts as another opening. */
#pragma once

#include "attach/os/process.h"

/* located is an O_PATH descriptor, which breaks no lease. False if the process's descriptors are hidden. */
bool process_holds_write_lease(const struct process *process, int located);
