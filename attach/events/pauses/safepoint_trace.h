/* Puts safepoints together from the hits of four breakpoints on the VM thread. The names come from the hits'
 * own registers, so they are right however late the hits are read.
 *
 * Watching SafepointSynchronize::_state alone would not agree with the JVM's log. The log includes the waits
 * for the collector's threads and for Threads_lock before that variable changes and, from JDK 13, the waking
 * of threads afterwards. So other breakpoints give the start and, from JDK 13, the end. */
#pragma once

#include "attach/events/pauses/breakpoints.h"
#include "attach/events/pauses/constant_texts.h"
#include "attach/events/pauses/safepoint_layout.h"
#include "attach/store/timeline.h"

enum safepoint_hit {
    HIT_STATE, /* three times: the threads are told to stop, all have stopped, and they may go on */
    HIT_CAUSE, /* a counter gets a text */

    /* From JDK 13. */
    HIT_TYPE,     /* the operation's number is stored, first of all */
    HIT_END_TIME, /* twice: it is cleared when the JVM has read its clock, and set at the end */

    /* Until JDK 12. */
    HIT_MARK, /* an entry for the JVM's log of events, such as that of an operation */
    HIT_BEGIN,
};

enum safepoint_phase {
    PHASE_NONE,
    PHASE_NAMED,
    PHASE_ASKED,
    PHASE_STOPPING,
    PHASE_REACHED,
    PHASE_RELEASED,
};

/* Set the first three members, and leave the rest zero. */
struct safepoint_trace {
    const struct safepoint_symbols *symbols;
    const struct safepoint_counters *counters;
    struct constant_texts *texts;

    enum safepoint_phase phase;
    struct jvm_pause pause;     /* the current one, as far as it has come */
    uint64_t stopping;          /* when its threads were told to stop */
    const char *next_operation; /* until JDK 12; NULL if the hits that would tell were not seen */
};

/* Fills in up to BREAKPOINTS_MAX, and returns how many; 0 if symbols are missing. */
size_t safepoint_trace_plan(const struct safepoint_trace *trace, struct breakpoint *wanted);

/* True if this hit completes trace->pause. */
bool safepoint_trace_take(struct safepoint_trace *trace, const struct hit *hit);
