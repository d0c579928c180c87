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
    struct frame_filter *frames;   /* borrowed; it applies once the samples are named */
    struct long_waits *long_waits; /* borrowed */

    /* With neither of these two, each sample comes once, as it is stored. See query/recorded_events.h. */
    bool only_main_event;
    bool has_each_event;      /* so a wait for a lock comes twice: as a sample of wall, and of lock */
    bool is_lock_of_wall;     /* the main event is lock, taken from the samples of wall */
    bool is_event_named;      /* by the user, who may mean one kind of core of a hybrid processor */
    bool is_any_event_enough; /* for the selection not to be empty; otherwise it needs the main one */

    bool with_signatures; /* in the names of Java frames, which is also what the filter for frames sees */
};

static inline bool selection_is_all(const struct selection *selection)
{
    return !selection->from && !selection->to && !selection->thread && !selection->jvm &&
           !selection->frames && !selection->long_waits && !selection->only_main_event;
}
