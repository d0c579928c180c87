/* JNI's weak references, and what each collector does with them. */
#include <string.h>

#include "agent/jvmti/allocations.h"
#include "agent/jvmti/environment.h"
#include "agent/jvmti/vm_tables.h"
#include "agent/vm.h"

/* A weak reference is the address of a word that points to the object, with a tag in its lowest bits. */
#define TAG_BITS ((uintptr_t)3)
#define WEAK_TAG 1

/* Generational ZGC keeps a pointer's colour in these bits, even that of a null pointer. */
#define COLOUR_BITS ((uint64_t)0xffff)

/* In earlier ones, IsSameObject can keep the object alive through a concurrent marking. Under -Xcheck:jni it
 * does so in all, since the check loads the object. */
#define FIRST_JDK_WITH_PEEKING 17

#define FIRST_JDK_WITH_ONLY_GENERATIONAL_Z 24

/* Set before the first event. */
static struct {
    bool is_known, reads_words;
    struct vm_collector collector;
    const int64_t *full_collections, *concurrent_pauses;
} jvm;

static JNIEnv *own_jni(void)
{
    JNIEnv *jni = NULL;
    (*agent_vm)->GetEnv(agent_vm, (void **)&jni, JNI_VERSION_1_6);
    return jni;
}

static bool is_on(const char *flag)
{
    const bool *value = tables_flag(flag);
    return value && *value;
}

static uint64_t size_flag(const char *flag)
{
    const size_t *value = tables_flag(flag);
    return value ? *value : 0;
}

static bool has_known_references(void)
{
    JNIEnv *jni = own_jni();
    jthread self;
    if ((*agent_jvmti)->GetCurrentThread(agent_jvmti, &self))
        return false;
    void *weak = vm_weak_new(&(struct vm_allocation){ jni, .object = self });
    bool is_known = ((uintptr_t)weak & TAG_BITS) == WEAK_TAG;
    (*jni)->DeleteWeakGlobalRef(jni, weak);
    (*jni)->DeleteLocalRef(jni, self);
    return is_known;
}

/* G1 frees a dead humongous array in a young collection, but not if a weak reference points to it. The young
 * collections of generational ZGC take all weak references for strong. */
static uint64_t size_kept_by_weak_references(void)
{
    if (is_on("UseG1GC"))
        return size_flag("G1HeapRegionSize") / 2 + 1;
    bool has_generations =
        vm_feature_version() >= FIRST_JDK_WITH_ONLY_GENERATIONAL_Z || is_on("ZGenerational");
    return is_on("UseZGC") && has_generations ? 0 : UINT64_MAX;
}

struct vm_collector vm_collector(void)
{
    if (jvm.is_known)
        return jvm.collector;
    bool is_g1 = is_on("UseG1GC"), has_full = is_g1 || is_on("UseSerialGC") || is_on("UseParallelGC"),
         is_readable = has_known_references();
    const char *const *mode = is_on("UseShenandoahGC") ? tables_flag("ShenandoahGCMode") : NULL;
    jvm.collector = (struct vm_collector){
        .moves_survivors = is_readable && (has_full || is_on("UseConcMarkSweepGC")),
        .has_young_cycles = mode && *mode && strcmp(*mode, "generational") == 0,
        .kept_from = size_kept_by_weak_references(),
        .heap_max = size_flag("MaxHeapSize"),
    };
    jvm.reads_words =
        is_readable && (vm_feature_version() < FIRST_JDK_WITH_PEEKING || is_on("CheckJNICalls"));
    jvm.full_collections = has_full ? tables_counter("sun.gc.collector.1.invocations") : NULL;
    jvm.concurrent_pauses = is_g1 ? tables_counter("sun.gc.collector.2.invocations") : NULL;
    jvm.is_known = true;
    return jvm.collector;
}

static uint32_t count_of(const int64_t *counter)
{
    return counter ? (uint32_t)__atomic_load_n(counter, __ATOMIC_ACQUIRE) : 0;
}

struct vm_old_collections vm_old_collections(void)
{
    return (struct vm_old_collections){ count_of(jvm.full_collections), count_of(jvm.concurrent_pauses) };
}

/* Any call that enters the JVM does so. */
void vm_await_end_of_pause(void)
{
    JNIEnv *jni = own_jni();
    (*jni)->IsSameObject(jni, NULL, NULL);
}

/* An exception that is pending belongs to the application. One that this call throws does not. */
void *vm_weak_new(const struct vm_allocation *event)
{
    JNIEnv *jni = event->jni;
    if ((*jni)->ExceptionCheck(jni))
        return NULL;
    jweak weak = (*jni)->NewWeakGlobalRef(jni, event->object);
    if (!weak)
        (*jni)->ExceptionClear(jni);
    return weak;
}

void *vm_weak_new_garbage(void)
{
    JNIEnv *jni = own_jni();
    jobject array = (*jni)->NewByteArray(jni, 0);
    if (!array) {
        (*jni)->ExceptionClear(jni);
        return NULL;
    }
    void *weak = vm_weak_new(&(struct vm_allocation){ jni, .object = array });
    (*jni)->DeleteLocalRef(jni, array);
    return weak;
}

uint64_t vm_weak_address(void *weak)
{
    return __atomic_load_n((const uint64_t *)((uintptr_t)weak & ~TAG_BITS), __ATOMIC_RELAXED);
}

/* IsSameObject knows of all dead objects when marking ends, whereas the words are cleared one by one. */
bool vm_weak_is_cleared(void *weak)
{
    if (jvm.reads_words)
        return !(vm_weak_address(weak) & ~COLOUR_BITS);
    JNIEnv *jni = own_jni();
    return (*jni)->IsSameObject(jni, weak, NULL);
}

void vm_weak_delete(void *weak)
{
    JNIEnv *jni = own_jni();
    if (jni)
        (*jni)->DeleteWeakGlobalRef(jni, weak);
}
