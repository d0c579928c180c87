/* Goes round the threads until each has been caught: at rest, or by a sample. */
#include "attach/thread_dump/thread_dump.h"

#include <errno.h>
#include <sys/param.h>

#include "attach/base/waiting.h"
#include "attach/events/kernel/sampling_limits.h"
#include "attach/os/own_limits.h"
#include "attach/os/threads.h"
#include "attach/thread_dump/dumper.h"
#include "attach/thread_dump/wait_checks.h"

/* With no thread caught for this long, the rest are taken as they are. Less will do if only luck can help. */
#define PATIENCE SECOND
#define SHORT_PATIENCE (100 * MILLISECOND)
#define ROUND_INTERVAL MILLISECOND

/* Each locks 132 KiB. */
#define OPEN_SAMPLES_MAX 512

#define WAKING_ROUNDS_MAX 50

/* Virtual threads that have moved on since the scan are read again this often. */
#define VIRTUAL_RETRIES 3

/* A dump that has used up its time still gets this long to confirm a deadlock. */
#define DEADLOCK_CHECK_TIME_MIN (100 * MILLISECOND)

static void close_sample(struct dumper *dumper, struct wanted_thread *wanted)
{
    dumper->open_samples -= wanted->sample.ring != NULL;
    single_sample_close(&wanted->sample);
}

/* A blocked thread wakes now and then to look at its monitor. A sample would show it without that lock. */
static bool may_be_only_waking(struct dumper *dumper, const struct wanted_thread *wanted)
{
    struct thread_state state;
    return wanted->java_thread && !(thread_states_read(&dumper->states, wanted->java_thread, &state) &&
                                    strcmp(state.name, "RUNNABLE") == 0);
}

static void open_sample(struct dumper *dumper, struct wanted_thread *wanted)
{
    if (wanted->sample.ring || dumper->no_sampling.code || dumper->open_samples == OPEN_SAMPLES_MAX)
        return;
    int rc = single_sample_open(&wanted->sample, &dumper->sampler, wanted->found.tid);
    dumper->open_samples += rc == 0;
    /* Otherwise there is room again once another sample has come. */
    if (rc == -ENOBUFS && dumper->open_samples == 0)
        fail(&dumper->no_sampling, rc, "too little memory may be locked for a sample", LOCKING_REMEDY);
    else if (rc < 0 && rc != -ESRCH && dumper->open_samples == 0)
        sampling_limits_explain(rc, &dumper->no_sampling);
}

static void add_frame(struct dumper *dumper, struct wanted_thread *wanted, const char *name,
                      enum frame_kind kind)
{
    frame_namer_add(&dumper->dump->namer, (struct frame){ name, .kind = kind }, &wanted->found.frames);
}

/* False if a later round may do better. */
static bool describe(struct dumper *dumper, struct wanted_thread *wanted)
{
    struct dumped_thread *found = &wanted->found;
    struct java_thread_name name;
    struct thread_state state;
    found->state = NULL;
    found->lock_use = LOCK_NONE;
    found->inner_owner = 0;
    found->virtual_owner = 0;
    if (!wanted->java_thread)
        return true;
    if (!virtual_dump_read_platform(&dumper->virtual, &dumper->states, wanted->java_thread, &state) ||
        !java_threads_name(dumper->threads, found->inner_tid, &name)) {
        dumper->met_pause |= java_heap_is_paused(&dumper->threads->heap);
        return dumper->is_last_round;
    }
    found->name = frame_namer_intern(&dumper->dump->namer, name.text);
    found->java_id = state.java_id;
    found->is_daemon = state.is_daemon;
    /* A running thread has moved on since its stack was taken, and so has its state. */
    found->state = found->is_running ? "RUNNABLE" : state.name;
    if (!found->is_running) {
        found->lock_use = state.lock_use;
        found->lock_class = frame_namer_intern(&dumper->dump->namer, state.lock_class);
        found->inner_owner = state.lock_owner;
        found->virtual_owner = state.virtual_owner;
        dumper->met_pending_owner |= state.is_owner_pending;
        return !state.is_owner_pending || dumper->is_last_round;
    }
    return true;
}

static bool walk_at_rest(struct dumper *dumper, struct wanted_thread *wanted)
{
    struct resting_thread *resting = &dumper->resting;
    struct thread_stack stack = { 0 };
    if (wanted->java_thread) {
        resting_thread_read_note(resting, &dumper->threads->list, wanted->java_thread);
        stack = thread_list_stack(&dumper->threads->list, wanted->java_thread);
    }
    uint64_t sp = resting->top.sp ? resting->top.sp : resting->last_java.sp;
    if (!dumper->stacks)
        return true;
    uint64_t end = sp >= stack.low && sp < stack.high ? stack.high : live_stacks_end_of(dumper->stacks, sp);
    struct walk *walk = live_stacks_begin(dumper->stacks);
    enum walk_end outcome = resting_thread_walk(resting, dumper->jvm->memory, end, walk);
    return live_stacks_name(dumper->stacks, outcome, &wanted->found.frames) &&
           carriers_find_mounted(dumper, wanted, walk, false);
}

static bool catch_at_rest(struct dumper *dumper, struct wanted_thread *wanted)
{
    char **names = NULL;
    if (!describe(dumper, wanted))
        return false;
    int rc = dumper->kernel_failure ? 0 : resting_thread_kernel_frames(&dumper->resting, &names);
    for (size_t i = 0; i < arrlenu(names); i++)
        add_frame(dumper, wanted, names[i], FRAME_KERNEL);
    free_strings(names);
    if (!walk_at_rest(dumper, wanted) || !resting_thread_has_rested(&dumper->resting))
        return false;
    if (rc < 0 && rc != -ESRCH)
        dumper->kernel_failure = rc;
    dumper->lacks_native_frames |= dumper->resting.lacks_top;
    return true;
}

/* A thread that runs native code leaves its Java frames alone. */
static bool walk_java_frames(struct dumper *dumper, struct wanted_thread *wanted)
{
    dumper->resting.top = dumper->resting.last_java = (struct place){ 0 };
    return walk_at_rest(dumper, wanted) && dumper->resting.last_java.sp && arrlen(wanted->found.frames) > 0;
}

static bool keeps_java_frames(const struct dumper *dumper, const struct wanted_thread *wanted)
{
    return resting_thread_keeps_java_frames(&dumper->resting, &dumper->threads->list, wanted->java_thread);
}

/* The sample has not reached the Java frames. They are worth more than the native ones, which cannot be
 * proved to be of the same instant. */
static void prefer_java_frames(struct dumper *dumper, struct wanted_thread *wanted)
{
    struct frame *sampled = wanted->found.frames;
    wanted->found.frames = NULL;
    if (walk_java_frames(dumper, wanted) && keeps_java_frames(dumper, wanted)) {
        arrfree(sampled);
        return;
    }
    arrfree(wanted->found.frames);
    wanted->found.frames = sampled;
    wanted->mounted_frames = 0;
}

static bool catch_by_sample(struct dumper *dumper, struct wanted_thread *wanted,
                            const struct perf_sample *sample)
{
    if (!describe(dumper, wanted))
        return false;
    struct frame **frames = &wanted->found.frames;
    live_stacks_name_kernel(dumper->stacks, sample, frames);
    struct walk *walk = live_stacks_begin(dumper->stacks);
    walk->time = sample->time;
    bool is_sure = sample->registers && live_stacks_name(dumper->stacks, walk_sample(walk, sample), frames) &&
                   carriers_find_mounted(dumper, wanted, walk, true);
    close_sample(dumper, wanted);
    if (is_sure && wanted->java_thread && walk_is_native_from(walk, 0))
        prefer_java_frames(dumper, wanted);
    return is_sure;
}

/* On a saturated machine, it can be long before a thread that has woken gets a CPU to go back to sleep. */
static bool catch_waking(struct dumper *dumper, struct wanted_thread *wanted)
{
    struct dumped_thread *found = &wanted->found;
    found->is_running = false;
    return walk_java_frames(dumper, wanted) && describe(dumper, wanted) && found->state &&
           strcmp(found->state, "RUNNABLE") != 0 && keeps_java_frames(dumper, wanted);
}

static bool catch_running(struct dumper *dumper, struct wanted_thread *wanted)
{
    if (may_be_only_waking(dumper, wanted)) {
        if (++wanted->waking_rounds <= WAKING_ROUNDS_MAX && !dumper->is_last_round)
            return false;
        if (catch_waking(dumper, wanted))
            return true;
    }
    open_sample(dumper, wanted);
    return false;
}

static void take_uncaught(struct dumper *dumper, struct wanted_thread *wanted)
{
    arrclear(wanted->found.frames);
    wanted->found.is_running = true;
    describe(dumper, wanted);
    if (!walk_java_frames(dumper, wanted) || !keeps_java_frames(dumper, wanted)) {
        arrclear(wanted->found.frames);
        add_frame(dumper, wanted, NOT_CAUGHT, FRAME_OTHER);
        wanted->mounted_frames = 0;
    }
    dumper->uncaught++;
}

/* False while the thread is still wanted. */
static bool try_thread(struct dumper *dumper, struct wanted_thread *wanted)
{
    struct perf_sample sample;
    bool has_sample = single_sample_read(&wanted->sample, &dumper->sampler, &sample);
    enum thread_activity activity =
        resting_thread_find(&dumper->resting, &dumper->jvm->process, wanted->found.tid);
    if (activity == THREAD_HAS_ENDED)
        return true;
    if (activity == THREAD_RESTS && wanted->waking_rounds > WAKING_ROUNDS_MAX)
        has_sample = false; /* it was only waking after all */
    if (wanted->java_thread != thread_list_find(&dumper->threads->list, wanted->found.inner_tid))
        wanted->java_thread = 0;
    arrclear(wanted->found.frames);
    wanted->mounted_frames = 0;
    wanted->found.is_running = has_sample || activity == THREAD_RUNS;
    bool is_caught = has_sample                 ? catch_by_sample(dumper, wanted, &sample)
                     : activity == THREAD_RESTS ? catch_at_rest(dumper, wanted)
                                                : catch_running(dumper, wanted);
    if (!is_caught && !dumper->is_last_round)
        return false;
    if (!is_caught)
        take_uncaught(dumper, wanted);
    dumper->unnamed += wanted->java_thread && !wanted->found.state;
    if (wanted->mounted_frames)
        carriers_put_mounted(dumper, wanted);
    if (wanted->replaces)
        dumper->dump->threads[wanted->replaces - 1] = wanted->found;
    else
        arrput(dumper->dump->threads, wanted->found);
    arrput(dumper->dump->stacks, wanted->found.frames);
    wanted->found.frames = NULL;
    return true;
}

static void release(struct dumper *dumper, struct wanted_thread *wanted)
{
    close_sample(dumper, wanted);
    arrfree(wanted->found.frames);
}

/* Returns whether any thread was caught. */
static bool go_round(struct dumper *dumper)
{
    size_t count = arrlenu(dumper->wanted), left = 0;
    if (dumper->met_pending_owner)
        lock_owners_retry(&dumper->states.owners);
    dumper->met_pause = dumper->met_pending_owner = false;
    for (size_t i = 0; i < count; i++) {
        if (try_thread(dumper, &dumper->wanted[i]))
            release(dumper, &dumper->wanted[i]);
        else
            dumper->wanted[left++] = dumper->wanted[i];
    }
    arrsetlen(dumper->wanted, left);
    return left < count;
}

static int catch_all(struct dumper *dumper, struct error *err)
{
    struct jvm *jvm = dumper->jvm;
    dumper->is_last_round = false;
    for (uint64_t progress = clock_now(); arrlen(dumper->wanted) > 0;) {
        if (go_round(dumper))
            progress = clock_now();
        if (process_refresh(&jvm->process) < 0)
            return fail(err, -ESRCH, TEXT("JVM %d ended while its threads were read", jvm->pid), NULL);
        bool can_hope = jvm->process.status.state != 'T' &&
                        (!dumper->no_sampling.code || dumper->met_pause || dumper->met_pending_owner);
        uint64_t now = clock_now();
        dumper->is_last_round =
            now > progress + (can_hope ? PATIENCE : SHORT_PATIENCE) || now > jvm->deadline;
        if (wait_for(NULL, 0, now + ROUND_INTERVAL) == -EINTR)
            return fail(err, -EINTR, TEXT("interrupted while reading the threads of JVM %d", jvm->pid), NULL);
    }
    return 0;
}

static void update_list(struct thread_list *list)
{
    for (uint64_t end = clock_now() + PATIENCE; !thread_list_update(list) && clock_now() < end;)
        continue;
}

/* The kernel's list comes first, so that each Java thread in it is in the JVM's as well. */
static void list_wanted(struct dumper *dumper)
{
    struct thread *tasks = threads_list(&dumper->jvm->process);
    struct thread_list *list = &dumper->threads->list;
    update_list(list);
    for (size_t i = 0; i < arrlenu(tasks); i++) {
        const char *name = *tasks[i].stat.name ? tasks[i].stat.name : UNNAMED_THREAD;
        pid_t tid = tasks[i].tid, inner = jvm_inner_tid(dumper->jvm, tid);
        struct wanted_thread wanted = { { tid, inner, frame_namer_intern(&dumper->dump->namer, name) },
                                        thread_list_find(list, inner) };
        arrput(dumper->wanted, wanted);
    }
    arrfree(tasks);
}

/* Catches the carriers again that have taken up one of the virtual threads without a stack. */
static int catch_stackless(struct dumper *dumper, struct error *err)
{
    uint64_t *carriers = virtual_dump_retry(&dumper->virtual);
    const struct dumped_thread *threads = dumper->dump->threads;
    for (size_t i = 0; carriers && i < arrlenu(threads); i++) {
        const struct dumped_thread *thread = &threads[i];
        uint64_t java_thread =
            thread->is_virtual ? 0 : thread_list_find(&dumper->threads->list, thread->inner_tid);
        size_t at = 0;
        while (java_thread && at < arrlenu(carriers) && carriers[at] != java_thread)
            at++;
        if (java_thread && at < arrlenu(carriers))
            arrput(dumper->wanted,
                   ((struct wanted_thread){
                       { thread->tid, thread->inner_tid, thread->name }, java_thread, .replaces = i + 1 }));
    }
    arrfree(carriers);
    return catch_all(dumper, err);
}

static int open_threads(struct dumper *dumper, struct error *err)
{
    struct jvm *jvm = dumper->jvm;
    struct thread_layout layout;
    int rc = jvm_layout(jvm, &layout.vm, err);
    if (rc < 0)
        return rc;
    const char *missing = thread_layout_load(&layout, jvm->structs);
    if (missing)
        return fail(err, -ENOTSUP,
                    TEXT("the threads of JVM %d cannot be found (it does not export %s)", jvm->pid, missing),
                    NULL);
    for (uint64_t pause = 0; !(dumper->threads = java_threads_create(jvm->memory, &layout));)
        if ((rc = back_off(&pause, jvm->process.pidfd, jvm->deadline)) < 0)
            return jvm_wait_failed(jvm, rc, "start its threads", err);
    thread_states_init(&dumper->states, dumper->threads);
    return 0;
}

static int open_stacks(struct dumper *dumper, struct error *err)
{
    bool without_kernel;
    if (!walk_own_machine()) {
        dumper->no_sampling.code = -ENOTSUP;
        return 0;
    }
    own_limits_raise();
    if (sampling_limits_check(&dumper->jvm->process, &without_kernel, &dumper->no_sampling) == 0)
        single_sampler_init(&dumper->sampler, without_kernel);
    return live_stacks_open(&dumper->stacks, dumper->jvm, &dumper->dump->namer, err);
}

int thread_dump_take(struct thread_dump *dump, struct jvm *jvm, bool needs_only_java, struct error *err)
{
    *dump = (struct thread_dump){ jvm->pid, .namer.is_for_printing = true };
    struct dumper dumper = { dump, jvm };
    int rc = open_threads(&dumper, err);
    if (rc == 0)
        rc = open_stacks(&dumper, err);
    if (rc == 0) {
        update_list(&dumper.threads->list);
        dumper.virtual = (struct virtual_dump){ jvm,
                                                virtual_threads_create(dumper.threads),
                                                { dump, dumper.stacks } };
        virtual_dump_scan(&dumper.virtual);
        list_wanted(&dumper);
        rc = catch_all(&dumper, err);
    }
    for (int i = 0; rc == 0 && i < VIRTUAL_RETRIES && clock_now() < jvm->deadline; i++)
        rc = catch_stackless(&dumper, err);
    if (rc == 0) {
        dump_notes_write(&dumper, needs_only_java);
        virtual_dump_finish(&dumper.virtual);
        uint64_t deadline = MAX(jvm->deadline, clock_now() + DEADLOCK_CHECK_TIME_MIN);
        deadlocks_find(dump, wait_checks_make,
                       &(struct wait_sources){ &dumper.states, &dumper.virtual, deadline });
    }
    for (size_t i = 0; i < arrlenu(dumper.wanted); i++)
        release(&dumper, &dumper.wanted[i]);
    arrfree(dumper.wanted);
    single_sampler_free(&dumper.sampler);
    resting_thread_free(&dumper.resting);
    virtual_dump_free(&dumper.virtual);
    live_stacks_free(dumper.stacks);
    thread_states_free(&dumper.states);
    java_threads_free(dumper.threads);
    return rc;
}

void thread_dump_free(struct thread_dump *dump)
{
    for (size_t i = 0; i < arrlenu(dump->stacks); i++)
        arrfree(dump->stacks[i]);
    arrfree(dump->stacks);
    arrfree(dump->threads);
    free_strings(dump->notes);
    frame_namer_free(&dump->namer);
}
