#include "attach/events/waits/ledger/running_time.h"

#include <sys/param.h>

#include "attach/base/collections.h"

/* With fewer, the first sample of a burst would get too much of the short runs before it. */
#define SAMPLES_IN_A_SHARE 16

/* The time of so many periods without a sample shows that the clock does not see the thread. */
#define UNSAMPLED_PERIODS_MAX 10

struct clock_sample {
    struct kept_stack stack;
    uint64_t period;
};

void running_time_count(struct running_time *running, uint64_t time, uint64_t since)
{
    if (running->time == 0)
        running->since = since;
    running->time += time;
}

static struct kept_stack keep_stack(const struct raw_sample *sample)
{
    struct kept_stack stack = { .user_start = sample->chain_size,
                                sample->time,
                                .is_named = true,
                                .thread = thread_id_is_virtual(sample->thread.id) ? sample->thread.id : 0 };
    for (size_t i = 0; i < sample->chain_size; i++) {
        arrput(stack.chain, sample->chain[i]);
        if (sample->chain[i] == (uint64_t)PERF_CONTEXT_USER)
            stack.user_start = i + 1;
    }
    return stack;
}

void running_time_add_sample(struct running_time *running, const struct raw_sample *sample)
{
    arrput(running->samples, ((struct clock_sample){ keep_stack(sample), sample->weight }));
    kept_stack_copy(&running->last, &arrlast(running->samples).stack);
}

static void write_sample(struct ledger_output *output, uint64_t time, const struct kept_stack *stack)
{
    uint64_t end = MIN(MAX(stack->time + time / 2, output->start + time), output->now);
    struct time_span span = span_between(MAX(output->start, end - MIN(time, end)), end);
    ledger_output_write(output, time, (struct raw_sample){ .span = span, .state = STATE_RUNNING }, stack,
                        NULL);
}

static void share_out(struct running_time *running, struct ledger_output *output, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t share = running->time / (count - i);
        write_sample(output, share, &running->samples[i].stack);
        running->time -= share;
        arrfree(running->samples[i].stack.chain);
    }
    arrdeln(running->samples, 0, count);
}

/* A remainder that is too short for a sample of its own goes to the last one. */
static void write_unsampled(struct running_time *running, struct ledger_output *output, bool is_remainder)
{
    ledger_output_write(
        output, running->time,
        (struct raw_sample){ .span = span_between(running->since, output->now), .state = STATE_RUNNING },
        is_remainder && kept_stack_is_recent(&running->last, output) ? &running->last : NULL, NULL);
    running->time = 0;
}

void running_time_write(struct running_time *running, struct ledger_output *output, bool is_final)
{
    const struct ledger_sink *sink = output->sink;
    size_t count = arrlenu(running->samples);
    while (count > 0 && running->samples[count - 1].stack.time > output->now)
        count--;
    bool is_unseen = running->time >= UNSAMPLED_PERIODS_MAX * sink->clock_period;
    if (count == 0 && (is_final || (is_unseen && running->since + sink->patience <= output->now)))
        write_unsampled(running, output, !is_unseen);
    else if (count > 0 && (is_final || count >= SAMPLES_IN_A_SHARE ||
                           running->samples->stack.time + sink->patience <= output->now))
        share_out(running, output, count);
}

static void write_uncounted(struct ledger_sink *sink, pid_t tid, struct clock_sample *sample)
{
    struct ledger_output output = { sink, tid, .now = sample->stack.time, .fraction = sink->fraction };
    write_sample(&output, sample->period, &sample->stack);
    sink->fraction = output.fraction;
    sink->unsampled_time -= (int64_t)sample->period;
    arrfree(sample->stack.chain);
}

void running_time_write_uncounted(struct ledger_sink *sink, const struct raw_sample *sample)
{
    write_uncounted(sink, sample->thread.id, &(struct clock_sample){ keep_stack(sample), sample->weight });
}

void running_time_estimate(struct ledger_output *output, uint64_t time, struct time_span span,
                           const struct kept_stack *seen)
{
    struct ledger_sink *sink = output->sink;
    if (!sink->clock_misses_short_threads || (sink->unsampled_time += (int64_t)time) <= 0)
        return;
    ledger_output_write(output, (uint64_t)sink->unsampled_time,
                        (struct raw_sample){ .span = span, .state = STATE_RUNNING },
                        &(struct kept_stack){ .time = seen->time, .is_named = seen->is_named }, NULL);
    sink->unsampled_time = 0;
}

void running_time_close(struct running_time *running, const struct ledger_output *output)
{
    for (size_t i = 0; i < arrlenu(running->samples); i++)
        write_uncounted(output->sink, output->tid, &running->samples[i]);
    arrfree(running->samples);
    arrfree(running->last.chain);
}
