/* The life of a thread of ours that serves one recording at a time: it answers the request, and sends records
 * until the reader has had enough or a request orders the end. All zeros is a sender that is not running. */
#pragma once

#include <stdatomic.h>

#include "agent/shared/wire.h"

enum sender_phase { PHASE_CLOSED, PHASE_STARTING, PHASE_FLOWING, PHASE_ENDING };

struct sender_thread {
    _Atomic enum sender_phase phase;
    _Atomic enum wire_end ordered_end; /* END_FINISHED until there is an order */
    int reader;                        /* belongs to the thread until the phase is PHASE_CLOSED */
};

/* Requests call these, one at a time. */

/* Returns -EBUSY if it serves a recording, and -EAGAIN if that is about to begin or end. */
int sender_check_idle(const struct sender_thread *sender);

/* Only if it is idle. Keeps a duplicate of fd. */
int sender_start(struct sender_thread *sender, int fd, void *(*run)(void *));

/* These wait up to patience nanoseconds: for the answer, and for the last records. */
void sender_await_answer(const struct sender_thread *sender, uint64_t patience);
void sender_order_end(struct sender_thread *sender, enum wire_end reason, uint64_t patience);

/* The thread itself calls the rest. */

/* The caller has set the status's error and its message. */
int sender_answer(struct sender_thread *sender, struct wire_status *status);

/* Waits for one round. Returns false, perhaps sooner, if the recording is over. */
bool sender_await_round(struct sender_thread *sender);

void sender_close(struct sender_thread *sender);
