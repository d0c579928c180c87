#include "attach/events/waits/ledger/thread_ledger.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* After so many looks without a rest, it is worth asking whether the thread sleeps at all. */
#define LOOKS_BEFORE_COUNTING_SLEEPS 8

/* A blocked thread wakes now and then to try its lock again, which takes it no longer than this. */
#define RETRY_RUNS_MAX 2
#define RETRY_TIME_MAX (MILLISECOND / 2)

/* The last wait of a thread that has ended can stand for this much beyond its slot. */
#define LAST_WAIT_MARGIN (50 * MILLISECOND)

static void begin_gap(struct thread_ledger *ledger, uint64_t slot_end)
{
    ledger->gap.start = ledger->output.now;
    ledger->gap.slot_end = MAX(slot_end, ledger->output.now);
    ledger->gap.runs = ledger->gap.looks = 0;
}

void thread_ledger_open(struct thread_ledger *ledger, struct ledger_sink *sink, pid_t tid,
                        const struct look *first, bool is_new)
{
    *ledger = (struct thread_ledger){ { sink, tid, first->time, first->time, first->time % MILLISECOND },
                                      first->counts,
                                      first->time,
                                      .is_new = is_new,
                                      .may_rest_on = !is_new,
                                      .sleep.first_seen = first->time,
                                      .queue.throttled = first->throttled };
    begin_gap(ledger, 0);
}

/* The counts can include time from before the recording, or before a wake-up that no look has noticed. */
static uint64_t take_uncounted(struct thread_ledger *ledger, uint64_t time)
{
    time = MIN(time, ledger->gap.uncounted);
    ledger->gap.uncounted -= time;
    return time;
}

/* Returns true if the thread has run. Without counts, only the look itself tells how it spent the time. */
static bool count_time(struct thread_ledger *ledger, const struct look *look)
{
    struct run_counts before = ledger->counts, now = look->counts;
    uint64_t since = ledger->output.now, interval = look->time - since;
    ledger->output.now = look->time;
    ledger->gap.uncounted += interval;
    ledger->counts = now;
    if (now.runs && run_counts_are_equal(now, before))
        return false;
    uint64_t ran = now.runs      ? now.running - before.running
                   : look->rests ? 0
                                 : interval,
             queued = now.queued - before.queued;
    running_time_count(&ledger->running, take_uncounted(ledger, ran), since);
    queued -= MIN(queued, ledger->queued_in_advance);
    /* It has been woken before the last look, which took it to sleep on. */
    if (queued > ledger->gap.uncounted && !ledger->gap.runs)
        ledger->gap.uncounted += sleeping_time_take_back(&ledger->sleep, queued - ledger->gap.uncounted);
    queued = take_uncounted(ledger, queued);
    queued_time_count(&ledger->queue, queued, MIN(since, look->time - queued), look->throttled);
    ledger->queued_in_advance = 0;
    ledger->gap.runs += now.runs - before.runs;
    ledger->changed = look->time;
    ledger->interval = interval;
    return true;
}

static void write_queue(struct thread_ledger *ledger)
{
    queued_time_write(&ledger->queue, &ledger->output, &ledger->running.last, &ledger->sleep.open.stack);
}

/* A gap with n runs holds about n waits. */
static uint64_t mean_wait(const struct thread_ledger *ledger)
{
    return ledger->gap.uncounted / MAX(ledger->gap.runs, 1);
}

/* A wait at either end of the gap cannot reach past a look that has found the thread runnable. */
static struct unseen_part unseen_part_of_gap(const struct thread_ledger *ledger)
{
    return (struct unseen_part){ mean_wait(ledger) / 2, ledger->gap.uncounted / (ledger->gap.looks + 1) };
}

/* Whether the gap has begun with a look at a wait whose stack is still known. */
static bool has_open_wait(const struct thread_ledger *ledger)
{
    return ledger->sleep.open.stack.time && ledger->sleep.last_seen == ledger->gap.start;
}

static bool has_only_retried(const struct thread_ledger *ledger, const struct look *look)
{
    return look->seen.state == STATE_LOCK && ledger->gap.runs <= RETRY_RUNS_MAX && !ledger->gap.looks &&
           look->time - ledger->gap.start - ledger->gap.uncounted <= RETRY_TIME_MAX &&
           has_open_wait(ledger) && sleeping_time_is_in(&ledger->sleep, &look->seen);
}

/* A look falls into the middle of a wait, on average. It also holds its CPU, so a thread whose short wait
 * ends meanwhile has to queue, and is found waking instead of at rest. */
static void begin_wait(struct thread_ledger *ledger, const struct look *look)
{
    struct sleeping_time *sleep = &ledger->sleep;
    uint64_t start = ledger->gap.start, mean = mean_wait(ledger),
             slot_start = MIN(MAX(look->slot.start, start), look->time);
    struct unseen_part unseen = unseen_part_of_gap(ledger);
    sleeping_time_judge_wakings(sleep, mean <= SHORT_WAIT_MAX ? mean : 0);
    if (has_open_wait(ledger))
        sleeping_time_end_wait(sleep, span_between(start, MIN(ledger->gap.slot_end, slot_start)), unseen);
    sleeping_time_begin_wait(sleep, &ledger->output, &look->seen, span_between(slot_start, look->time),
                             unseen);
    sleep->unshared += take_uncounted(ledger, UINT64_MAX);
}

/* The counts of a thread at rest are complete, so all that is uncounted is sleep. */
static void take_rest(struct thread_ledger *ledger, const struct look *look)
{
    if (ledger->may_rest_on || has_only_retried(ledger, look))
        sleeping_time_continue_wait(&ledger->sleep, &ledger->output, &look->seen,
                                    take_uncounted(ledger, UINT64_MAX), look->slot.start);
    else
        begin_wait(ledger, look);
    sleeping_time_write(&ledger->sleep, &ledger->output, false);
    ledger->may_rest_on = true;
    ledger->gap.sleeps = 0;
    begin_gap(ledger, look->slot.end);
}

/* For time before a thread's first look, or after its last one, if that found it runnable. A thread that has
 * never left its first CPU has no running time counted, but is not in the queue either. */
static void estimate_runnable(struct thread_ledger *ledger, struct time_span span, uint64_t throttled)
{
    struct run_counts counts = ledger->counts;
    double queued_part = !counts.runs      ? 1
                         : !counts.running ? 0
                                           : (double)counts.queued / (double)(counts.queued + counts.running);
    uint64_t queued = (uint64_t)((double)span.length * queued_part);
    queued_time_count(&ledger->queue, queued, span.start, throttled);
    write_queue(ledger);
    running_time_estimate(&ledger->output, span.length - queued, span, &ledger->queue.place);
}

/* The scheduler counts a stay in the queue only once it is over, and a starved thread's may never be. A CPU
 * can have its ticks turned off, so the lack of samples must show it too. */
static void count_starvation(struct thread_ledger *ledger, uint64_t throttled)
{
    uint64_t now = ledger->output.now, since = MAX(ledger->changed, ledger->running.last.time);
    if (now < since + 2 * MAX(SCHEDULER_TICK_MAX, ledger->output.sink->clock_period))
        return;
    uint64_t starved = take_uncounted(ledger, now - MAX(since, ledger->gap.start));
    queued_time_count(&ledger->queue, starved, now - starved, throttled);
    ledger->queued_in_advance += starved;
}

/* For sleep that no look has seen. A thread that has not slept at all has lost that time to interrupts, or to
 * a hypervisor. */
static void write_unseen(struct thread_ledger *ledger, uint64_t time)
{
    struct ledger_output *output = &ledger->output;
    uint64_t before = ledger->gap.sleeps;
    if (time && before)
        ledger->gap.sleeps = output->sink->count_sleeps(output->sink, output->tid);
    struct raw_sample sample = { .span = span_between(ledger->gap.start, output->now),
                                 .state = STATE_OTHER_WAIT };
    if (before && ledger->gap.sleeps == before)
        queued_time_count(&ledger->queue, time, ledger->gap.start, ledger->queue.throttled);
    else
        ledger_output_write(output, time, sample, NULL, NULL);
}

/* Ends the gap of a thread that is not at rest. Up to pending of its uncounted time may be no sleep, and
 * stays. The last wait stands for the rest of its slot, and for all of a gap that only a few looks have
 * missed. */
static void write_off_gap(struct thread_ledger *ledger, uint64_t pending)
{
    struct sleeping_time *sleep = &ledger->sleep;
    struct time_span slot = span_between(ledger->gap.start, MIN(ledger->gap.slot_end, ledger->output.now));
    uint64_t mean = mean_wait(ledger), looks = ledger->gap.looks;
    bool is_seen = sleeping_time_judge_wakings(sleep, mean);
    if (has_open_wait(ledger)) {
        struct unseen_part unseen = unseen_part_of_gap(ledger);
        unseen.likely = MIN(unseen.likely, slot.length);
        sleeping_time_end_wait(sleep, slot, unseen);
        sleep->unshared += take_uncounted(ledger, slot.length);
        is_seen |= looks < LOOKS_BEFORE_COUNTING_SLEEPS;
    }
    uint64_t rest = take_uncounted(ledger, ledger->gap.uncounted - MIN(pending, ledger->gap.uncounted));
    sleep->unshared += is_seen ? rest : 0;
    write_unseen(ledger, is_seen ? 0 : rest);
    sleeping_time_write(sleep, &ledger->output, true);
    write_queue(ledger);
    begin_gap(ledger, 0);
    ledger->gap.looks = looks;
}

/* How much of the uncounted time the scheduler is likely to count yet. A stay in the queue is about as long
 * as the earlier ones, and a run is counted at each tick. */
static uint64_t pending_time(const struct thread_ledger *ledger)
{
    uint64_t stay = ledger->counts.queued / MAX(ledger->counts.runs, 1);
    return MIN(ledger->interval, stay + SCHEDULER_TICK_MAX / 2);
}

static void take_runnable(struct thread_ledger *ledger, const struct look *look, bool has_run)
{
    struct ledger_sink *sink = ledger->output.sink;
    kept_stack_copy(&ledger->queue.place, look->seen.stack);
    ledger->may_rest_on = false;
    if (ledger->is_new) {
        estimate_runnable(ledger, (struct time_span){ ledger->gap.start, take_uncounted(ledger, UINT64_MAX) },
                          look->throttled);
        begin_gap(ledger, 0);
    }
    if (has_run && look->is_waking)
        sleeping_time_add_waking(&ledger->sleep, &look->seen, span_between(look->slot.start, look->slot.end));
    if (++ledger->gap.looks == LOOKS_BEFORE_COUNTING_SLEEPS)
        ledger->gap.sleeps = sink->count_sleeps(sink, ledger->output.tid);
    if (look->time >= ledger->gap.start + sink->patience) {
        count_starvation(ledger, look->throttled);
        write_off_gap(ledger, ledger->interval + SCHEDULER_TICK_MAX);
    }
}

void thread_ledger_add_look(struct thread_ledger *ledger, const struct look *look)
{
    bool was_runnable = ledger->gap.looks > 0, has_run = count_time(ledger, look);
    if (has_run && queued_time_is_due(&ledger->queue, &ledger->output, was_runnable, &ledger->running.last,
                                      &ledger->sleep.open.stack))
        write_queue(ledger);
    if (has_run)
        ledger->may_rest_on = false;
    else if (ledger->may_rest_on && !look->rests)
        ledger->changed = look->time; /* it has been woken, at some time since the look before */
    if (look->rests)
        take_rest(ledger, look);
    else
        take_runnable(ledger, look, has_run);
    if (has_run || look->rests)
        ledger->queue.throttled = look->throttled;
    ledger->is_new = false;
    running_time_write(&ledger->running, &ledger->output, false);
}

/* What a runnable thread has left uncounted is its present run or stay in the queue, and goes to whichever
 * has taken more of its life. */
static void write_all(struct thread_ledger *ledger)
{
    if (!ledger->may_rest_on) {
        count_starvation(ledger, ledger->queue.throttled);
        write_off_gap(ledger, pending_time(ledger));
        uint64_t rest = take_uncounted(ledger, UINT64_MAX), since = ledger->output.now - rest;
        if (ledger->counts.queued > ledger->counts.running)
            queued_time_count(&ledger->queue, rest, since, ledger->queue.throttled);
        else
            running_time_count(&ledger->running, rest, since);
    }
    sleeping_time_write(&ledger->sleep, &ledger->output, true);
    write_queue(ledger);
    running_time_write(&ledger->running, &ledger->output, true);
}

void thread_ledger_settle(struct thread_ledger *ledger)
{
    write_all(ledger);
    kept_stack_clear(&ledger->sleep.open.stack);
    kept_stack_clear(&ledger->queue.place);
    kept_stack_clear(&ledger->running.last);
    ledger->output.start = ledger->output.now;
    begin_gap(ledger, 0);
}

/* The last look stands for the rest of its slot. Nothing tells what the thread did after that. */
void thread_ledger_close(struct thread_ledger *ledger, uint64_t end)
{
    struct ledger_output *output = &ledger->output;
    struct time_span rest = span_between(output->now, end);
    uint64_t waited = 0;
    if (ledger->may_rest_on && has_open_wait(ledger)) {
        waited = MIN(rest.length, ledger->gap.slot_end + LAST_WAIT_MARGIN - rest.start);
        sleeping_time_end_wait(&ledger->sleep, (struct time_span){ rest.start, waited },
                               (struct unseen_part){ waited, waited });
        ledger->sleep.unshared += waited;
        output->now += waited;
    }
    write_all(ledger);
    running_time_close(&ledger->running, output);
    ledger->running = (struct running_time){ 0 };
    output->now = rest.start + rest.length;
    if (ledger->may_rest_on)
        ledger_output_write(
            output, rest.length - waited,
            (struct raw_sample){ .span = span_between(rest.start + waited, end), .state = STATE_OTHER_WAIT },
            NULL, NULL);
    else
        estimate_runnable(ledger, rest, ledger->queue.throttled);
    sleeping_time_free(&ledger->sleep);
    arrfree(ledger->queue.place.chain);
}
