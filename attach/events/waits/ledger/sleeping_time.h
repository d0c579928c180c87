/* The part of a thread's ledger for its sleep. A wait that two looks have both seen gets the time between
 * them. All other sleep is shared by the waits that looks have seen, as their slots share the time. */
#pragma once

#include "agent/shared/clock.h"
#include "attach/events/waits/ledger/ledger_output.h"

/* A shorter wait can end while it is looked at. */
#define SHORT_WAIT_MAX MILLISECOND

/* A wait as one look saw it. */
struct seen_wait {
    const struct kept_stack *stack;
    enum sample_state state;
    bool is_unsure; /* a later look at the same wait may know better */
    struct lock_holder holder;
};

/* A wait, or a piece of one, that has not been written. */
struct wait_piece {
    struct kept_stack stack, holder_stack;
    enum sample_state state, holder_state;
    pid_t holder;
    bool is_unsure, is_waking;
    uint64_t time;  /* that is its own */
    uint64_t slots; /* the time that its looks stand for besides */
    struct time_span span, wait;
};

/* What the gap before a wait's first look, or after its last, tells of the wait's part in it. */
struct unseen_part {
    uint64_t likely; /* if the wait is like the others in that gap; 0 if nothing tells */
    uint64_t room;   /* the sleep that it can have been part of */
};

/* All zero is an empty one. */
struct sleeping_time {
    uint64_t unshared;
    struct wait_piece *ended; /* an stb array: those that will share it */

    struct wait_piece open; /* of the last wait that was seen; its stack has no time if that is forgotten */
    uint64_t first_seen, last_seen;
    struct unseen_part unseen_start;
};

/* Ends the open wait. Its last look stands for slot. */
void sleeping_time_end_wait(struct sleeping_time *sleep, struct time_span slot,
                            struct unseen_part unseen_end);

/* Opens a wait that has been seen now. This look stands for slot. */
void sleeping_time_begin_wait(struct sleeping_time *sleep, const struct ledger_output *output,
                              const struct seen_wait *seen, struct time_span slot,
                              struct unseen_part unseen_start);

bool sleeping_time_is_in(const struct sleeping_time *sleep, const struct seen_wait *seen);

/* The open wait has lasted for this time, until now. If it looks different, as when the lock has changed
 * hands, that counts from turn on. */
void sleeping_time_continue_wait(struct sleeping_time *sleep, struct ledger_output *output,
                                 const struct seen_wait *seen, uint64_t time, uint64_t turn);

/* Takes up to this much time off the end of the open wait, as far as it is not written. Returns that. */
uint64_t sleeping_time_take_back(struct sleeping_time *sleep, uint64_t time);

/* For a look that has found the thread woken, but still in its wait. */
void sleeping_time_add_waking(struct sleeping_time *sleep, const struct seen_wait *seen,
                              struct time_span slot);

/* Counts the wakings since the last call as waits of this length, or with 0, drops them. False if none
 * counts. */
bool sleeping_time_judge_wakings(struct sleeping_time *sleep, uint64_t length);

/* Writes the waits once enough have been seen, or with is_final, now. The wakings must have been judged. */
void sleeping_time_write(struct sleeping_time *sleep, struct ledger_output *output, bool is_final);

/* Only after the final write. */
void sleeping_time_free(struct sleeping_time *sleep);
