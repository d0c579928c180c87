#include "agent/native_memory/forks.h"

#include <dlfcn.h>

#include "agent/native_memory/hooks.h"
#include "agent/shared/clock.h"

#define PATIENCE SECOND
#define PAUSE (MILLISECOND / 10)

typedef void fork_handler(void);

/* Each side sets its own variable first, and then reads the other's. So at least one of them sees the other.
 */
static atomic_bool is_held_back;
static atomic_uint forks_in_progress;

/* A fork that waits does not count, so that many of them cannot starve the sender. */
static void before_fork(void)
{
    uint64_t deadline = clock_now() + PATIENCE;
    for (forks_in_progress++; is_held_back && clock_now() < deadline; forks_in_progress++) {
        forks_in_progress--;
        clock_sleep(PAUSE);
    }
}

static void in_parent(void)
{
    forks_in_progress--;
}

static void in_child(void)
{
    is_held_back = false;
    forks_in_progress = 0;
    hooks_set_interval(0);
}

/* The agent must load under both glibc and musl. In glibc, pthread_atfork is a static wrapper around a
 * function that musl lacks, so neither name can be imported. */
static int register_handlers(void)
{
    int (*of_glibc)(fork_handler *, fork_handler *, fork_handler *, void *owner);
    *(void **)&of_glibc = dlsym(RTLD_DEFAULT, "__register_atfork");
    if (of_glibc)
        return -of_glibc(before_fork, in_parent, in_child, NULL);
    int (*of_musl)(fork_handler *, fork_handler *, fork_handler *);
    *(void **)&of_musl = dlsym(RTLD_DEFAULT, "pthread_atfork");
    return of_musl ? -of_musl(before_fork, in_parent, in_child) : 0;
}

int forks_watch(void)
{
    static bool is_watching;
    int rc = is_watching ? 0 : register_handlers();
    is_watching = rc == 0;
    return rc;
}

void forks_hold_back(void)
{
    is_held_back = true;
    for (uint64_t deadline = clock_now() + PATIENCE; forks_in_progress > 0 && clock_now() < deadline;)
        clock_sleep(PAUSE);
}

void forks_let_go(void)
{
    is_held_back = false;
}
