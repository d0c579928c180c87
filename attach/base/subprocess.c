#include "attach/base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"

#define NOT_RUNNABLE 127

void add_words(char ***words, ...)
{
    va_list arguments;
    va_start(arguments, words);
    for (const char *word; (word = va_arg(arguments, const char *));)
        arrput(*words, must_format("%s", word));
    va_end(arguments);
}

void add_word_list(char ***words, char *const *list)
{
    for (; *list; list++)
        add_words(words, *list, NULL);
}

static void set_up_child(const struct subprocess_setup *setup)
{
    if (setup->dies_with_us)
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    struct rlimit limit;
    if (setup->file_size_limit && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
        setup->file_size_limit < limit.rlim_cur) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ setup->file_size_limit, limit.rlim_max });
        signal(SIGXFSZ, SIG_IGN);
    }
    if (setup->own_group || setup->on_terminal)
        setsid();
    if (setup->on_terminal)
        ioctl(setup->fds[0], TIOCSCTTY, 0);
    /* Out of the way first, since a source may have the number of another's destination. */
    int sources[COUNT_OF(setup->fds)];
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        int fd = setup->fds[i] == TO_NULL ? open("/dev/null", O_RDWR | O_CLOEXEC) : setup->fds[i];
        sources[i] = fd ? fcntl(fd, F_DUPFD_CLOEXEC, COUNT_OF(sources)) : -1;
    }
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i] >= 0)
            dup2(sources[i], (int)i);
}

static void run_child(char **vector, const struct subprocess_setup *setup, int report)
{
    char go;
    if (setup->gate) {
        release_interrupts();
        /* We hold the gate's other end too, so it would never close by itself. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (read(setup->gate, &go, 1) != 1)
            _exit(NOT_RUNNABLE);
        prctl(PR_SET_PDEATHSIG, 0);
    }
    report = fcntl(report, F_DUPFD_CLOEXEC, COUNT_OF(setup->fds));
    set_up_child(setup);
    if (setup->prepare)
        setup->prepare();
    execvp(vector[0], vector);
    int code = errno;
    if (setup->gate)
        dprintf(STDERR_FILENO, "perf-java: cannot run %s: %s\n", vector[0], strerror(code));
    else
        (void)!write(report, &code, sizeof(code));
    _exit(NOT_RUNNABLE);
}

pid_t subprocess_start(char **words, const struct subprocess_setup *setup, struct error *err)
{
    int report[2], code = 0;
    if (pipe2(report, O_CLOEXEC) < 0)
        return fail_errno(err, "make a pipe");
    char **vector =
        memcpy(must_calloc(arrlenu(words) + 1, sizeof(*words)), words, arrlenu(words) * sizeof(*words));
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        run_child(vector, setup, report[1]);
    if (pid < 0)
        code = errno;
    close(report[1]);
    if (pid > 0 && !setup->gate && read(report[0], &code, sizeof(code)) > 0)
        subprocess_wait(pid);
    close(report[0]);
    free(vector);
    if (code == 0)
        return pid;
    return fail(err, -code, TEXT("cannot run %s: %s", words[0], strerror(code)), NULL);
}

static int shell_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int subprocess_wait(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return shell_status(status);
}

bool subprocess_has_ended(pid_t pid, int *status)
{
    int raw = 0;
    if (waitpid(pid, &raw, WNOHANG) == 0)
        return false;
    *status = shell_status(raw);
    return true;
}

int subprocess_wait_until(pid_t pid, uint64_t deadline)
{
    int status;
    for (uint64_t pause = 0; !subprocess_has_ended(pid, &status);) {
        if (back_off(&pause, -1, deadline) < 0) {
            kill(pid, SIGKILL);
            return subprocess_wait(pid);
        }
    }
    return status;
}
