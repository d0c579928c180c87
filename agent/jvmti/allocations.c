/* Heap sampling. It came with JDK 11, and the agent builds against JDK 8's headers, so what those lack is
 * found by its number in the specification. */
#include "agent/jvmti/allocations.h"

#include <errno.h>

#include "agent/allocation_samples.h"
#include "agent/jvmti/environment.h"
#include "agent/shared/allocation_wire.h"
#include "agent/vm.h"

#define SAMPLING_CAPABILITY_BIT 43
#define SET_HEAP_SAMPLING_INTERVAL_INDEX 155

#define FIRST_JNI_WITH_VIRTUAL_THREADS 0x00130000
#define IS_VIRTUAL_THREAD_INDEX 234

_Static_assert(sizeof(jvmtiFrameInfo) == sizeof(struct vm_frame) &&
                   offsetof(jvmtiFrameInfo, location) == offsetof(struct vm_frame, bci),
               "vm_stack_of passes the array on");

struct vm_allocation {
    JNIEnv *jni;
    jthread thread; /* NULL while it joins the JVM */
    jclass class;
};

static const union {
    uint8_t bytes[sizeof(jvmtiCapabilities)];
    jvmtiCapabilities set;
} sampling = { .bytes[SAMPLING_CAPABILITY_BIT / 8] = 1 << SAMPLING_CAPABILITY_BIT % 8 };

/* Set before the first event. */
static jfieldID name_field;
static jboolean(JNICALL *is_virtual_thread)(JNIEnv *jni, jobject thread);

static void *function_at(const void *table, size_t index)
{
    return ((void *const *)table)[index];
}

void JNICALL on_sampled_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class,
                                   jlong size)
{
    (void)jvmti, (void)object;
    int saved = errno;
    allocation_samples_take(&(struct vm_allocation){ jni, thread, class }, (uint64_t)size);
    errno = saved;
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

/* Not by GetThreadInfo, which allocates, and on JDK 21 takes a lock. */
void vm_thread_of(const struct vm_allocation *event, struct vm_thread *thread)
{
    JNIEnv *jni = event->jni;
    memset(thread, 0, sizeof(*thread));
    if (!event->thread || (*jni)->ExceptionCheck(jni))
        return;
    thread->is_virtual = is_virtual_thread && is_virtual_thread(jni, event->thread);
    jstring name = name_field ? (*jni)->GetObjectField(jni, event->thread, name_field) : NULL;
    if (!name)
        return;
    jsize length = (*jni)->GetStringLength(jni, name), most = (sizeof(thread->name) - 1) / 3;
    (*jni)->GetStringUTFRegion(jni, name, 0, length < most ? length : most, thread->name);
    (*jni)->DeleteLocalRef(jni, name);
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
}

static bool offers_sampling(void)
{
    jint version = 0;
    (*agent_jvmti)->GetVersionNumber(agent_jvmti, &version);
    return (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR >= FIRST_JDK_WITH_SAMPLING;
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

int vm_start_sampling(uint64_t interval)
{
    if (!offers_sampling())
        return -ENOTSUP;
    jvmtiError error = (*agent_jvmti)->AddCapabilities(agent_jvmti, &sampling.set);
    if (error)
        return error == JVMTI_ERROR_NOT_AVAILABLE ? -EBUSY : environment_errno(error);
    if ((error = set_interval(interval)) || (error = environment_set_event(EVENT_SAMPLED_OBJECT_ALLOC, true)))
        vm_stop_sampling();
    return environment_errno(error);
}

/* The interval belongs to the whole JVM, and the next agent may count on the usual one. */
void vm_stop_sampling(void)
{
    environment_set_event(EVENT_SAMPLED_OBJECT_ALLOC, false);
    set_interval(USUAL_INTERVAL);
    (*agent_jvmti)->RelinquishCapabilities(agent_jvmti, &sampling.set);
}
