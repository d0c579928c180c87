/* Coarse pauses: what the JVM's counters have gained between two readings. */
#pragma once

#include "agent/shared/clock.h"
#include "attach/events/pauses/constant_texts.h"
#include "attach/events/pauses/safepoint_layout.h"
#include "attach/store/timeline.h"

/* More than the counters and the hits differ by. That is some microseconds for each safepoint. */
#define NOTABLE_TIME (5 * MILLISECOND)

/* The values of SafepointSynchronize::_state. */
enum safepoint_state { THREADS_RUNNING, THREADS_STOPPING, THREADS_STOPPED };

/* The JVM counts a safepoint when it is asked for, adds to reach when it is reached, and to total at its end.
 */
struct counter_reading {
    uint64_t time;
    uint64_t count, reach, total;
    uint64_t collections;
    uint32_t state, operation_type; /* 0 without symbols */
    char last_cause[CONSTANT_TEXT_MAX];
    bool total_lacks_reach;
};

/* Takes one system call. False if the JVM has gone. */
bool counter_reading_take(struct counter_reading *reading, const struct jvm_memory *memory,
                          const struct safepoint_symbols *symbols, const struct safepoint_counters *counters);

/* What stored pauses account for. */
struct pause_tally {
    uint64_t count, reach, total, collections;
    uint64_t since;      /* the next pause began after this */
    uint64_t first_seen; /* when a reading first fell into that pause; or 0 */
    bool total_lacks_reach;
    uint64_t last_gain; /* what the last pause added to total */
};

/* Accounts for all that has ended by this reading. */
struct pause_tally pause_tally_at(const struct counter_reading *reading);

void pause_tally_add(struct pause_tally *tally, const struct jvm_pause *pause);

/* Whether the JVM has yet to add the last pause, a long one, to its total. */
bool pause_tally_is_ahead(const struct pause_tally *tally, const struct counter_reading *reading);

/* After pauses that were timed otherwise. Their sums differ a little from the counters, and that difference
 * must not become a pause, nor may a later pause get the cause of a collection among them. */
void pause_tally_take_over(struct pause_tally *tally, const struct counter_reading *reading);

/* True if further safepoints have ended, for which pause then stands. Its cause points into reading. */
bool pause_tally_advance(struct pause_tally *tally, const struct counter_reading *reading,
                         struct jvm_pause *pause);

/* After pause_tally_advance: whether the reading fell into a safepoint that was not reached yet. */
bool pause_tally_is_stopping(const struct pause_tally *tally, const struct counter_reading *reading);
