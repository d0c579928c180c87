/* Child processes that touch a target's files in our place. Any call on a file can hang with its mount, even
 * close. A thread would not do: one that FUSE keeps waiting cannot be killed, and then its process cannot
 * end. A helper that hangs holds none of our descriptors, and is simply left behind. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "agent/shared/clock.h"

/* The patience for when no samples are waiting. */
#define HELPER_PATIENCE SECOND

/* How long a helper may sleep before we go on without it, in nanoseconds. Time in which it runs, or waits for
 * a CPU, does not count. With 0, as at first, no helpers are used. Returns the value before. */
uint64_t helpers_set_patience(uint64_t patience);
bool helpers_are_used(void);

/* Collects those that have ended. */
void helpers_reap(void);

/* Kills all, and waits for each that has not hung. */
void helpers_end(uint64_t patience);

struct helper {
    pid_t pid;
    int channel;    /* a socket of messages, which hangs up when the helper has ended; the caller closes it */
    uint64_t slept; /* while we waited for it */
};

/* The descriptors that a helper needs. Zeros and negative numbers are skipped. */
struct kept_fds {
    int fds[3];
};

/* job gets the other end of the channel. Returns a negative errno on failure. */
int helper_start(struct helper *helper, void (*job)(void *context, int channel), void *context,
                 struct kept_fds kept);

/* Waits for a message or for the helper's end; false if the patience has run out. While any helper is
 * overdue, the others get far less, so that many files on one dead mount do not add up. A patience other than
 * 0 takes the place of both, and ends at an interrupt that comes meanwhile. */
bool helper_wait(struct helper *helper, uint64_t patience);

/* Waits only for its end, and only until it has slept this long in all. Any thread may call this one. */
bool helper_wait_for_end(struct helper *helper, uint64_t patience);

/* For one whose work is no longer wanted. Not every mount lets it die. */
void helper_kill(const struct helper *helper);
