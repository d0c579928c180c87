#include "attach/perf/program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/process.h"

struct complaints {
    char line[1024]; /* each word follows a space */
};

static struct complaints read_complaints(int log)
{
    struct complaints complaints = { "" };
    char text[sizeof(complaints.line)] = "", *rest, *end = complaints.line;
    (void)!pread(log, text, sizeof(text) - 2, 0);
    for (char *word = strtok_r(text, " \t\n", &rest); word && strcmp(word, "Usage:") != 0;
         word = strtok_r(NULL, " \t\n", &rest))
        end = stpcpy(stpcpy(end, " "), word);
    return complaints;
}

static int pass_on(const char *command, int status, const char *complaints, struct error *err)
{
    return fail(err, -EIO, TEXT("perf %s failed with status %d:%s", command, status, complaints), NULL);
}

static const char *after_warnings(const char *complaints)
{
    static const char harmless[] = " WARNING: Ignored open failure for pid ";
    while (strncmp(complaints, harmless, strlen(harmless)) == 0)
        complaints += strlen(harmless) + strspn(complaints + strlen(harmless), "0123456789");
    return complaints;
}

int perf_explain_start(int status, int log, struct error *err)
{
    struct complaints complaints = read_complaints(log);
    const char *reason = after_warnings(complaints.line);
    char *version;
    /* perf 6.1 gives up without a word if a thread ends while it lists the threads. */
    if (status == 255 &&
        (!*reason || strstr(reason, "No such process") || strstr(reason, "Couldn't create thread/CPU maps")))
        return fail(err, -EAGAIN, "perf record failed to start, as it does when threads end at that moment",
                    "try again");
    if (strstr(reason, "error mapping pages"))
        return fail(err, -ENOBUFS, "too little memory may be locked for perf's buffers",
                    "leave out perf's -m and --per-thread, raise `ulimit -l`, or run as root (in a "
                    "container, with CAP_IPC_LOCK)");
    if (strstr(reason, "Unable to find debugfs/tracefs"))
        return fail(
            err, -ENOENT, "this event needs tracefs, which is not mounted",
            "run `sudo mount -t tracefs tracefs /sys/kernel/tracing`, or give the container the host's");
    if (strstr(reason, "paranoid") || strcasestr(reason, "permission"))
        return fail(err, -EACCES,
                    TEXT("perf may not record this event here (kernel.perf_event_paranoid is %ld)",
                         kernel_setting("perf_event_paranoid", 2)),
                    "run as root (in a container, with CAP_PERFMON and a mounted /sys/kernel/tracing)");
    int rc = perf_check(&version, err);
    free(version);
    return rc < 0 ? rc : pass_on("record", status, reason, err);
}

int perf_explain_end(int status, int log, struct error *err)
{
    struct complaints complaints = read_complaints(log);
    if (strstr(complaints.line, "File too large"))
        return fail(err, -EFBIG, "perf record gave up, as its samples were not read for too long",
                    "keep perf-java running, or lower the rate");
    if (status > 128)
        return fail(err, -EINTR, TEXT("perf record was ended by signal %d", status - 128), NULL);
    return pass_on("record", status, complaints.line, err);
}

pid_t perf_start(char **words, const struct subprocess_setup *setup, struct error *err)
{
    pid_t pid = subprocess_start(words, setup, err);
    return pid == -ENOENT ? fail(err, pid, err->cause, PERF_INSTALL_REMEDY) : pid;
}

int perf_capture(char **words, char **output, struct error *err)
{
    *output = NULL;
    int out[2];
    if (pipe2(out, O_CLOEXEC) < 0)
        return fail_errno(err, "make a pipe");
    int log = memfd_create("stderr", MFD_CLOEXEC);
    struct subprocess_setup setup = { .fds = { TO_NULL, out[1], log },
                                      .own_group = true,
                                      .dies_with_us = true };
    pid_t pid = perf_start(words, &setup, err);
    close(out[1]);
    files_read(out[0], SIZE_MAX, output, NULL);
    int rc = pid < 0 ? pid : subprocess_wait(pid);
    if (rc > 0)
        rc = pass_on(words[strcmp(words[1], PERF_CACHE_OPTION) == 0 ? 3 : 1], rc, read_complaints(log).line,
                     err);
    close_fd(&log);
    return rc;
}

static int ask(const char *command, const char *option, char **output, struct error *err)
{
    char **words = NULL;
    add_words(&words, "perf", command, option, NULL);
    int rc = perf_capture(words, output, err);
    free_strings(words);
    return rc;
}

/* By the newest option that we use, since vendors add much to a perf and keep its version number. */
int perf_check(char **version, struct error *err)
{
    char *options = NULL;
    if (ask("--version", NULL, version, err) < 0 || !*version)
        return fail(err, -ENOENT, "perf is not installed, or not for this kernel", PERF_INSTALL_REMEDY);
    (*version)[strcspn(*version, "\n")] = '\0';
    ask("record", "--list-opts", &options, err); /* exits with 129, as for any usage message */
    bool is_recent = options && strstr(options, "--user-callchains");
    free(options);
    return is_recent ? 0
                     : fail(err, -ENOTSUP, TEXT("%s is too old", *version),
                            "install perf 5.3 or later; it need not match the kernel");
}
