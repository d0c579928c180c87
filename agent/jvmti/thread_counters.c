#include "agent/jvmti/thread_counters.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/jvmti/vm_tables.h"

#define THREAD_SIZE_MAX 65536
#define TLAB_SIZE_MAX ((uint64_t)1 << 34)
#define READ_ATTEMPTS 3

/* The counter leaves out what lies in the thread's current TLAB. */
enum { RETIRED_BYTES, TLAB_START, TLAB_TOP, COUNTER_PARTS };

/* Offsets in a JavaThread, but for tid, which is in its OSThread. Set before the first event. */
static struct {
    bool is_known;
    jfieldID address_field; /* in java.lang.Thread; the field is 0 once the thread has ended */
    int64_t jni, parts[COUNTER_PARTS], os_thread, tid;
} layout;

static bool find_offsets(void)
{
    int64_t tlab = tables_offset_of("Thread", "_tlab"),
            start = tables_offset_of("ThreadLocalAllocBuffer", "_start"),
            top = tables_offset_of("ThreadLocalAllocBuffer", "_top");
    layout.parts[RETIRED_BYTES] = tables_offset_of("Thread", "_allocated_bytes");
    layout.parts[TLAB_START] = tlab + start;
    layout.parts[TLAB_TOP] = tlab + top;
    layout.os_thread = tables_offset_of("JavaThread", "_osthread");
    if (layout.os_thread < 0)
        layout.os_thread = tables_offset_of("Thread", "_osthread");
    layout.tid = tables_offset_of("OSThread", "_thread_id");
    return tlab >= 0 && start >= 0 && top >= 0 && layout.parts[RETIRED_BYTES] >= 0 && layout.os_thread >= 0 &&
           layout.tid >= 0;
}

static const char *own_thread(JNIEnv *jni)
{
    return (const char *)jni - layout.jni;
}

/* A thread's JNIEnv lies inside its JavaThread. The thread's own id proves the layout right. */
void counters_learn(JNIEnv *jni, jthread self)
{
    layout.address_field = (*jni)->GetFieldID(jni, (*jni)->GetObjectClass(jni, self), "eetop", "J");
    (*jni)->ExceptionClear(jni);
    if (!find_offsets() || !layout.address_field)
        return;
    layout.jni = (intptr_t)jni - (*jni)->GetLongField(jni, self, layout.address_field);
    if (layout.jni <= 0 || layout.jni >= THREAD_SIZE_MAX)
        return;
    const char *os_thread = *(const char *const *)(own_thread(jni) + layout.os_thread);
    layout.is_known = *(const int32_t *)(os_thread + layout.tid) == syscall(SYS_gettid);
}

bool counters_are_known(void)
{
    return layout.is_known;
}

/* The parts change one by one when a TLAB is retired, by its thread or by a collection. So they are read
 * twice, and count only if it is the same TLAB both times. */
static bool add_up(const uint64_t first[COUNTER_PARTS], const uint64_t second[COUNTER_PARTS], uint64_t *sum)
{
    uint64_t used = first[TLAB_START] ? first[TLAB_TOP] - first[TLAB_START] : 0;
    bool is_whole = first[RETIRED_BYTES] == second[RETIRED_BYTES] &&
                    first[TLAB_START] == second[TLAB_START] && used < TLAB_SIZE_MAX;
    *sum = second[RETIRED_BYTES] + (is_whole ? used : 0);
    return is_whole;
}

uint64_t counters_read_own(JNIEnv *jni)
{
    uint64_t parts[2 * COUNTER_PARTS], sum = 0;
    for (int attempt = 0; layout.is_known && attempt < READ_ATTEMPTS; attempt++) {
        for (int i = 0; i < 2 * COUNTER_PARTS; i++)
            parts[i] = __atomic_load_n((const uint64_t *)(own_thread(jni) + layout.parts[i % COUNTER_PARTS]),
                                       __ATOMIC_ACQUIRE);
        if (add_up(parts, parts + COUNTER_PARTS, &sum))
            break;
    }
    return sum;
}

/* The seed is the address of the thread's ThreadHeapSampler, which follows the counter. Were it a few words
 * away, the first distance would differ by less than a percent. */
uint32_t counters_own_seed(JNIEnv *jni)
{
    return (uint32_t)(uintptr_t)(own_thread(jni) + layout.parts[RETIRED_BYTES] + sizeof(uint64_t));
}

/* Another thread can end at any moment, and its memory be unmapped. The kernel then fails the write, where a
 * plain read would crash the JVM. */
static bool copy_safely(const int pipe[2], const struct iovec *from, int count, void *to, size_t size)
{
    return writev(pipe[1], from, count) > 0 && read(pipe[0], to, size) == (ssize_t)size;
}

bool counters_read_other(JNIEnv *jni, jthread thread, const int pipe[2], int32_t *tid, uint64_t *allocated)
{
    enum { OS_THREAD = 2 * COUNTER_PARTS, WORDS };
    uintptr_t address = (uintptr_t)(*jni)->GetLongField(jni, thread, layout.address_field);
    struct iovec from[WORDS];
    uint64_t words[WORDS];
    for (int i = 0; i < WORDS; i++) {
        int64_t offset = i == OS_THREAD ? layout.os_thread : layout.parts[i % COUNTER_PARTS];
        from[i] = (struct iovec){ (void *)(address + (uintptr_t)offset), sizeof(uint64_t) };
    }
    for (int attempt = 0; address && attempt < READ_ATTEMPTS; attempt++) {
        if (!copy_safely(pipe, from, WORDS, words, sizeof(words)))
            return false;
        if (!add_up(words, words + COUNTER_PARTS, allocated))
            continue;
        const struct iovec id = { (void *)(words[OS_THREAD] + (uintptr_t)layout.tid), sizeof(*tid) };
        return copy_safely(pipe, &id, 1, tid, sizeof(*tid)) && *tid > 0 &&
               (uintptr_t)(*jni)->GetLongField(jni, thread, layout.address_field) == address;
    }
    return false;
}
