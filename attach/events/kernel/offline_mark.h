/* Tells whether a CPU has been offline, however briefly.
 *
 * When a CPU goes offline, the kernel stops the events of that whole CPU for good, and tells nobody. It also
 * breaks up their groups. So a mark is a group of two events that never run, and is broken once its leader is
 * alone. Reading a running clock would show the same, but would interrupt its CPU each time. */
#pragma once

#include <stdbool.h>

struct offline_mark {
    int leader, member;
};

/* -ENODEV while the CPU is offline. After a failure the mark is closed. */
int offline_mark_open(struct offline_mark *mark, int cpu);
void offline_mark_close(struct offline_mark *mark);

/* False also for a closed mark. */
bool offline_mark_is_whole(const struct offline_mark *mark);
