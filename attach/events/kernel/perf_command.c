#include "attach/events/kernel/perf_command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/events/kernel/sampling_limits.h"
#include "attach/os/own_limits.h"
#include "attach/perf/event_list.h"
#include "attach/perf/program.h"

#define START_TIMEOUT (120 * SECOND)
#define START_ATTEMPTS_MAX 50
#define SETTLING_TIME (20 * MILLISECOND)
#define PAGE_SIZE_MAX 65536

/* An argument can have 128 KiB. */
#define LISTED_THREADS_MAX 16000

/* perf starts this once its events are on, and finishes when it ends: when we close its input, or die. */
#define LEASH_SCRIPT "echo >&3; read -r line; exit 0"

bool perf_has_option(char *const *options, const char *name, size_t shortest)
{
    for (; *options; options++) {
        size_t size = name[1] == '-' ? strcspn(*options, "=") : strnlen(*options, 2);
        if (size >= shortest && strncmp(*options, name, size) == 0)
            return true;
    }
    return false;
}

static bool has_rate(char *const *options)
{
    return perf_has_option(options, "-c", 2) || perf_has_option(options, "--count", 5) ||
           perf_has_option(options, "-F", 2) || perf_has_option(options, "--freq", 4);
}

/* At least as many as perf will open for each thread and CPU: one more follows threads and mappings. */
static size_t event_count(const struct sampling *sampling)
{
    size_t count = 2;
    for (const char *at = sampling->perf_event; at && (at = strchr(at, ',')); at++)
        count++;
    return count;
}

static void add_to_list(char **list, const char *before, pid_t id)
{
    const char *item = TEXT("%s%d", before, id);
    append_bytes(list, item, strlen(item));
}

static char *finish_list(char *list)
{
    char *option = must_strndup(list ? list : "", arrlenu(list));
    arrfree(list);
    return option;
}

static char *list_processes(const struct process *processes)
{
    char *list = NULL;
    for (size_t i = 0; i < arrlenu(processes); i++)
        add_to_list(&list, i ? "," : "--pid=", processes[i].status.pid);
    return finish_list(list);
}

/* perf gives up if a thread ends as it starts, so after such a failure it is told only of those that last. */
static char *list_threads(const struct process *processes, size_t room, struct source_facts *facts)
{
    struct thread **threads = NULL, again;
    char *list = NULL;
    size_t listed = 0;
    for (size_t i = 0; i < arrlenu(processes); i++)
        arrput(threads, threads_list(&processes[i]));
    clock_sleep(SETTLING_TIME);
    facts->threads_left_out = 0;
    for (size_t i = 0; i < arrlenu(processes); i++) {
        for (size_t j = 0; j < arrlenu(threads[i]); j++) {
            if (listed == room || listed == LISTED_THREADS_MAX)
                facts->threads_left_out++;
            else if (threads_read(&processes[i], threads[i][j].tid, &again))
                add_to_list(&list, listed++ ? "," : "--tid=", threads[i][j].tid);
        }
        arrfree(threads[i]);
    }
    arrfree(threads);
    return list ? finish_list(list) : list_processes(processes);
}

/* Adds the list, and the rates. With a frequency the kernel would guess each period from the events before,
 * which fails on any that come in bursts. So those get one only if the user asks for it. */
static void add_events(char ***words, const struct sampling *sampling)
{
    const char *events = sampling->perf_event ? sampling->perf_event : "cpu-clock";
    bool is_default = !sampling->frequency && !has_rate(sampling->perf_options);
    enum event_mix mix = event_list_mix(events);
    uint64_t frequency = sampling_frequency(sampling);
    arrput(*words, is_default && mix == EVENTS_MIXED ? event_list_with_rates(events, frequency)
                                                     : must_format("%s", events));
    if (is_default && mix == EVENTS_COUNTED)
        add_words(words, "--count=1", "--period", NULL);
    else if (sampling->frequency || (is_default && mix == EVENTS_TIMED))
        arrput(*words, must_format("--freq=%" PRIu64, frequency));
}

static char **command_for(const struct sampling *sampling, const struct source_facts *facts, char *target,
                          uint64_t ring_size)
{
    char **words = NULL;
    /* Watching for BPF programs adds a second to every recording. A stack must be walked while the code and
     * the classes in it still exist, so perf may hold none back. */
    add_words(&words, "perf", "record", "-k", "mono", "--no-bpf-event", "--no-buildid", "--no-buffering",
              "-o", "/proc/self/fd/4", "-e", NULL);
    add_events(&words, sampling);
    arrput(words, target);
    arrput(words, must_format("--mmap-pages=%" PRIu64, ring_size / (uint64_t)sysconf(_SC_PAGESIZE)));
    if (sampling->stacks == STACKS_FP)
        add_words(&words, "--call-graph=fp", NULL);
    if (sampling->stacks == STACKS_COPY)
        arrput(words, must_format("--call-graph=dwarf,%" PRIu64, sampling->stack_size));
    if (facts->without_kernel && sampling->stacks != STACKS_NONE)
        add_words(&words, "--user-callchains", NULL);
    add_word_list(&words, sampling->perf_options);
    add_words(&words, "--", "/bin/sh", "-c", LEASH_SCRIPT, NULL);
    return words;
}

static int await_sampling(struct perf_command *perf, int ready, const struct source_setup *setup,
                          struct error *err)
{
    uint64_t deadline = clock_now() + START_TIMEOUT;
    int rc;
    while ((rc = wait_readable(ready, clock_now() + SETTLING_TIME)) == -ETIMEDOUT && clock_now() < deadline)
        if (setup->meanwhile)
            setup->meanwhile(setup->sink);
    char byte;
    if (rc == -EINTR)
        return fail(err, rc, "interrupted before perf had started", NULL);
    if (rc < 0)
        return fail(err, rc, "perf record did not start within two minutes", "try it by hand");
    if (read(ready, &byte, 1) == 1)
        return 0;
    perf->status = subprocess_wait_until(perf->pid, deadline);
    perf->pid = 0;
    return perf_explain_start(perf->status, perf->log, err);
}

static int run(struct perf_command *perf, char **words, const struct source_setup *setup, struct error *err)
{
    int ready[2] = { -1, -1 }, leash[2] = { -1, -1 }, rc;
    perf->log = memfd_create("perf's complaints", MFD_CLOEXEC);
    perf->output = memfd_create("perf's records", MFD_CLOEXEC);
    if (perf->log < 0 || perf->output < 0 || pipe2(ready, O_CLOEXEC) < 0 || pipe2(leash, O_CLOEXEC) < 0)
        rc = fail_errno(err, "make files and pipes for perf");
    else
        rc =
            perf_start(words,
                       &(struct subprocess_setup){ { leash[0], perf->log, perf->log, ready[1], perf->output },
                                                   .own_group = true,
                                                   .file_size_limit = BACKLOG_MAX },
                       err);
    perf->pid = rc < 0 ? 0 : rc;
    perf->leash = leash[1];
    close_fd(&leash[0]);
    close_fd(&ready[1]);
    if (rc > 0)
        rc = await_sampling(perf, ready[0], setup, err);
    close_fd(&ready[0]);
    return rc;
}

/* What each of count rings may have, if all are to be locked. Each takes a page more than its size. */
static uint64_t room_for_each(uint64_t count, uint64_t wanted, uint64_t cpus)
{
    struct rings rings;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), for_each_cpu = (wanted + page) * count / cpus + 1;
    uint64_t room = rings_open(&rings, page, 2 * for_each_cpu) == 0 ? rings.size * cpus / count : 0;
    rings_close(&rings);
    return room < 2 * page ? 0 : ring_size_within(room - page);
}

/* Rings of our own, for a moment, tell how large perf's can be. */
static int choose_ring_size(size_t threads, const struct sampling *sampling, struct source_facts *facts,
                            uint64_t *size, struct error *err)
{
    struct rings rings = { 0 };
    uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t count = threads && perf_has_option(sampling->perf_options, "--per-thread", 6) ? threads : cpus;
    int rc = sampling_limits_open_rings(&rings, sampling, RING_MEMORY_MAX / 2 / count, facts, err);
    *size = rings.size;
    rings_close(&rings);
    uint64_t room = rc == 0 && count > cpus ? room_for_each(count, *size, cpus) : *size;
    if (room < *size) {
        *size = room;
        facts->has_small_rings = true;
    }
    if (rc == 0 && *size <= (sampling->stacks == STACKS_COPY ? sampling->stack_size + 8 : 0))
        return fail(err, -ENOBUFS, "too little memory may be locked for a buffer for each thread",
                    "leave out --per-thread, " LOCKING_REMEDY);
    return rc;
}

static void end_perf(struct perf_command *perf)
{
    if (perf->pid) {
        kill(perf->pid, SIGKILL);
        subprocess_wait(perf->pid);
    }
    perf->pid = 0;
    close_fd(&perf->output);
    close_fd(&perf->leash);
    close_fd(&perf->log);
}

int perf_command_start(struct perf_command *perf, const struct source_setup *setup,
                       struct source_facts *facts, struct error *err)
{
    *perf = (struct perf_command){ .output = -1, .leash = -1, .log = -1 };
    uint64_t ring_size = 0;
    size_t threads = 0;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < setup->count; i++) {
        struct process *process = arraddnptr(perf->targets, 1);
        if ((rc = process_open(process, setup->pids[i], err)) == 0)
            rc = sampling_limits_check(process, &facts->without_kernel, err);
        threads += process->status.threads;
    }
    if (rc == 0)
        rc = choose_ring_size(threads, setup->sampling, facts, &ring_size, err);
    size_t room =
        sampling_limits_max_threads(event_count(setup->sampling) * (size_t)sysconf(_SC_NPROCESSORS_ONLN));
    for (int attempt = 0; attempt == 0 ? rc == 0 : rc == -EAGAIN && attempt < START_ATTEMPTS_MAX; attempt++) {
        end_perf(perf);
        char *target = attempt == 0 && threads <= room ? list_processes(perf->targets)
                                                       : list_threads(perf->targets, room, facts);
        char **words = command_for(setup->sampling, facts, target, ring_size);
        rc = run(perf, words, setup, err);
        free_strings(words);
    }
    return rc;
}

void perf_command_release(const struct perf_command *perf, uint64_t start, uint64_t position)
{
    start = (start / PAGE_SIZE_MAX + 1) * PAGE_SIZE_MAX;
    position = position / PAGE_SIZE_MAX * PAGE_SIZE_MAX;
    if (position > start)
        fallocate(perf->output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                  (off_t)(position - start));
    struct rlimit limit;
    if (!perf->pid || prlimit(perf->pid, RLIMIT_FSIZE, NULL, &limit) < 0)
        return;
    limit.rlim_cur = position + BACKLOG_MAX < limit.rlim_max ? position + BACKLOG_MAX : limit.rlim_max;
    prlimit(perf->pid, RLIMIT_FSIZE, &limit, NULL);
}

void perf_command_stop(struct perf_command *perf)
{
    close_fd(&perf->leash);
}

bool perf_command_has_ended(struct perf_command *perf)
{
    if (perf->pid && subprocess_has_ended(perf->pid, &perf->status))
        perf->pid = 0;
    return !perf->pid;
}

void perf_command_close(struct perf_command *perf)
{
    end_perf(perf);
    for (size_t i = 0; i < arrlenu(perf->targets); i++)
        process_close(&perf->targets[i]);
    arrfree(perf->targets);
}
