#include "attach/events/waits/ledger/unmounted_ledger.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* A thread that a look has left out is remembered, as a later look may find it in the same wait. */
#define REMEMBERED_MAX 2048

/* A wait that goes on is written in pieces, for readers of a recording that has not ended. */
#define LONGEST_PIECE (4 * SECOND)

struct unmounted_wait {
    pid_t key;
    struct sighting last;
    uint64_t look, heap_phase; /* the number and the phase of the look that saw it last */
    uint64_t first_seen, last_seen;
    bool is_steady;        /* two looks have proved it to be one wait */
    bool is_of_last_file;  /* its stacks are forgotten */
    uint64_t time;         /* that has not been written */
    struct time_span span; /* of that time */
};

static void write_piece(struct unmounted_ledger *ledger, struct unmounted_wait *wait)
{
    const struct sighting *last = &wait->last;
    struct raw_sample sample = { .span = wait->span,
                                 .wait = span_between(wait->first_seen, wait->last_seen),
                                 .holder = { last->holder.thread, last->holder_state, last->holder.chain,
                                             arrlenu(last->holder.chain) },
                                 .state = last->state };
    /* Even a wait that is seen once needs its start, in case a later piece shows that it was long. */
    sample.wait.length = last->fingerprint ? MAX(sample.wait.length, 1) : 0;
    ledger_output_write(&ledger->output, wait->time, sample, &last->stack, NULL);
    wait->time = 0;
    wait->span = (struct time_span){ 0 };
}

static void count_until(struct unmounted_ledger *ledger, struct unmounted_wait *wait, uint64_t time)
{
    wait->time += (uint64_t)((double)(time - ledger->output.now) * wait->last.weight);
    wait->span = span_between(wait->span.length ? wait->span.start : ledger->output.now, time);
}

static bool is_in_same_place(const struct unmounted_wait *wait, const struct sighting *seen)
{
    return wait->look && wait->last.state == seen->state &&
           (wait->is_of_last_file || kept_stacks_are_equal(&wait->last.stack, &seen->stack));
}

/* A thread in a loop is found in the same place again and again, so only the contents of its frames tell a
 * long wait from many short ones. When objects have moved, an earlier proof has to do. */
static bool is_same_wait(const struct unmounted_wait *wait, const struct sighting *seen, uint64_t heap_phase)
{
    return is_in_same_place(wait, seen) &&
           (wait->last.fingerprint == seen->fingerprint ||
            (wait->is_steady && !wait->is_of_last_file && wait->heap_phase != heap_phase));
}

static void add_sighting(struct unmounted_ledger *ledger, const struct sighting *seen, uint64_t heap_phase,
                         uint64_t time)
{
    if (hmgeti(ledger->waits, seen->stack.thread) < 0)
        hmputs(ledger->waits, (struct unmounted_wait){ seen->stack.thread });
    struct unmounted_wait *wait = hmgetp(ledger->waits, seen->stack.thread);
    wait->is_steady = is_same_wait(wait, seen, heap_phase);
    if (!wait->is_steady || wait->last.holder_state != seen->holder_state ||
        !kept_stacks_are_equal(&wait->last.holder, &seen->holder))
        write_piece(ledger, wait);
    if (!wait->is_steady)
        wait->first_seen = time;
    struct sighting own = wait->last;
    kept_stack_copy(&own.stack, &seen->stack);
    kept_stack_copy(&own.holder, &seen->holder);
    wait->last = *seen;
    wait->last.stack = own.stack;
    wait->last.holder = own.holder;
    wait->look = ledger->looks;
    wait->heap_phase = heap_phase;
    wait->last_seen = time;
    wait->is_of_last_file = false;
    count_until(ledger, wait, time);
}

static void free_stacks(struct sighting *sighting)
{
    arrfree(sighting->stack.chain);
    arrfree(sighting->holder.chain);
}

void unmounted_ledger_add_look(struct unmounted_ledger *ledger, const struct unmounted_look *look,
                               uint64_t time)
{
    time = MAX(time, ledger->output.now);
    ledger->looks++;
    for (size_t i = 0; i < arrlenu(look->sightings); i++)
        add_sighting(ledger, &look->sightings[i], look->heap_phase, time);
    ledger->output.now = time;
    bool is_full = hmlenu(ledger->waits) > REMEMBERED_MAX;
    for (size_t i = hmlenu(ledger->waits); i-- > 0;) {
        struct unmounted_wait *wait = &ledger->waits[i];
        bool is_left_out = wait->look != ledger->looks;
        if (wait->time && (is_left_out || wait->span.length >= LONGEST_PIECE))
            write_piece(ledger, wait);
        if (is_left_out && is_full) {
            pid_t id = wait->key;
            free_stacks(&wait->last);
            (void)hmdel(ledger->waits, id);
        }
    }
}

void unmounted_ledger_settle(struct unmounted_ledger *ledger, uint64_t time)
{
    time = MAX(time, ledger->output.now);
    for (size_t i = 0; i < hmlenu(ledger->waits); i++) {
        struct unmounted_wait *wait = &ledger->waits[i];
        if (wait->look == ledger->looks && time > ledger->output.now)
            count_until(ledger, wait, time);
        write_piece(ledger, wait);
        free_stacks(&wait->last);
        wait->is_of_last_file = true;
    }
    ledger->looks++;
    ledger->output.start = ledger->output.now = time;
}

void unmounted_ledger_free(struct unmounted_ledger *ledger)
{
    for (size_t i = 0; i < hmlenu(ledger->waits); i++)
        free_stacks(&ledger->waits[i].last);
    hmfree(ledger->waits);
}

void unmounted_look_free(struct unmounted_look *look)
{
    for (size_t i = 0; i < arrlenu(look->sightings); i++)
        free_stacks(&look->sightings[i]);
    arrfree(look->sightings);
}
