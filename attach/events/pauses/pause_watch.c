#include "attach/events/pauses/pause_watch.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/pauses/late_suspect.h"
#include "attach/events/pauses/pause_tally.h"
#include "attach/events/pauses/safepoint_trace.h"

/* Between two readings of the counters, while nothing calls for one. */
#define COUNTING_INTERVAL SECOND
#define CHECKING_INTERVAL (5 * SECOND)

/* A JVM that has not started after this many rounds is looked at more rarely. */
#define EAGER_ATTEMPTS 100

/* The counters and the hits differ by some microseconds for each safepoint. */
#define UNEXPLAINED_TIME_MIN (5 * MILLISECOND)

enum pause_source { SOURCE_AWAITED, SOURCE_BREAKPOINTS, SOURCE_COUNTERS, SOURCE_NONE };

struct pause_watch {
    const struct producer_setup *setup;
    struct sampled_jvm *jvm;
    enum pause_source source;
    uint64_t attempts;    /* to begin */
    const char *obstacle; /* why its source is not breakpoints; or NULL */
    bool has_caveat;      /* in the current segment */
    struct safepoint_symbols symbols;
    struct safepoint_counters counters;
    struct constant_texts texts;
    uint64_t end; /* UINT64_MAX until it is known */

    struct breakpoints breakpoints;
    struct safepoint_trace trace;
    bool has_hits;
    bool lacks_hits; /* since the counters were last compared */

    struct pause_tally tally;
    uint64_t read_time;
    bool has_run; /* a sample has come since */

    /* With the counters: the first and the last reading that fell into the current delay, or 0. */
    uint64_t stopping_since, stopping_until;
    struct late_suspect suspect, confirmed; /* the second is the first as of stopping_until */
};

struct pause_watch *pause_watch_create(const struct producer_setup *setup, struct sampled_jvm *jvm)
{
    struct pause_watch *watch = must_calloc(1, sizeof(*watch));
    watch->setup = setup;
    watch->jvm = jvm;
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
    free(watch);
}

static void add_caveat(struct pause_watch *watch, const char *words)
{
    if (!watch->obstacle || watch->has_caveat)
        return;
    watch->has_caveat = true;
    arrput(watch->setup->report->notes,
           must_format("the pauses of JVM %d %s: %s", watch->jvm->jvm->pid, words, watch->obstacle));
}

static void store(struct pause_watch *watch, struct jvm_pause pause)
{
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

    struct breakpoint wanted[BREAKPOINTS_MAX];
    size_t count = safepoint_trace_plan(&watch->trace, wanted);
    int rc = count ? breakpoints_open(&watch->breakpoints, tid, wanted, count) : 0;
    if (rc == -ESRCH)
        watch->source = SOURCE_NONE;
    else if (count == 0 || rc < 0)
        fall_back(watch, count ? refusal(rc) : "its libjvm.so has no symbol table");
    else
        watch->source = SOURCE_BREAKPOINTS;

    struct counter_reading reading;
    if (!read_counters(watch, &reading)) {
        watch->counters.count = 0; /* there is nothing to compare later readings with */
        return;
    }
    watch->tally = pause_tally_at(&reading);
    watch->lacks_hits = reading.state != THREADS_RUNNING;
}

static void take_hits(struct pause_watch *watch, uint64_t until)
{
    for (struct hit hit; breakpoints_next(&watch->breakpoints, until, &hit);) {
        watch->has_hits = true;
        watch->lacks_hits |= hit.kind == HITS_LOST;
        if (!safepoint_trace_take(&watch->trace, &hit))
            continue;
        struct jvm_pause pause = watch->trace.pause;
        pause.late = late_suspect_judge(&watch->suspect, pause.asked, pause.reached);
        /* The first reading can have come after this pause, and then includes it. */
        if (pause.ended > watch->tally.since)
            pause_tally_add(&watch->tally, &pause);
        store(watch, pause);
    }
}

/* The counters make up for safepoints without hits: one that was under way at the start, those that the ring
 * had no room for, and all of them under a hypervisor that accepts breakpoints and ignores them. The two can
 * be compared only between safepoints. */
static void check_hits(struct pause_watch *watch)
{
    struct counter_reading reading;
    if (!read_counters(watch, &reading) || reading.state != THREADS_RUNNING ||
        breakpoints_have_hits(&watch->breakpoints))
        return;
    bool lacks_some = reading.count > watch->tally.count + (watch->trace.phase != PHASE_NONE);
    if (watch->trace.phase != PHASE_NONE && !lacks_some)
        return;
    struct jvm_pause pause;
    if ((lacks_some || (watch->lacks_hits && reading.total > watch->tally.total + UNEXPLAINED_TIME_MIN)) &&
        pause_tally_advance(&watch->tally, &reading, &pause)) {
        pause.cause = NULL;
        if (lacks_some && !watch->has_hits)
            fall_back(watch, "this machine's breakpoints do not work");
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
    } else if (watch->source == SOURCE_BREAKPOINTS) {
        take_hits(watch, UINT64_MAX);
        if (watch->lacks_hits || now >= watch->read_time + CHECKING_INTERVAL)
            check_hits(watch);
    } else if (watch->source == SOURCE_COUNTERS) {
        if (!watch->setup->sampling.pace->is_low_overhead || watch->has_run || watch->tally.first_seen ||
            now >= watch->read_time + COUNTING_INTERVAL)
            count_pauses(watch);
    } else if (!watch->jvm->has_exited) {
        add_caveat(watch, "are not recorded");
    }
}

void pause_watch_flush(struct pause_watch *watch)
{
    watch->has_caveat = false;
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
    if (watch->source == SOURCE_BREAKPOINTS) {
        take_hits(watch, UINT64_MAX);
        check_hits(watch);
        store_unfinished(watch);
    } else if (watch->source == SOURCE_COUNTERS) {
        count_pauses(watch);
        store_unfinished_by_counters(watch);
    }
    breakpoints_close(&watch->breakpoints);
    watch->source = SOURCE_NONE;
}
