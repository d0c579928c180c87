#include "attach/base/waiting.h"

#include <errno.h>
#include <sys/file.h>

/* Bounds the delay if a signal slips in between the check and the poll. */
#define LONGEST_POLL (200 * MILLISECOND)
#define FIRST_PAUSE (MILLISECOND / 4)
#define LONGEST_PAUSE (20 * MILLISECOND)

volatile sig_atomic_t interrupt_signal, interrupt_from_terminal;

static void note_interrupt(int number, siginfo_t *origin, void *context)
{
    (void)context;
    interrupt_signal = number;
    interrupt_from_terminal = origin->si_code == SI_KERNEL;
}

void catch_interrupts(void)
{
    struct sigaction action = { .sa_sigaction = note_interrupt, .sa_flags = SA_RESTART | SA_SIGINFO }, before;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
}

void release_interrupts(void)
{
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (signal(SIGHUP, SIG_DFL) == SIG_IGN)
        signal(SIGHUP, SIG_IGN);
}

int wait_for(struct pollfd *fds, nfds_t count, uint64_t deadline)
{
    while (!interrupt_signal) {
        uint64_t now = clock_now();
        if (now >= deadline)
            return -ETIMEDOUT;
        struct timespec patience =
            clock_timespec(deadline - now < LONGEST_POLL ? deadline - now : LONGEST_POLL);
        int ready = ppoll(fds, count, &patience, NULL);
        if (ready > 0)
            return ready;
        if (ready < 0 && errno != EINTR)
            return -errno;
    }
    return -EINTR;
}

int wait_readable(int fd, uint64_t deadline)
{
    return wait_for(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, deadline);
}

int back_off(uint64_t *pause, int fd, uint64_t deadline)
{
    *pause = *pause == 0 ? FIRST_PAUSE : *pause < LONGEST_PAUSE ? *pause * 3 / 2 : *pause;
    uint64_t until = clock_now() + *pause;
    int rc = wait_readable(fd, until < deadline ? until : deadline);
    return rc > 0 || (rc == -ETIMEDOUT && until < deadline) ? 0 : rc;
}

int wait_for_lock(int fd, uint64_t deadline)
{
    int rc = 0;
    for (uint64_t pause = 0; rc == 0 && flock(fd, LOCK_EX | LOCK_NB) < 0;)
        rc = errno == EWOULDBLOCK ? back_off(&pause, -1, deadline) : -errno;
    return rc;
}
