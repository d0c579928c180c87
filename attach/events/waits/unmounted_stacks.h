/* One look at a JVM's unmounted virtual threads: their stacks, their kinds of waits, and their locks'
 * holders. */
#pragma once

#include "attach/events/waits/ledger/unmounted_ledger.h"
#include "attach/events/waits/waiting_stacks.h"
#include "attach/hotspot/virtual/virtual_scan.h"

/* As the look of an unmounted_port. What it could not see is added to *gaps, which keeps the most. */
bool unmounted_stacks_look(struct waiting_stacks *stacks, size_t count, struct unmounted_look *look,
                           struct scan_gaps *gaps);

/* The caveat for those gaps, for the caller to free; NULL if there are none. The user is told again whenever
 * it differs from the last file's. So the number in it, *bound, starts at 0 and stays until the threads
 * outnumber it. */
char *unmounted_stacks_caveat(pid_t pid, struct scan_gaps gaps, uint64_t *bound);
