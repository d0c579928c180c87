/* A thread dump as text. */
#pragma once

#include <stdio.h>

#include "attach/thread_dump/thread_dump.h"

enum dump_detail {
    DUMP_OVERVIEW, /* a few threads of each group, short stacks, and one line for a group that is idle */
    DUMP_STACKS,   /* the same, but idle groups have their stacks too */
    DUMP_FULL,     /* every thread and every frame */
};

void dump_write_text(const struct thread_dump *dump, enum dump_detail detail, FILE *out);
