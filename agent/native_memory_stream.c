#include "agent/native_memory_stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/native_memory/hooks.h"
#include "agent/native_memory/pace.h"
#include "agent/native_memory/patching.h"
#include "agent/native_memory/sampled_blocks.h"
#include "agent/runtime.h"
#include "agent/sender_thread.h"
#include "agent/shared/clock.h"

#define THREAD_NAME "perfmap malloc"

/* A thread can look up or load a function's address just before the patching, and store it just after. So the
 * patching is repeated this many times, and later only for new libraries. */
#define EARLY_REPEATS 2

/* Between two patchings lies at least this time, and this many times the CPU time of one. */
#define PATCHING_INTERVAL (100 * MILLISECOND)
#define PATCHING_REST_FACTOR 200

#define REMOVAL_ATTEMPTS 5
#define REMOVAL_PAUSE (100 * MILLISECOND)

/* For threads that were preempted inside a hook when the recording ended. */
#define REST_PATIENCE (500 * MILLISECOND)

/* At the JVM's exit, the reader gets this long to walk the last stacks while the code is still there. */
#define HANG_UP_PATIENCE_MS 300
#define EXIT_PATIENCE (500 * MILLISECOND)

static struct sender_thread sender;
static _Atomic pid_t sender_pid;
static uint64_t asked_interval;

static int answer(int rc)
{
    struct wire_status status = { .error = -rc };
    if (rc == -EBUSY)
        wire_status_explain(&status,
                            "another version of the agent, or another tool, has redirected its malloc",
                            "end that recording first");
    else if (rc == -ENOTSUP)
        wire_status_explain(&status, "its allocator cannot be hooked",
                            "run it with the malloc of glibc, musl, jemalloc or tcmalloc");
    else if (rc == -ENOSPC)
        wire_status_explain(&status, "it has loaded more allocators than the agent has hooks for", NULL);
    else if (rc == -ENOMEM || rc == -EMFILE || rc == -ENFILE)
        wire_status_explain(&status, "it has no memory or files left for sampling native memory",
                            "raise its limit on address space, mappings or open files");
    else if (rc == -EAGAIN || rc == -ETIMEDOUT)
        wire_status_explain(&status, "it is busy loading libraries, or ending the last recording",
                            "try again");
    else if (rc < 0)
        wire_status_explain(&status, "it may not read /proc/self/maps, or not change its libraries' tables",
                            "mount /proc for it, and let its security policy allow mprotect");
    return sender_answer(&sender, &status);
}

static int send_record(void *unused, enum wire_type type, uint64_t time, const void *payload, size_t size)
{
    (void)unused;
    return channel_send_dated_record(sender.reader, type, time, payload, size);
}

/* An allocator whose patching fails now takes no samples. Returns the earliest time for the next patching. */
static uint64_t patch_again(void)
{
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    patching_install();
    uint64_t rest = PATCHING_REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
    return clock_now() + (rest > PATCHING_INTERVAL ? rest : PATCHING_INTERVAL);
}

static int send_until_the_end(void)
{
    struct pace pace = { .asked_interval = asked_interval };
    uint64_t round_start = clock_now(), next_patching = round_start + PATCHING_INTERVAL;
    int rc = 0;
    for (int patchings = 0; rc == 0 && sender_await_round(&sender);) {
        uint64_t now = clock_now();
        hooks_set_interval(
            pace_next_interval(&pace, hooks_take_work(), now - round_start, blocks_live_count()));
        round_start = now;
        rc = blocks_report(send_record, NULL);
        if (now >= next_patching && (patchings < EARLY_REPEATS || patching_has_new_libraries())) {
            next_patching = patch_again();
            patchings++;
        }
    }
    return rc;
}

static void stop_sampling(void)
{
    sender.phase = PHASE_ENDING;
    hooks_set_interval(0);
    blocks_freeze();
    for (uint64_t deadline = clock_now() + REST_PATIENCE; !blocks_are_at_rest() && clock_now() < deadline;)
        clock_sleep(MILLISECOND / 4);
}

/* It can fail for want of a descriptor. Hooks that stay in only pass their calls on. */
static void remove_hooks(void)
{
    for (int attempt = 1; patching_remove() < 0 && attempt < REMOVAL_ATTEMPTS; attempt++)
        clock_sleep(REMOVAL_PAUSE);
}

static void sample(void)
{
    hooks_take_work();
    hooks_set_interval(asked_interval);
    int rc = answer(0);
    if (rc == 0)
        rc = send_until_the_end();
    stop_sampling();
    if (rc == 0)
        rc = blocks_report(send_record, NULL);
    blocks_close();
    uint64_t reason = sender.ordered_end;
    if (reason != END_JVM_EXIT)
        remove_hooks();
    if (rc == 0 && channel_send_record(sender.reader, WIRE_END, &reason, sizeof(reason)) == 0 &&
        reason == END_JVM_EXIT)
        poll(&(struct pollfd){ .fd = sender.reader }, 1, HANG_UP_PATIENCE_MS);
}

static void *run(void *unused)
{
    runtime_name_thread(THREAD_NAME);
    int rc = blocks_open();
    if (rc == 0 && (rc = patching_install()) < 0) {
        stop_sampling();
        blocks_close();
        remove_hooks();
    }
    if (rc == 0)
        sample();
    else
        answer(rc);
    sender_close(&sender);
    return unused;
}

int native_memory_stream_open(int fd, uint64_t interval)
{
    int rc = sender_check_idle(&sender);
    if (rc < 0)
        return rc;
    asked_interval = interval;
    sender_pid = getpid();
    return sender_start(&sender, fd, run);
}

void native_memory_stream_await_start(uint64_t patience)
{
    sender_await_answer(&sender, patience);
}

bool native_memory_stream_is_open(void)
{
    return sender.phase != PHASE_CLOSED;
}

void native_memory_stream_end(enum wire_end reason, uint64_t patience)
{
    sender_order_end(&sender, reason, patience);
}

/* Without JVMTI, only exit tells of the JVM's end. A child of fork has no sender to wait for. */
__attribute__((destructor)) static void end_at_exit(void)
{
    if (native_memory_stream_is_open() && getpid() == sender_pid)
        native_memory_stream_end(END_JVM_EXIT, EXIT_PATIENCE);
}
