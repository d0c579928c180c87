/* Which of a recording's samples the views get. All zero is all of them. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct selection {
    uint64_t from, to;     /* on the samples' clock: from <= time < to; a to of 0 is no limit */
    const regex_t *thread; /* borrowed; matches a part of the name */
    pid_t jvm;
    bool only_main_event;
};

static inline bool selection_is_all(const struct selection *selection)
{
    return !selection->from && !selection->to && !selection->thread && !selection->jvm &&
           !selection->only_main_event;
}
