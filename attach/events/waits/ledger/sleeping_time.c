#include "attach/events/waits/ledger/sleeping_time.h"

#include <string.h>
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* With fewer, the waits next to a run would get too much of the sleep that no look has seen. */
#define WAITS_IN_A_SHARE 16

/* A wait that goes on is written in ever longer pieces, for readers of a recording that has not ended. */
#define SHORTEST_PIECE SECOND
#define LONGEST_PIECE (4 * SECOND)
#define LONGEST_IDLE_PIECE (16 * SECOND)

static bool has_chain(const struct kept_stack *stack, const uint64_t *chain, size_t size)
{
    return arrlenu(stack->chain) == size &&
           (!size || memcmp(stack->chain, chain, size * sizeof(*chain)) == 0);
}

static bool has_holder(const struct wait_piece *piece, const struct lock_holder *holder)
{
    return piece->holder == holder->id && piece->holder_state == holder->state &&
           has_chain(&piece->holder_stack, holder->chain, holder->chain_size);
}

bool sleeping_time_is_in(const struct sleeping_time *sleep, const struct seen_wait *seen)
{
    return sleep->open.stack.time && sleep->open.state == seen->state &&
           sleep->open.holder == seen->holder.id && kept_stacks_are_equal(&sleep->open.stack, seen->stack);
}

static void describe(struct wait_piece *piece, const struct seen_wait *seen)
{
    kept_stack_copy(&piece->stack, seen->stack);
    piece->state = seen->state;
    piece->is_unsure = seen->is_unsure;
    piece->holder = seen->holder.id;
    piece->holder_state = seen->holder.state;
    arrclear(piece->holder_stack.chain);
    for (size_t i = 0; i < seen->holder.chain_size; i++)
        arrput(piece->holder_stack.chain, seen->holder.chain[i]);
}

static void extend(struct wait_piece *piece, struct time_span span)
{
    piece->span = span_between(piece->span.length ? piece->span.start : span.start, span.start + span.length);
}

static void free_piece(struct wait_piece *piece)
{
    arrfree(piece->stack.chain);
    arrfree(piece->holder_stack.chain);
}

static uint64_t seen_length(const struct sleeping_time *sleep)
{
    return sleep->last_seen - sleep->first_seen;
}

/* The other waits around a wait can be far longer, so the smaller of their two estimates stands for both
 * ends. They can also be far shorter, and each retry for a lock counts as one. So a wait that looks have
 * proved to be long gets half of the room at each end, but no more in all than they have proved. */
static uint64_t length_of_ended(const struct sleeping_time *sleep, struct unseen_part end)
{
    struct unseen_part start = sleep->unseen_start;
    uint64_t proved = seen_length(sleep),
             by_others = start.likely ? 2 * MIN(start.likely, end.likely) : end.likely,
             by_itself = (MIN(start.room, proved) + MIN(end.room, proved)) / 2;
    return proved + MAX(by_others, by_itself);
}

static void end_piece(struct sleeping_time *sleep, uint64_t wait_length)
{
    struct wait_piece *open = &sleep->open, piece = *open;
    if (!open->time && !open->slots)
        return;
    piece.wait = (struct time_span){ sleep->first_seen, wait_length };
    piece.stack.chain = piece.holder_stack.chain = NULL;
    kept_stack_copy(&piece.stack, &open->stack);
    kept_stack_copy(&piece.holder_stack, &open->holder_stack);
    arrput(sleep->ended, piece);
    open->time = open->slots = 0;
    open->span = (struct time_span){ 0 };
}

/* Every look counts for a little, so that sleep always finds a wait to go to. */
static void add_slot(struct wait_piece *piece, struct time_span slot)
{
    piece->slots += slot.length + 1;
    extend(piece, slot);
}

void sleeping_time_end_wait(struct sleeping_time *sleep, struct time_span slot, struct unseen_part unseen_end)
{
    add_slot(&sleep->open, slot);
    end_piece(sleep, length_of_ended(sleep, unseen_end));
}

void sleeping_time_begin_wait(struct sleeping_time *sleep, const struct ledger_output *output,
                              const struct seen_wait *seen, struct time_span slot,
                              struct unseen_part unseen_start)
{
    describe(&sleep->open, seen);
    add_slot(&sleep->open, slot);
    sleep->first_seen = sleep->last_seen = output->now;
    sleep->unseen_start = unseen_start;
}

static void count_until(struct sleeping_time *sleep, uint64_t from, uint64_t until)
{
    sleep->open.time += until - from;
    sleep->last_seen = until;
    extend(&sleep->open, span_between(from, until));
}

void sleeping_time_continue_wait(struct sleeping_time *sleep, struct ledger_output *output,
                                 const struct seen_wait *seen, uint64_t time, uint64_t turn)
{
    struct wait_piece *open = &sleep->open;
    uint64_t from = MAX(output->now - time, output->start);
    bool is_same = sleeping_time_is_in(sleep, seen) && has_holder(open, &seen->holder);
    open->time += time - (output->now - from);
    if (!is_same && open->stack.time && !open->is_unsure) {
        turn = MIN(MAX(turn, from), output->now);
        count_until(sleep, from, turn);
        end_piece(sleep, seen_length(sleep));
        from = turn;
        if (open->state != seen->state) {
            sleep->first_seen = turn;
            sleep->unseen_start = (struct unseen_part){ 0 };
        }
    }
    if (!is_same)
        describe(open, seen);
    open->stack.time = seen->stack->time;
    open->stack.is_named = seen->stack->is_named;
    count_until(sleep, from, output->now);
}

uint64_t sleeping_time_take_back(struct sleeping_time *sleep, uint64_t time)
{
    time = MIN(time, sleep->open.time);
    sleep->open.time -= time;
    return time;
}

void sleeping_time_add_waking(struct sleeping_time *sleep, const struct seen_wait *seen,
                              struct time_span slot)
{
    struct wait_piece piece = { .is_waking = true, .wait.start = seen->stack->time };
    describe(&piece, seen);
    add_slot(&piece, slot);
    arrput(sleep->ended, piece);
}

bool sleeping_time_judge_wakings(struct sleeping_time *sleep, uint64_t length)
{
    size_t end = arrlenu(sleep->ended), first = end;
    for (; first > 0 && sleep->ended[first - 1].is_waking; first--) {
        struct wait_piece *piece = &sleep->ended[first - 1];
        piece->is_waking = false;
        piece->wait.length = length;
        if (!length)
            free_piece(piece);
    }
    if (!length && first < end)
        arrsetlen(sleep->ended, first);
    return length && first < end;
}

static void take_share(struct sleeping_time *sleep, struct wait_piece *piece, uint64_t *slots)
{
    uint64_t share = piece->slots < *slots
                         ? (uint64_t)((double)sleep->unshared * (double)piece->slots / (double)*slots)
                     : piece->slots ? sleep->unshared
                                    : 0;
    piece->time += share;
    sleep->unshared -= share;
    *slots -= piece->slots;
    piece->slots = 0;
}

static bool is_short_wait(const struct wait_piece *piece)
{
    return arrlen(piece->stack.chain) > 0 && piece->slots && piece->wait.length <= SHORT_WAIT_MAX;
}

/* A wait that was over before its stack was read leaves its share to a short one that was caught. */
static void stand_in_for_missed(struct wait_piece *pieces)
{
    size_t count = arrlenu(pieces), first = 0;
    while (first < count && !is_short_wait(&pieces[first]))
        first++;
    for (size_t i = 0, caught = first; first < count && i < count; i++) {
        if (is_short_wait(&pieces[i]))
            caught = i;
        if (arrlen(pieces[i].stack.chain) > 0 || pieces[i].wait.length > SHORT_WAIT_MAX)
            continue;
        kept_stack_copy(&pieces[i].stack, &pieces[caught].stack);
        pieces[i].state = pieces[caught].state;
    }
}

static void write_piece(struct ledger_output *output, const struct wait_piece *piece)
{
    struct raw_sample sample = { .span =
                                     span_between(MAX(piece->span.start, output->start),
                                                  MIN(piece->span.start + piece->span.length, output->now)),
                                 .holder = { piece->holder, piece->holder_state, piece->holder_stack.chain,
                                             arrlenu(piece->holder_stack.chain) },
                                 .state = piece->state };
    if (arrlen(piece->stack.chain) > 0)
        sample.wait = piece->wait;
    ledger_output_write(output, piece->time, sample, &piece->stack, NULL);
}

static bool is_long_enough(const struct sleeping_time *sleep)
{
    const struct wait_piece *open = &sleep->open;
    uint64_t written = open->span.start - MIN(open->span.start, sleep->first_seen);
    return open->span.length >=
           MIN(MAX(written, SHORTEST_PIECE), open->state == STATE_IDLE ? LONGEST_IDLE_PIECE : LONGEST_PIECE);
}

void sleeping_time_write(struct sleeping_time *sleep, struct ledger_output *output, bool is_final)
{
    bool ends_piece = is_final || is_long_enough(sleep);
    if (ends_piece)
        end_piece(sleep, seen_length(sleep));
    size_t count = arrlenu(sleep->ended);
    if (!count || (!ends_piece && count < WAITS_IN_A_SHARE &&
                   sleep->ended->stack.time + output->sink->patience / 2 > output->now))
        return;
    stand_in_for_missed(sleep->ended);
    uint64_t slots = sleep->open.slots;
    for (size_t i = 0; i < count; i++)
        slots += sleep->ended[i].slots;
    take_share(sleep, &sleep->open, &slots);
    for (size_t i = 0; i < count; i++) {
        take_share(sleep, &sleep->ended[i], &slots);
        write_piece(output, &sleep->ended[i]);
        free_piece(&sleep->ended[i]);
    }
    arrfree(sleep->ended);
}

void sleeping_time_free(struct sleeping_time *sleep)
{
    free_piece(&sleep->open);
}
