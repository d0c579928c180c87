/* Heap sampling. It came with JDK 11, and the agent builds against JDK 8's headers, so what those lack is
 * found by its number in the specification. */
#include "agent/jvmti/allocations.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "agent/allocation_samples.h"
#include "agent/jvmti/environment.h"
#include "agent/jvmti/thread_counters.h"
#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "agent/vm.h"

#define SAMPLING_CAPABILITY_BIT 43
#define SET_HEAP_SAMPLING_INTERVAL_INDEX 155

#define FIRST_JNI_WITH_VIRTUAL_THREADS 0x00130000
#define IS_VIRTUAL_THREAD_INDEX 234
#define CARRIER_CLASS "Ljdk/internal/misc/CarrierThread;"

/* Besides one for each thread. */
#define LOCAL_REFERENCES 16

_Static_assert(sizeof(jvmtiFrameInfo) == sizeof(struct vm_frame) &&
                   offsetof(jvmtiFrameInfo, location) == offsetof(struct vm_frame, bci),
               "vm_stack_of passes the array on");

static const union {
    uint8_t bytes[sizeof(jvmtiCapabilities)];
    jvmtiCapabilities set;
} sampling = { .bytes[SAMPLING_CAPABILITY_BIT / 8] = 1 << SAMPLING_CAPABILITY_BIT % 8 };

/* Set before the first event. */
static jfieldID name_field;
static jboolean(JNICALL *is_virtual_thread)(JNIEnv *jni, jobject thread);

static atomic_bool is_sampling;
static atomic_uint changing_interval; /* the threads that are doing so */

static void *function_at(const void *table, size_t index)
{
    return ((void *const *)table)[index];
}

void JNICALL on_sampled_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class,
                                   jlong size)
{
    (void)jvmti;
    int saved = errno;
    allocation_samples_take(&(struct vm_allocation){ jni, thread, class, object }, (uint64_t)size);
    errno = saved;
}

/* JDK 19 and 20 also tell of virtual threads, which have no counters of their own. */
static void tell_of_thread(void (*tell)(const struct vm_allocation *event), JNIEnv *jni, jthread thread)
{
    int saved = errno;
    if (!is_virtual_thread || (*jni)->ExceptionCheck(jni) || !is_virtual_thread(jni, thread))
        tell(&(struct vm_allocation){ jni, thread });
    errno = saved;
}

void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti;
    tell_of_thread(allocation_samples_thread_started, jni, thread);
}

void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti;
    tell_of_thread(allocation_samples_thread_ended, jni, thread);
}

/* Given NULL for the current thread, JDK 21 would hold up the switches of all virtual threads. */
int vm_stack_of(const struct vm_allocation *event, struct vm_frame *frames, int room)
{
    jint depth = 0;
    if (event->thread &&
        (*agent_jvmti)->GetStackTrace(agent_jvmti, event->thread, 0, room, (jvmtiFrameInfo *)frames, &depth))
        return -ESRCH;
    return depth;
}

char *vm_class_of(const struct vm_allocation *event)
{
    char *signature = NULL;
    return (*agent_jvmti)->GetClassSignature(agent_jvmti, event->class, &signature, NULL) ? NULL : signature;
}

/* By the name, since to look the class up could load it. */
static bool has_carrier_class(JNIEnv *jni, jthread thread)
{
    jclass class = (*jni)->GetObjectClass(jni, thread);
    char *signature = vm_class_of(&(struct vm_allocation){ .class = class });
    bool is_carrier = signature && strcmp(signature, CARRIER_CLASS) == 0;
    vm_free(signature);
    (*jni)->DeleteLocalRef(jni, class);
    return is_carrier;
}

bool vm_is_carrier(const struct vm_allocation *event)
{
    JNIEnv *jni = event->jni;
    return is_virtual_thread && event->thread && !(*jni)->ExceptionCheck(jni) &&
           (is_virtual_thread(jni, event->thread) || has_carrier_class(jni, event->thread));
}

/* Not by GetThreadInfo, which allocates, and on JDK 21 takes a lock. */
void vm_thread_of(const struct vm_allocation *event, struct vm_thread *thread)
{
    JNIEnv *jni = event->jni;
    memset(thread, 0, sizeof(*thread));
    if (!event->thread || (*jni)->ExceptionCheck(jni))
        return;
    thread->is_virtual = is_virtual_thread && is_virtual_thread(jni, event->thread);
    thread->is_carrier = vm_is_carrier(event);
    jstring name = name_field ? (*jni)->GetObjectField(jni, event->thread, name_field) : NULL;
    if (!name)
        return;
    jsize length = (*jni)->GetStringLength(jni, name), most = (sizeof(thread->name) - 1) / 3;
    (*jni)->GetStringUTFRegion(jni, name, 0, length < most ? length : most, thread->name);
    (*jni)->DeleteLocalRef(jni, name);
}

uint64_t vm_allocated_bytes(const struct vm_allocation *event)
{
    return counters_read_own(event->jni);
}

uint32_t vm_sampler_seed(const struct vm_allocation *event)
{
    return counters_own_seed(event->jni);
}

static int poll_through(JNIEnv *jni, const int pipe[2],
                        void (*take)(const struct vm_thread *thread, int32_t tid, uint64_t allocated))
{
    jint count;
    jthread *threads;
    jvmtiError error = (*agent_jvmti)->GetAllThreads(agent_jvmti, &count, &threads);
    if (error)
        return environment_errno(error);
    (*jni)->EnsureLocalCapacity(jni, count + LOCAL_REFERENCES); /* or -Xcheck:jni would warn */
    (*jni)->ExceptionClear(jni);
    for (jint i = 0; i < count; i++) {
        struct vm_thread thread;
        int32_t tid;
        uint64_t allocated;
        if (!counters_read_other(jni, threads[i], pipe, &tid, &allocated))
            continue;
        vm_thread_of(&(struct vm_allocation){ jni, threads[i] }, &thread);
        take(&thread, tid, allocated);
    }
    vm_free(threads);
    return 0;
}

int vm_poll_threads(void (*take)(const struct vm_thread *thread, int32_t tid, uint64_t allocated))
{
    JNIEnv *jni;
    int ends[2], rc = -ENOMEM;
    if (!counters_are_known() || (*agent_vm)->GetEnv(agent_vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return -ENOTSUP;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK) {
        rc = poll_through(jni, ends, take);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    (*jni)->ExceptionClear(jni);
    close(ends[0]);
    close(ends[1]);
    return rc;
}

static void learn_about_threads(JNIEnv *jni)
{
    jthread self;
    if (name_field || (*agent_jvmti)->GetCurrentThread(agent_jvmti, &self))
        return;
    if ((*jni)->GetVersion(jni) >= FIRST_JNI_WITH_VIRTUAL_THREADS)
        *(void **)&is_virtual_thread = function_at(*jni, IS_VIRTUAL_THREAD_INDEX);
    name_field = (*jni)->GetFieldID(jni, (*jni)->GetObjectClass(jni, self), "name", "Ljava/lang/String;");
    (*jni)->ExceptionClear(jni);
    counters_learn(jni, self);
}

int vm_feature_version(void)
{
    jint version = 0;
    (*agent_jvmti)->GetVersionNumber(agent_jvmti, &version);
    return (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
}

int vm_join(const char *name)
{
    JNIEnv *jni;
    JavaVMAttachArgs arguments = { JNI_VERSION_1_6, (char *)name, NULL };
    if ((*agent_vm)->AttachCurrentThreadAsDaemon(agent_vm, (void **)&jni, &arguments) != JNI_OK)
        return -ENOMEM;
    learn_about_threads(jni);
    return 0;
}

void vm_leave(void)
{
    (*agent_vm)->DetachCurrentThread(agent_vm);
}

static jvmtiError set_interval(uint64_t interval)
{
    jvmtiError(JNICALL * set)(jvmtiEnv * jvmti, jint interval);
    *(void **)&set = function_at(*agent_jvmti, SET_HEAP_SAMPLING_INTERVAL_INDEX);
    return set(agent_jvmti, (jint)interval);
}

void vm_change_interval(uint64_t interval)
{
    changing_interval++;
    if (is_sampling)
        set_interval(interval);
    changing_interval--;
}

/* Ends are on before starts, so that each thread whose start is told also has its end told. */
static jvmtiError set_events(bool on)
{
    jvmtiError error = JVMTI_ERROR_NONE;
    if (counters_are_known() && !(error = environment_set_event(JVMTI_EVENT_THREAD_END, on)))
        error = environment_set_event(JVMTI_EVENT_THREAD_START, on);
    return error ? error : environment_set_event(EVENT_SAMPLED_OBJECT_ALLOC, on);
}

int vm_start_sampling(uint64_t interval)
{
    if (vm_feature_version() < FIRST_JDK_WITH_SAMPLING)
        return -ENOTSUP;
    jvmtiError error = (*agent_jvmti)->AddCapabilities(agent_jvmti, &sampling.set);
    if (error)
        return error == JVMTI_ERROR_NOT_AVAILABLE ? -EBUSY : environment_errno(error);
    is_sampling = true;
    if ((error = set_interval(interval)) || (error = set_events(true)))
        vm_stop_sampling();
    return environment_errno(error);
}

/* The interval belongs to the whole JVM, and the next agent may count on the usual one. */
void vm_stop_sampling(void)
{
    set_events(false);
    is_sampling = false;
    for (uint64_t deadline = clock_now() + SECOND; changing_interval && clock_now() < deadline;)
        clock_sleep(MILLISECOND / 4);
    set_interval(USUAL_INTERVAL);
    (*agent_jvmti)->RelinquishCapabilities(agent_jvmti, &sampling.set);
}
