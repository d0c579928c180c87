#include "attach/events/pauses/breakpoint_trial.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/events/pauses/breakpoints.h"

#define ROUNDS 4

static volatile uint32_t narrow, narrow_with_registers;
static volatile uint64_t wide;

static void write_each(void)
{
    narrow = 1;
    narrow_with_registers = 1;
    wide = 1;
}

/* Through this pointer, the compiler cannot inline the call. */
static void (*volatile const function)(void) = write_each;

void breakpoint_trial_hit_each(void)
{
    function();
}

/* The sleep makes the kernel unload the debug registers and load them again, as it does for the VM thread
 * around each safepoint. In a virtual machine that is much of the cost. */
static struct trial_verdict try_breakpoints(void (*hit_each)(void))
{
    const struct breakpoint wanted[BREAKPOINTS_MAX] = {
        { 0, (uintptr_t)&narrow, sizeof(narrow) },
        { 0, (uintptr_t)function, 0, 1U << HIT_DI | 1U << HIT_SI },
        { 0, (uintptr_t)&wide, sizeof(wide) },
        { 0, (uintptr_t)&narrow_with_registers, sizeof(narrow), (1U << HIT_REGISTER_COUNT) - 1 },
    };
    struct breakpoints set = { .only_counts = true };
    struct trial_verdict verdict = { breakpoints_open(&set, 0, wanted, BREAKPOINTS_MAX), UINT64_MAX };
    for (uint64_t round = 1; verdict.code == 0 && round <= ROUNDS; round++) {
        uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
        clock_sleep(MICROSECOND);
        hit_each();
        uint64_t cost = (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / BREAKPOINTS_MAX;
        verdict.hit_cost = MIN(verdict.hit_cost, cost);
        for (size_t i = 0; i < BREAKPOINTS_MAX; i++)
            if (breakpoints_count(&set, i) != round)
                verdict.code = -EPROTO;
    }
    breakpoints_close(&set);
    return verdict;
}

/* It ends without an answer, and without a core dump. */
static void end_child(int number)
{
    _exit(number);
}

static void run_child(void (*hit_each)(void), int answer)
{
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTRAP);
    signal(SIGTRAP, end_child);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct trial_verdict verdict = try_breakpoints(hit_each);
    _exit(write(answer, &verdict, sizeof(verdict)) < 0);
}

void breakpoint_trial_start(struct breakpoint_trial *trial, void (*hit_each)(void), uint64_t deadline)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
        *trial = (struct breakpoint_trial){ { -errno } };
        return;
    }
    /* Unlike one from fork, this child sends no SIGCHLD, and a wait for any child does not reap it. */
    pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0)
        run_child(hit_each, ends[1]);
    *trial = (struct breakpoint_trial){ { child < 0 ? -errno : -EINPROGRESS }, child, ends[0], deadline };
    close(ends[1]);
    if (child < 0)
        close(ends[0]);
}

void breakpoint_trial_poll(struct breakpoint_trial *trial, uint64_t now)
{
    if (trial->child <= 0)
        return;
    if (trial->verdict.code == -EINPROGRESS) {
        struct trial_verdict verdict = { -EPROTO };
        ssize_t size = read(trial->answer, &verdict, sizeof(verdict));
        if (size < 0 && now < trial->deadline)
            return;
        trial->verdict = size < 0 ? (struct trial_verdict){ -ETIMEDOUT } : verdict;
        kill(trial->child, SIGKILL);
    }
    if (waitpid(trial->child, NULL, WNOHANG | __WALL) != 0) {
        close(trial->answer);
        trial->child = 0;
    }
}

void breakpoint_trial_end(struct breakpoint_trial *trial)
{
    if (trial->child <= 0)
        return;
    kill(trial->child, SIGKILL);
    while (waitpid(trial->child, NULL, __WALL) < 0 && errno == EINTR)
        continue;
    close(trial->answer);
    trial->child = 0;
}
