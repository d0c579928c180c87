/* The manners of a library that lives in someone else's process. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a detached thread that takes none of the process's signals. */
int guest_start_thread(void *(*run)(void *), void *argument);

/* Shows in `top -H` and in profiles. At most 15 bytes. */
void guest_name_thread(const char *name);

/* One line on the JVM's stderr, for failures that no command is waiting to hear of. */
void guest_complain(const char *message);

/* Returns false if the lock is still taken after patience nanoseconds. */
bool guest_lock_within(pthread_mutex_t *lock, uint64_t patience);
