#include "attach/views/short_stack.h"

#include <fnmatch.h>

#include "attach/events/waits/causes/method_roles.h"
#include "attach/hotspot/code/load_record.h"

#define MATCHES(name, ...) matches(name, (const char *const[]){ __VA_ARGS__, NULL })

static bool matches(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

static bool is_of_jdk(const struct frame *frame)
{
    return MATCHES(frame->name, "java.*", "jdk.*", "sun.*", "com.sun.jmx.*");
}

static bool is_of_libc(const struct frame *frame)
{
    return MATCHES(frame->file, "libc[.-]*", "libpthread[.-]*", "ld-musl*");
}

static bool is_of_runtime(const struct frame *frame)
{
    return frame->kind == FRAME_JVM ||
           (frame->kind == FRAME_NATIVE &&
            (is_of_libc(frame) || MATCHES(frame->file, "libjvm.so*", "libjli.so*", "java")));
}

static bool is_futex(const struct frame *frame)
{
    return frame->kind == FRAME_KERNEL && strstr(frame->name, "futex");
}

static bool is_native_wait(const struct frame *frame)
{
    return frame->kind == FRAME_NATIVE &&
           ((is_of_libc(frame) && MATCHES(frame->name, "*futex*", "*pthread_cond_*", "*sem_*wait*",
                                          "*syscall_cancel*", "*timedwait*", "\\[unknown]")) ||
            MATCHES(frame->name, "Platform*::*", "os::Platform*::*", "Monitor::*[Ww]ait*", "Parker::park",
                    "PosixSemaphore::*", "JVM_Sleep*", "Java_java_*", "Java_sun_*", "Java_jdk_*"));
}

static bool is_java_wait(const struct frame *frame)
{
    return MATCHES(frame->name, "*.misc.Unsafe.park", "java.util.concurrent.locks.LockSupport.park*",
                   "java.lang.Object.wait*", "java.lang.Thread.sleep*", "jdk.internal.vm.Continuation.*ield*",
                   "java.lang.VirtualThread.yieldContinuation", "java.lang.VirtualThread.park*",
                   "java.lang.VirtualThread.sleep*", "java.lang.System$*.parkVirtualThread",
                   "jdk.internal.misc.VirtualThreads.park*", "java.util.concurrent.ForkJoinPool.*anagedBlock",
                   "java.util.concurrent.locks.Abstract*Synchronizer.*cquire*",
                   "java.util.concurrent.locks.Abstract*Synchronizer.parkAndCheckInterrupt",
                   "java.util.concurrent.locks.Abstract*$ConditionNode.block",
                   "java.util.concurrent.locks.*Lock$*Sync.lock*");
}

static bool is_java_start(const struct frame *frame)
{
    return MATCHES(frame->name, "jdk.internal.vm.Continuation.enter*", "java.lang.Thread.runWith",
                   "java.lang.VirtualThread$VThreadContinuation*");
}

static bool is_java_call(const struct frame *frame)
{
    return !frame_kind_is_java(frame->kind) && MATCHES(frame->name, "*call_stub*", "JavaCalls::*");
}

/* Whether the Java state and the innermost Java frame say all that the frames within it do. */
static bool is_plain_wait(const struct dumped_thread *thread, size_t first_java)
{
    const struct frame *frames = thread->frames;
    if (!thread->state || strcmp(thread->state, "RUNNABLE") == 0 || first_java == arrlenu(frames))
        return false;
    for (size_t i = 0; i < first_java; i++)
        if (strstr(frames[i].name, "Safepoint"))
            return false;
    return frames->kind != FRAME_KERNEL || is_futex(frames);
}

/* The number of innermost frames that only wait. The method that was called to wait stays. */
static size_t count_waiting(const struct dumped_thread *thread)
{
    const struct frame *frames = thread->frames;
    size_t first_java = 0, count = arrlenu(frames);
    while (first_java < count && !frame_kind_is_java(frames[first_java].kind))
        first_java++;
    if (thread->is_running || !is_plain_wait(thread, first_java))
        return 0;
    size_t last = first_java;
    while (last + 1 < count && is_java_wait(&frames[last]) &&
           (is_java_wait(&frames[last + 1]) || MATCHES(frames[last + 1].name, "java.util.concurrent.*")))
        last++;
    return last;
}

static size_t end_of_own_frames(const struct frame *frames)
{
    size_t end = arrlenu(frames), java_end = end;
    while (java_end > 0 && !frame_kind_is_java(frames[java_end - 1].kind))
        java_end--;
    while (end > 1 && is_of_runtime(&frames[end - 1]) &&
           (java_end > 0 || is_of_libc(&frames[end - 1]) ||
            MATCHES(frames[end - 1].name, "thread_native_entry", "java_start", "Thread::call_run",
                    "JavaThread::run", "JavaThread::thread_main_inner")) &&
           frames[end - 2].kind != FRAME_KERNEL)
        end--;
    return end;
}

struct frame *short_stack_of(const struct dumped_thread *thread)
{
    const struct frame *frames = thread->frames;
    struct frame *kept = NULL;
    size_t first = count_waiting(thread), end = end_of_own_frames(frames);
    for (size_t i = 0; i < end; i++) {
        const struct frame *frame = &frames[i];
        bool is_plumbing = i < first || is_java_call(frame) || (i > first && is_java_start(frame));
        if (!thread->is_running)
            is_plumbing |= frame->kind == FRAME_KERNEL ? i > 0 || is_futex(frame) : is_native_wait(frame);
        if (frame->kind == FRAME_OTHER && strcmp(frame->name, UNKNOWN_NATIVE_FRAMES) != 0)
            is_plumbing = false;
        if (!is_plumbing)
            arrput(kept, *frame);
    }
    if (!kept && end > 0)
        arrput(kept, *frames);
    return kept;
}

static const struct frame *find_wait_for_work(const struct frame *frames)
{
    for (size_t i = 0; i < arrlenu(frames); i++) {
        if (!frame_kind_is_java(frames[i].kind))
            continue;
        enum method_role role = method_role_of(frames[i].name);
        if (role == ROLE_AWAITS_WORK || MATCHES(frames[i].name, "sun.nio.ch.Poller.*Loop"))
            return &frames[i];
        if (role == ROLE_RUNS_TASK)
            break;
    }
    return NULL;
}

const struct frame *short_stack_idle_frame(const struct dumped_thread *thread, const struct frame *frames)
{
    if (thread->is_running || (thread->is_virtual && !thread->state) || thread->owner || thread->carried ||
        thread->is_pinned || thread->waits_for_carrier || thread->lock_use == LOCK_ENTERING)
        return NULL;
    bool has_java = false;
    for (size_t i = 0; i < arrlenu(frames); i++) {
        bool is_java = frame_kind_is_java(frames[i].kind);
        if (is_java ? !is_of_jdk(&frames[i]) : frames[i].kind == FRAME_NATIVE && !is_of_runtime(&frames[i]))
            return NULL;
        if (frames[i].kind == FRAME_OTHER && thread->state &&
            strcmp(frames[i].name, UNKNOWN_NATIVE_FRAMES) != 0)
            return NULL;
        has_java |= is_java;
    }
    return has_java ? find_wait_for_work(frames) : frames;
}

const struct frame *short_stack_own_frame(const struct frame *frames)
{
    for (size_t i = 0; i < arrlenu(frames); i++)
        if (frame_kind_is_java(frames[i].kind) && !is_of_jdk(&frames[i]))
            return &frames[i];
    return arrlen(frames) > 0 ? frames : NULL;
}
