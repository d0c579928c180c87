/* Protects a child of fork, which has none of its parent's other threads. If the sender held the loader's
 * lock at that moment, glibc leaves it locked in the child, whose first dlopen or C++ exception then hangs.
 * And nobody would send the child's samples or limit their cost.
 *
 * vfork and posix_spawn need none of this: their child shares the parent's memory, and so sees the unlock. */
#pragma once

/* From now on, a child of fork takes no samples, and fork obeys the calls below. May be repeated. Returns 0
 * or -ENOMEM. */
int forks_watch(void);

/* Between these two, no fork is in progress. If either side has waited for a second, it goes on regardless.
 * For one thread at a time. */
void forks_hold_back(void);
void forks_let_go(void);
