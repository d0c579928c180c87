/* Waits that end at a deadline (a clock_now time) or when the user interrupts. */
#pragma once

#include <poll.h>
#include <signal.h>

#include "agent/shared/clock.h"

#define NO_DEADLINE UINT64_MAX

/* The last of SIGINT, SIGTERM and SIGHUP to arrive since catch_interrupts, or 0. */
extern volatile sig_atomic_t interrupt_signal, interrupt_from_terminal;
void catch_interrupts(void);
void release_interrupts(void);

/* Returns the number of ready descriptors, -ETIMEDOUT or -EINTR. */
int wait_for(struct pollfd *fds, nfds_t count, uint64_t deadline);
int wait_readable(int fd, uint64_t deadline);

/* For what gives no event: waits for *pause, or until fd (unless -1) is readable, and makes the next pause
 * longer. Start *pause at 0. Returns 0, -ETIMEDOUT or -EINTR. */
int back_off(uint64_t *pause, int fd, uint64_t deadline);

/* Takes an exclusive flock on fd. Returns 0, -ETIMEDOUT, -EINTR, or the failure of a file system that has no
 * such locks. */
int wait_for_lock(int fd, uint64_t deadline);
