#include "attach/events/gauges/thread_bytes.h"

#include <string.h>
#include <sys/param.h>

#include "attach/base/collections.h"

/* A thread counts as active for this many readings after it has allocated. */
#define ACTIVE_READINGS 10

#define BATCH_SIZE 128
#define READ_ATTEMPTS 3

/* The fields lie within this many bytes, and one range costs the kernel half of what two do. */
#define EXTENT_MAX 2048

/* Larger numbers come from memory that is no thread any more. */
#define TLAB_SIZE_MAX ((uint64_t)1 << 34)
#define GAIN_MAX ((uint64_t)1 << 42)

struct counter {
    uint64_t retired, tlab_start, tlab_top, os_thread;
};

/* The part of a JavaThread that holds those. */
struct extent {
    int64_t start;
    size_t size;
};

bool counter_layout_load(struct counter_layout *layout, struct vm_structs *structs)
{
    int64_t tlab = vm_field(structs, "Thread::_tlab"),
            start = vm_field(structs, "ThreadLocalAllocBuffer::_start"),
            top = vm_field(structs, "ThreadLocalAllocBuffer::_top");
    *layout =
        (struct counter_layout){ vm_field(structs, "Thread::_allocated_bytes"), tlab + start, tlab + top };
    return tlab >= 0 && start >= 0 && top >= 0 && layout->retired_bytes >= 0;
}

static struct extent extent_of(const struct thread_bytes *meter)
{
    const struct counter_layout *layout = &meter->layout;
    int64_t os_thread = meter->list->layout->os_thread,
            low = MIN(MIN(layout->retired_bytes, os_thread), MIN(layout->tlab_start, layout->tlab_top)),
            high = MAX(MAX(layout->retired_bytes, os_thread), MAX(layout->tlab_start, layout->tlab_top));
    return (struct extent){ low, (size_t)(high - low) + sizeof(uint64_t) };
}

static struct counter counter_in(const struct thread_bytes *meter, const char *copy, struct extent extent)
{
    struct counter counter;
    memcpy(&counter.retired, copy + (meter->layout.retired_bytes - extent.start), 8);
    memcpy(&counter.tlab_start, copy + (meter->layout.tlab_start - extent.start), 8);
    memcpy(&counter.tlab_top, copy + (meter->layout.tlab_top - extent.start), 8);
    memcpy(&counter.os_thread, copy + (meter->list->layout->os_thread - extent.start), 8);
    return counter;
}

static uint64_t in_tlab(struct counter counter)
{
    return counter.tlab_start ? counter.tlab_top - counter.tlab_start : 0;
}

static void forget_name(struct metered_thread *thread)
{
    free(thread->name);
    free(thread->pool);
    thread->name = thread->pool = NULL;
}

static void note_end(struct metered_thread *thread, struct thread_gains *gains)
{
    gains->ended++;
    gains->bytes_of_ended += thread->bytes;
    forget_name(thread);
}

/* A new thread often gets the address of one that has ended. A counter that was caught while its TLAB was
 * being retired can be too high by that TLAB, and then stands still until the thread has caught up. */
static void take_counter(struct thread_bytes *meter, struct metered_thread *thread, pid_t id, uint64_t bytes,
                         struct thread_gains *gains)
{
    if (thread->id && thread->id != id) {
        note_end(thread, gains);
        gains->begun++;
        thread->bytes = 0;
    }
    thread->id = id;
    if (thread->is_from_before)
        thread->bytes = bytes;
    thread->is_from_before = false;
    if (bytes <= thread->bytes || bytes - thread->bytes > GAIN_MAX)
        return;
    thread->gained = bytes - thread->bytes;
    thread->bytes = bytes;
    thread->last_gain = meter->readings;
    gains->bytes += thread->gained;
}

/* A counter's parts change one by one when a TLAB is retired. So one that has changed is read again, with the
 * thread's id, and counts only if both readings have the same TLAB. Leaves the others at the start of
 * threads, and returns their number. */
static size_t read_batch(struct thread_bytes *meter, struct metered_thread **threads, size_t count,
                         char *copies, struct thread_gains *gains)
{
    const struct extent extent = extent_of(meter);
    struct jvm_range ranges[2 * BATCH_SIZE];
    struct counter first[BATCH_SIZE];
    pid_t ids[BATCH_SIZE];
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct jvm_range){ threads[i]->key + (uint64_t)extent.start, copies + i * extent.size,
                                        extent.size };
    jvm_read_many(meter->list->memory, ranges, count);

    size_t changed = 0, torn = 0;
    for (size_t i = 0; i < count; i++) {
        if (!ranges[i].is_read)
            continue;
        first[changed] = counter_in(meter, ranges[i].out, extent);
        if (!threads[i]->id || first[changed].retired + in_tlab(first[changed]) != threads[i]->bytes)
            threads[changed++] = threads[i];
    }
    for (size_t i = 0; i < changed; i++) {
        ranges[2 * i] = (struct jvm_range){ threads[i]->key + (uint64_t)extent.start,
                                            copies + i * extent.size, extent.size };
        ranges[2 * i + 1] =
            (struct jvm_range){ first[i].os_thread + (uint64_t)meter->list->layout->os_thread_id, &ids[i],
                                sizeof(*ids) };
    }
    jvm_read_many(meter->list->memory, ranges, 2 * changed);

    for (size_t i = 0; i < changed; i++) {
        if (!ranges[2 * i].is_read || !ranges[2 * i + 1].is_read || ids[i] <= 0)
            continue;
        struct counter second = counter_in(meter, ranges[2 * i].out, extent);
        if (second.retired == first[i].retired && second.tlab_start == first[i].tlab_start &&
            second.os_thread == first[i].os_thread && in_tlab(first[i]) < TLAB_SIZE_MAX)
            take_counter(meter, threads[i], ids[i], second.retired + in_tlab(first[i]), gains);
        else
            threads[torn++] = threads[i];
    }
    return torn;
}

static bool is_active(const struct thread_bytes *meter, const struct metered_thread *thread)
{
    return !thread->id || (thread->last_gain && thread->last_gain + ACTIVE_READINGS >= meter->readings);
}

static void read_threads(struct thread_bytes *meter, bool are_active, struct thread_gains *gains)
{
    size_t size = extent_of(meter).size;
    if (size > EXTENT_MAX)
        return;
    char *copies = must_realloc(NULL, BATCH_SIZE * size);
    for (size_t next = 0; next < hmlenu(meter->threads);) {
        struct metered_thread *batch[BATCH_SIZE];
        size_t count = 0;
        for (; next < hmlenu(meter->threads) && count < BATCH_SIZE; next++)
            if (is_active(meter, &meter->threads[next]) == are_active)
                batch[count++] = &meter->threads[next];
        for (int attempt = 0; count > 0 && attempt < READ_ATTEMPTS; attempt++)
            count = read_batch(meter, batch, count, copies, gains);
    }
    free(copies);
}

static void follow_list(struct thread_bytes *meter, struct thread_gains *gains)
{
    for (size_t i = 0; i < arrlenu(meter->addresses); i++) {
        struct metered_thread *known = hmgetp_null(meter->threads, meter->addresses[i]);
        if (known) {
            known->listed = meter->readings;
            continue;
        }
        struct metered_thread begun = { meter->addresses[i], .listed = meter->readings,
                                        .is_from_before = meter->readings == 1 };
        hmputs(meter->threads, begun);
        gains->begun++;
    }
    for (size_t i = hmlenu(meter->threads); i-- > 0;) {
        if (meter->threads[i].listed == meter->readings)
            continue;
        note_end(&meter->threads[i], gains);
        (void)hmdel(meter->threads, meter->threads[i].key);
    }
}

bool thread_bytes_read_active(struct thread_bytes *meter, struct thread_gains *gains)
{
    uint64_t *addresses = NULL;
    *gains = (struct thread_gains){ 0 };
    if (!thread_list_read_all(meter->list, meter->addresses, &addresses)) {
        arrfree(addresses);
        return false;
    }
    bool is_same = arrlen(addresses) == arrlen(meter->addresses) &&
                   memcmp(addresses, meter->addresses, arrlenu(addresses) * sizeof(*addresses)) == 0;
    arrfree(meter->addresses);
    meter->addresses = addresses;
    meter->readings++;
    if (!is_same)
        follow_list(meter, gains);
    for (size_t i = 0; i < hmlenu(meter->threads); i++)
        meter->threads[i].gained = 0;
    read_threads(meter, true, gains);
    return true;
}

void thread_bytes_read_resting(struct thread_bytes *meter, struct thread_gains *gains)
{
    if (meter->readings > 1)
        read_threads(meter, false, gains);
}

void thread_bytes_free(struct thread_bytes *meter)
{
    for (size_t i = 0; i < hmlenu(meter->threads); i++)
        forget_name(&meter->threads[i]);
    hmfree(meter->threads);
    arrfree(meter->addresses);
}
