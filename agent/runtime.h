/* Threads, locks and warnings that are safe to use inside the JVM's process. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a detached thread that takes none of the process's signals. */
int runtime_start_thread(void *(*run)(void *), void *argument);

/* Shows in `top -H` and in profiles. At most 15 bytes. */
void runtime_name_thread(const char *name);

/* One line on the JVM's stderr, for failures that no command is waiting to hear of. */
void runtime_warn(const char *message);

/* Returns false if the lock is still taken after patience nanoseconds. */
bool runtime_lock_within(pthread_mutex_t *lock, uint64_t patience);
