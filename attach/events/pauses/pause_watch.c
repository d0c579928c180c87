#include "attach/events/pauses/pause_watch.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/pauses/hit_budget.h"
#include "attach/events/pauses/late_suspect.h"
#include "attach/events/pauses/pause_tally.h"
#include "attach/events/pauses/safepoint_trace.h"

/* Between two readings of the counters, while nothing calls for one. */
#define COUNTING_INTERVAL SECOND
#define CHECKING_INTERVAL (5 * SECOND)

/* A JVM that has not started after this many rounds is looked at more rarely. */
#define EAGER_ATTEMPTS 100

/* What the breakpoints may cost the JVM in each second. */
#define USUAL_ALLOWANCE (20 * MILLISECOND)
#define LOW_OVERHEAD_ALLOWANCE (5 * MILLISECOND)

enum pause_source { SOURCE_AWAITED, SOURCE_BREAKPOINTS, SOURCE_COUNTERS, SOURCE_NONE };

struct pause_watch {
    const struct producer_setup *setup;
    struct sampled_jvm *jvm;
    enum pause_source source;
    uint64_t attempts;    /* to begin */
    const char *obstacle; /* why its source is not breakpoints; or NULL */
    const char **told;    /* an stb array of the obstacles that the current segment has a caveat for */
    struct safepoint_symbols symbols;
    struct safepoint_counters counters;
    struct constant_texts texts;
    uint64_t end; /* UINT64_MAX until it is known */

    const struct trial_verdict *trial;
    bool awaits_breakpoints; /* they are not set, but may yet be */
    struct breakpoints breakpoints;
    struct hit_budget budget;
    struct safepoint_trace trace;
    bool doubts_count; /* the last comparison found it too high, and the next one decides */
    bool lacks_hits;   /* since the counters were last compared */

    struct pause_tally tally;
    uint64_t read_time;
    bool has_run; /* a sample has come since */

    /* With the counters: the first and the last reading that fell into the current delay, or 0. */
    uint64_t stopping_since, stopping_until;
    struct late_suspect suspect, confirmed; /* the second is the first as of stopping_until */
};

struct pause_watch *pause_watch_create(const struct producer_setup *setup, struct sampled_jvm *jvm,
                                       const struct trial_verdict *trial)
{
    struct pause_watch *watch = must_calloc(1, sizeof(*watch));
    watch->setup = setup;
    watch->jvm = jvm;
    watch->trial = trial;
    watch->budget.allowance =
        setup->sampling.pace->is_low_overhead ? LOW_OVERHEAD_ALLOWANCE : USUAL_ALLOWANCE;
    watch->end = UINT64_MAX;
    watch->symbols = safepoint_symbols_find(jvm->jvm);
    watch->trace = (struct safepoint_trace){ &watch->symbols, &watch->counters, &watch->texts };
    return watch;
}

static void forget_suspects(struct pause_watch *watch)
{
    late_suspect_clear(&watch->suspect);
    late_suspect_clear(&watch->confirmed);
}

void pause_watch_free(struct pause_watch *watch)
{
    breakpoints_close(&watch->breakpoints);
    constant_texts_free(&watch->texts);
    forget_suspects(watch);
    arrfree(watch->told);
    free(watch);
}

static void add_caveat(struct pause_watch *watch, const char *words)
{
    if (!watch->obstacle)
        return;
    for (size_t i = 0; i < arrlenu(watch->told); i++)
        if (watch->told[i] == watch->obstacle)
            return;
    arrput(watch->told, watch->obstacle);
    arrput(watch->setup->report->notes,
           must_format("%s pauses of JVM %d %s: %s", watch->awaits_breakpoints ? "some" : "the",
                       watch->jvm->jvm->pid, words, watch->obstacle));
}

static void store(struct pause_watch *watch, struct jvm_pause pause)
{
    if (pause.is_coarse)
        add_caveat(watch, "come from its counters, and are coarser");
    pause.pid = watch->jvm->jvm->pid;
    if (pause.asked <= watch->end)
        watch->setup->sink->take_pause(watch->setup->sink, &pause);
    forget_suspects(watch);
}

static bool read_counters(struct pause_watch *watch, struct counter_reading *reading)
{
    bool is_read = watch->counters.count && !watch->jvm->has_exited &&
                   counter_reading_take(reading, watch->texts.memory, &watch->symbols, &watch->counters);
    watch->read_time = is_read ? reading->time : sample_clock_now();
    watch->has_run = false;
    return is_read;
}

static void fall_back(struct pause_watch *watch, const char *reason)
{
    breakpoints_close(&watch->breakpoints);
    watch->source = watch->counters.count ? SOURCE_COUNTERS : SOURCE_NONE;
    watch->obstacle = reason;
}

static const char *refusal(int rc)
{
    switch (rc) {
    case -ENOSPC:
        return "another recording or a debugger has its debug registers";
    case -ENOBUFS:
        return "no more memory may be locked";
    case -EACCES:
    case -EPERM:
        return "the kernel does not allow breakpoints on it";
    case -EPROTO:
    case -ETIMEDOUT:
        return "this machine's breakpoints failed a trial, and might harm it";
    case -EAGAIN:
    case -EMFILE:
    case -ENFILE:
    case -ENOMEM:
        return "perf-java ran out of processes, descriptors or memory";
    default:
        return "this machine has no breakpoints that perf-java can use";
    }
}

/* A launched JVM comes early in its start. It makes its counters before its VM thread. */
static void begin(struct pause_watch *watch)
{
    struct jvm *jvm = watch->jvm->jvm;
    struct vm_layout vm;
    struct error err;
    if (jvm_layout(jvm, &vm, &err) < 0) {
        fall_back(watch, "its memory cannot be read");
        return;
    }
    pid_t tid = watch->symbols.vm_thread ? safepoint_vm_thread(jvm, &watch->symbols) : 0;
    if (watch->symbols.vm_thread && !tid)
        return;
    watch->texts.memory = jvm->memory;
    watch->counters = safepoint_counters_find(jvm, &vm);
    if (!tid && !watch->counters.count && vm_flag(jvm->structs, "UsePerfData") == 1)
        return;

    struct counter_reading reading;
    if (read_counters(watch, &reading))
        watch->tally = pause_tally_at(&reading);
    else
        watch->counters.count = 0; /* there is nothing to compare later readings with */
    struct breakpoint wanted[BREAKPOINTS_MAX];
    watch->awaits_breakpoints = safepoint_trace_plan(&watch->trace, wanted) > 0;
    fall_back(watch, watch->awaits_breakpoints ? NULL : "its libjvm.so has no symbol table");
}

/* The counters have just accounted for all of the JVM's count of safepoints, so no hit can be of one of
 * those. check_hits finds any that begins before the breakpoints are set. */
static void try_breakpoints(struct pause_watch *watch, uint64_t count)
{
    int rc = watch->trial->code;
    if (rc == -EINPROGRESS) {
        watch->obstacle = "this machine's breakpoints were still on trial";
        return;
    }
    if (rc == 0) {
        watch->budget.hit_cost = watch->trial->hit_cost;
        if (!hit_budget_has_recovered(&watch->budget, sample_clock_now(), count))
            return;
        struct breakpoint wanted[BREAKPOINTS_MAX];
        size_t wanted_count = safepoint_trace_plan(&watch->trace, wanted);
        pid_t tid = safepoint_vm_thread(watch->jvm->jvm, &watch->symbols);
        rc = tid ? breakpoints_open(&watch->breakpoints, tid, wanted, wanted_count) : -ESRCH;
    }
    watch->awaits_breakpoints = false;
    if (rc < 0) {
        fall_back(watch, rc == -ESRCH ? "its VM thread has ended" : refusal(rc));
        return;
    }
    safepoint_trace_take(&watch->trace, &(struct hit){ HITS_LOST });
    watch->source = SOURCE_BREAKPOINTS;
    watch->obstacle = NULL;
    watch->lacks_hits = true;
}

static void take_hits(struct pause_watch *watch, uint64_t until)
{
    for (struct hit hit; breakpoints_next(&watch->breakpoints, until, &hit);) {
        hit_budget_charge(&watch->budget, hit.time);
        if (!safepoint_trace_take(&watch->trace, &hit))
            continue;
        struct jvm_pause pause = watch->trace.pause;
        pause.late = late_suspect_judge(&watch->suspect, pause.asked, pause.reached);
        store(watch, pause);
        /* The JVM's own time of reaching it comes after that hit, and its other times before theirs. */
        pause.reached = MIN(pause.reached + watch->budget.hit_cost, pause.ended);
        pause_tally_add(&watch->tally, &pause);
    }
}

/* The counters make up for safepoints without hits, such as one that began while the breakpoints were being
 * set. The two can be compared only between safepoints. */
static void check_hits(struct pause_watch *watch)
{
    struct counter_reading reading;
    if (!read_counters(watch, &reading) || reading.state != THREADS_RUNNING ||
        breakpoints_have_hits(&watch->breakpoints) || pause_tally_is_ahead(&watch->tally, &reading))
        return;
    bool lacks_some = reading.count > watch->tally.count + (watch->trace.phase != PHASE_NONE);
    /* Until JDK 12 the count's own write is a hit, which reaches the ring a moment later. */
    watch->doubts_count = lacks_some && !watch->doubts_count && watch->end == UINT64_MAX;
    if (watch->doubts_count || (watch->trace.phase != PHASE_NONE && !lacks_some))
        return;
    struct jvm_pause pause;
    if ((lacks_some || (watch->lacks_hits && reading.total > watch->tally.total + NOTABLE_TIME)) &&
        pause_tally_advance(&watch->tally, &reading, &pause)) {
        pause.cause = NULL;
        store(watch, pause);
    }
    watch->tally = pause_tally_at(&reading);
    watch->trace.phase = PHASE_NONE;
    watch->lacks_hits = false;
}

/* Only the part of a delay that lies between two readings is certain, and it must be much of the whole. */
static struct late_thread judge_by_readings(const struct pause_watch *watch, const struct jvm_pause *pause)
{
    uint64_t certain = watch->stopping_until - watch->stopping_since;
    return certain >= (pause->reached - pause->asked) / 3
               ? late_suspect_judge(&watch->confirmed, watch->stopping_since, watch->stopping_until)
               : (struct late_thread){ 0 };
}

static void count_pauses(struct pause_watch *watch)
{
    struct counter_reading reading;
    struct jvm_pause pause;
    if (!read_counters(watch, &reading))
        return;
    uint64_t count_before = watch->tally.count;
    if (pause_tally_advance(&watch->tally, &reading, &pause)) {
        if (reading.count == count_before + 1 && reading.operation_type)
            pause.operation =
                constant_operation(&watch->texts, watch->symbols.operation_names, reading.operation_type);
        pause.late = judge_by_readings(watch, &pause);
        store(watch, pause);
        watch->stopping_since = watch->stopping_until = 0;
    }
    if (watch->symbols.state ? reading.state == THREADS_STOPPING
                             : pause_tally_is_stopping(&watch->tally, &reading)) {
        watch->stopping_since = watch->stopping_since ? watch->stopping_since : reading.time;
        watch->stopping_until = reading.time;
        late_suspect_copy(&watch->confirmed, &watch->suspect);
    }
    if (watch->awaits_breakpoints && watch->end == UINT64_MAX && reading.state == THREADS_RUNNING &&
        !watch->tally.first_seen)
        try_breakpoints(watch, reading.count);
}

/* The counters go on from the last pause whose hits are all there. */
static void suspend_breakpoints(struct pause_watch *watch)
{
    const char *reason = watch->breakpoints.is_off ? "the recorder fell behind its safepoints"
                                                   : "it had so many that timing each would have slowed it";
    breakpoints_turn_off(&watch->breakpoints);
    take_hits(watch, UINT64_MAX);
    fall_back(watch, reason);
    watch->awaits_breakpoints = true;
    struct counter_reading reading;
    if (read_counters(watch, &reading))
        pause_tally_take_over(&watch->tally, &reading);
}

void pause_watch_observe(struct pause_watch *watch, const struct raw_sample *sample)
{
    watch->has_run = true;
    take_hits(watch, sample->time);
    uint64_t stopping = watch->source != SOURCE_BREAKPOINTS    ? watch->stopping_since
                        : watch->trace.phase == PHASE_STOPPING ? watch->trace.stopping
                                                               : 0;
    if (stopping && watch->jvm->java)
        late_suspect_note(&watch->suspect, &watch->jvm->java->cache, sample, stopping);
}

void pause_watch_round(struct pause_watch *watch, uint64_t now)
{
    if (watch->source == SOURCE_AWAITED && !watch->jvm->has_exited) {
        if (watch->attempts++ < EAGER_ATTEMPTS || now >= watch->read_time + COUNTING_INTERVAL) {
            watch->read_time = now;
            begin(watch);
        }
    }
    if (watch->source == SOURCE_BREAKPOINTS) {
        take_hits(watch, UINT64_MAX);
        if (watch->breakpoints.is_off || hit_budget_is_spent(&watch->budget, sample_clock_now()))
            suspend_breakpoints(watch);
        else if (watch->lacks_hits || watch->doubts_count || watch->tally.last_gain ||
                 now >= watch->read_time + CHECKING_INTERVAL)
            check_hits(watch);
    }
    if (watch->source == SOURCE_COUNTERS) {
        if (!watch->setup->sampling.pace->is_low_overhead || watch->has_run || watch->tally.first_seen ||
            watch->awaits_breakpoints || now >= watch->read_time + COUNTING_INTERVAL)
            count_pauses(watch);
    } else if (watch->source == SOURCE_NONE && !watch->jvm->has_exited) {
        if (watch->awaits_breakpoints)
            try_breakpoints(watch, 0);
        add_caveat(watch, "are not recorded");
    }
}

void pause_watch_flush(struct pause_watch *watch)
{
    arrclear(watch->told);
    forget_suspects(watch);
}

/* A pause that outlasts the recording may be the very one that it was made for. It is stored up to the end.
 */
static void store_unfinished(struct pause_watch *watch)
{
    struct jvm_pause pause = watch->trace.pause;
    enum safepoint_phase phase = watch->trace.phase;
    if (phase < PHASE_STOPPING || pause.asked >= watch->end || watch->jvm->has_exited ||
        jvm_read_number(watch->texts.memory, watch->symbols.state, 0, 4) == THREADS_RUNNING)
        return;
    pause.is_coarse = true;
    pause.reached = phase == PHASE_STOPPING ? watch->end : pause.reached;
    pause.ended = MAX(pause.reached, watch->end);
    pause.late = late_suspect_judge(&watch->suspect, pause.asked, pause.reached);
    store(watch, pause);
}

static void store_unfinished_by_counters(struct pause_watch *watch)
{
    uint64_t asked = watch->tally.first_seen;
    if (!asked || asked >= watch->end || watch->jvm->has_exited)
        return;
    struct jvm_pause pause = { .asked = asked,
                               .reached = MIN(MAX(asked, watch->stopping_until), watch->end),
                               .ended = watch->end,
                               .is_coarse = true,
                               .count = 1 };
    pause.late = judge_by_readings(watch, &pause);
    store(watch, pause);
}

void pause_watch_end(struct pause_watch *watch, uint64_t time)
{
    watch->end = time;
    take_hits(watch, UINT64_MAX);
    if (watch->breakpoints.is_off)
        suspend_breakpoints(watch);
    if (watch->source == SOURCE_BREAKPOINTS) {
        check_hits(watch);
        store_unfinished(watch);
    } else if (watch->source == SOURCE_COUNTERS) {
        count_pauses(watch);
        store_unfinished_by_counters(watch);
    }
    breakpoints_close(&watch->breakpoints);
    watch->source = SOURCE_NONE;
    watch->awaits_breakpoints = false;
}
