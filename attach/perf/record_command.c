#include "attach/perf/record_command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/perf/program.h"
#include "attach/process/process.h"

/* Walking keeps up with about 10,000 samples a second. */
#define CPUS_AT_FULL_RATE 8

#define BUFFER_PER_CPU_MAX ((uint64_t)32 << 20)
#define BUFFERS_MAX ((uint64_t)256 << 20)
#define PIPE_SIZE (1 << 20)

/* perf starts this once its events are on, and finishes when it ends: when we close its input, or die. */
#define LEASH_SCRIPT "echo >&3; read -r line; exit 0"

static uint64_t cpu_count(void)
{
    return (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

static bool has_option(char *const *options, const char *letter, const char *name)
{
    for (; *options; options++)
        if (strncmp(*options, letter, strlen(letter)) == 0 || strncmp(*options, name, strlen(name)) == 0)
            return true;
    return false;
}

/* perf's default buffer holds eight stack copies. This is the most that we may lock, within reason. */
static uint64_t buffer_pages(void)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), allowed = BUFFERS_MAX / cpu_count();
    struct rlimit limit;
    if (geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < BUFFERS_MAX)
        allowed =
            limit.rlim_cur / cpu_count() + (uint64_t)kernel_setting("perf_event_mlock_kb", 516) * 1024 - page;
    uint64_t size = page;
    while (2 * size <= allowed && size < BUFFER_PER_CPU_MAX)
        size *= 2;
    return size / page;
}

static char **command_for(const struct sampling *sampling, pid_t target, const char *path)
{
    char **words = NULL;
    /* Watching for BPF programs adds a second to every recording. */
    add_words(&words, "perf", "record", "-k", "mono", "--no-bpf-event", "-o",
              sampling->stacks == STACKS_COPY ? "-" : path, NULL);
    arrput(words, must_format("--pid=%d", target));
    if (sampling->event)
        add_words(&words, "-e", sampling->event, NULL);
    if (sampling->frequency || !(has_option(sampling->perf_options, "-c", "--count") ||
                                 has_option(sampling->perf_options, "-F", "--freq")))
        add_words(&words, "-F",
                  sampling->frequency               ? sampling->frequency
                  : cpu_count() > CPUS_AT_FULL_RATE ? "99"
                                                    : "999",
                  NULL);
    if (sampling->stacks == STACKS_FP)
        add_words(&words, "--call-graph=fp", NULL);
    if (sampling->stacks == STACKS_COPY) {
        arrput(words, must_format("--call-graph=dwarf,%u", (unsigned)sampling->stack_size));
        arrput(words, must_format("--mmap-pages=%u", (unsigned)buffer_pages()));
        /* A stack must be walked while the code and the classes in it still exist. */
        add_words(&words, "--no-buffering", NULL);
    }
    if (sampling->user_only)
        add_words(&words, "--user-callchains", NULL);
    add_word_list(&words, sampling->perf_options);
    add_words(&words, "--", "/bin/sh", "-c", LEASH_SCRIPT, NULL);
    return words;
}

int perf_record_start(struct perf_record *perf, const struct sampling *sampling, pid_t target,
                      const char *path, struct error *err)
{
    int ready[2] = { -1, -1 }, leash[2] = { -1, -1 }, stream[2] = { -1, -1 };
    int log = memfd_create("perf", MFD_CLOEXEC);
    pid_t pid;
    if (log < 0 || pipe2(ready, O_CLOEXEC) < 0 || pipe2(leash, O_CLOEXEC) < 0 ||
        (sampling->stacks == STACKS_COPY && pipe2(stream, O_CLOEXEC) < 0)) {
        pid = fail_errno(err, "make pipes for perf");
    } else {
        fcntl(stream[0], F_SETPIPE_SZ, PIPE_SIZE);
        fcntl(stream[0], F_SETFL, O_NONBLOCK);
        char **words = command_for(sampling, target, path);
        pid =
            perf_start(words,
                       &(struct subprocess_setup){
                           { leash[0], stream[1] < 0 ? log : stream[1], log, ready[1] }, .own_group = true },
                       err);
        free_strings(words);
    }
    *perf = (struct perf_record){
        .pid = pid < 0 ? 0 : pid, .ready = ready[0], .stream = stream[0], .leash = leash[1], .log = log
    };
    close_fd(&ready[1]);
    close_fd(&leash[0]);
    close_fd(&stream[1]);
    return pid < 0 ? pid : 0;
}

void perf_record_stop(struct perf_record *perf)
{
    close_fd(&perf->leash);
}

bool perf_record_has_ended(struct perf_record *perf)
{
    if (perf->pid && subprocess_has_ended(perf->pid, &perf->status))
        perf->pid = 0;
    return !perf->pid;
}

int perf_record_explain(const struct perf_record *perf, struct error *err)
{
    return perf_explain_recording(perf->status, perf->log, err);
}

void perf_record_close(struct perf_record *perf)
{
    if (perf->pid) {
        kill(perf->pid, SIGKILL);
        subprocess_wait(perf->pid);
    }
    close_fd(&perf->ready);
    close_fd(&perf->leash);
    close_fd(&perf->log);
}
