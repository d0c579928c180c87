/* The events that a view can show of a recording, and the choice among them. */
#pragma once

#include "attach/store/recording.h"

struct recorded_event {
    char *name; /* not escaped; no other event of the recording has it */
    char *rate;
    enum count_unit unit;
    size_t position;  /* in the list */
    size_t source;    /* the attr whose samples it shows: its own, or wall's for lock */
    size_t merged_in; /* its own position, or that of the same event on another kind of core */
    bool is_lock_of_wall;
    bool has_samples; /* also if that is not known yet */
};

/* An stb array with an event for each attr of the header, in that order. If there is wall but no attr for
 * lock, lock follows. It needs only the recording's header and about; its side records tell which have
 * samples. */
struct recorded_event *recorded_events_list(const struct recording *recording);
void recorded_events_free(struct recorded_event *events);

/* Whether any is one of our own (event_types.h). */
bool recorded_events_include_own(const struct recording *recording);

/* Whether any has them; see event_has_wait_fields. */
bool recorded_events_have_wait_fields(const struct recording *recording);

/* Gives about the name, rate and unit of event. */
void recorded_event_describe(const struct recorded_event *event, struct about *about);

/* Whether two recordings mean one event by these names. The right to sample the kernel makes no other event.
 */
bool recorded_events_are_same(const char *a, const char *b);

/* Makes the event that the user means by wanted the main one, or for NULL the first that has samples. Unless
 * the selection asks for each event, it leaves out the others. False if there is none, and then none is the
 * main one. */
bool recorded_events_choose(struct recording *recording, const char *wanted);

/* Likewise, for the name that the event has in another recording. */
bool recorded_events_choose_same(struct recording *recording, const char *name);

/* Of events, which are the recording's. NULL if none is the main one. */
const struct recorded_event *recorded_events_main(const struct recording *recording,
                                                  const struct recorded_event *events);

/* As in "wall, lock", escaped: all with samples but the main one. "" if the recording has only one attr. */
const char *recorded_events_others(const struct recording *recording, char out[TEXT_SIZE]);
