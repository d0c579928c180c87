#include "agent/runtime.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/shared/clock.h"

/* musl's default of 128 KiB is tight, and glibc's 8 MiB is far more than needed. */
#define THREAD_STACK_SIZE ((size_t)512 * 1024)

int runtime_start_thread(void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    int rc = pthread_attr_init(&attributes);
    if (rc != 0)
        return -rc;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    rc = pthread_create(&thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -rc;
}

void runtime_name_thread(const char *name)
{
    prctl(PR_SET_NAME, name, 0, 0, 0);
}

void runtime_warn(const char *message)
{
    dprintf(STDERR_FILENO, "libperfmap: %s\n", message);
}

bool runtime_lock_within(pthread_mutex_t *lock, uint64_t patience)
{
    struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + patience);
    return pthread_mutex_timedlock(lock, &deadline) == 0;
}
