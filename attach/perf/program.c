#include "attach/perf/program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/process/process.h"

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

static bool gives_no_reason(const char *complaints)
{
    static const char harmless[] = " WARNING: Ignored open failure for pid ";
    while (strncmp(complaints, harmless, strlen(harmless)) == 0)
        complaints += strlen(harmless) + strspn(complaints + strlen(harmless), "0123456789");
    return !*complaints;
}

int perf_explain_recording(int status, int log, struct error *err)
{
    struct complaints complaints = read_complaints(log);
    /* perf 6.1 gives up without a word if a thread ends while it lists the threads. */
    if (status == 255 && gives_no_reason(complaints.line))
        return fail(err, -EAGAIN, "perf record failed to start, as it does when threads end at that moment",
                    "try again");
    if (strstr(complaints.line, "paranoid") || strcasestr(complaints.line, "permission"))
        return fail(
            err, -EACCES,
            TEXT("perf may not record here (kernel.perf_event_paranoid is %ld)",
                 kernel_setting("perf_event_paranoid", 2)),
            "run as root, or `sudo sysctl kernel.perf_event_paranoid=1`; in a container, add CAP_PERFMON");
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
        rc = pass_on(words[1], rc, read_complaints(log).line, err);
    close_fd(&log);
    return rc;
}

char *perf_version(void)
{
    char **words = NULL, *output;
    struct error ignored;
    add_words(&words, "perf", "--version", NULL);
    char *version = perf_capture(words, &output, &ignored) == 0 && output
                        ? must_strndup(output, strcspn(output, "\n"))
                        : NULL;
    free(output);
    free_strings(words);
    return version;
}
