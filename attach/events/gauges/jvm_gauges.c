#include "attach/events/gauges/jvm_gauges.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/gauges/allocation_total.h"
#include "attach/events/gauges/heap_usage.h"
#include "attach/events/gauges/heaviest_pools.h"
#include "attach/hotspot/settings.h"
#include "attach/os/symbols/elf_file.h"

/* The words that one system call reads. The heap's terms follow, and then its phase once more. */
enum {
    COLLECTIONS,
    IS_COLLECTING,
    EXITED_BYTES,
    THREADS_STARTED,
    COMPILE_TIME,
    SURVIVOR_0,
    SURVIVOR_1,
    OLD_GENERATION,
    FIRST_TERM
};

struct jvm_gauges {
    struct jvm *jvm;
    uint64_t exited_bytes_address; /* 0 without libjvm.so's symbols */
    bool is_set_up;
    struct java_threads *threads;
    struct heap_term *terms;
    uint64_t *addresses; /* an stb array, of those words; 0 for one that this JVM lacks */
    uint64_t heap_max, compile_time;
    bool has_counter_layout, has_missed_threads;
    struct thread_bytes meter;
    struct allocation_total total;
};

struct jvm_gauges *jvm_gauges_create(struct jvm *jvm)
{
    static const char *const symbol = "_ZN13ThreadService23_exited_allocated_bytesE";
    struct jvm_gauges *gauges = must_calloc(1, sizeof(*gauges));
    struct elf_file file;
    uint64_t offset = 0;
    if (elf_file_open(&file, jvm_open_libjvm(jvm)) == 0)
        elf_file_find_symbols(&file, &symbol, &offset, 1);
    elf_file_close(&file);
    *gauges = (struct jvm_gauges){ jvm, offset ? jvm->detected.libjvm.start + offset : 0,
                                   .compile_time = GAUGE_UNKNOWN };
    return gauges;
}

void jvm_gauges_free(struct jvm_gauges *gauges)
{
    if (!gauges)
        return;
    thread_bytes_free(&gauges->meter);
    java_threads_free(gauges->threads);
    arrfree(gauges->terms);
    arrfree(gauges->addresses);
    free(gauges);
}

static void list_words(struct jvm_gauges *gauges, const struct live_counters *counters)
{
    const struct java_threads *threads = gauges->threads;
    bool counts_nanoseconds = hsperfdata_number(&counters->copy, "sun.os.hrt.frequency") == (int64_t)SECOND;
    const uint64_t first[FIRST_TERM] = {
        [COLLECTIONS] = threads->heap.address + (uint64_t)threads->layout.vm.collection_count,
        [IS_COLLECTING] = threads->heap.address + (uint64_t)threads->layout.is_collecting,
        [EXITED_BYTES] = gauges->exited_bytes_address,
        [THREADS_STARTED] = live_counters_number(counters, "java.threads.started"),
        [COMPILE_TIME] = counts_nanoseconds ? live_counters_number(counters, "java.ci.totalTime") : 0,
        [SURVIVOR_0] = live_counters_number(counters, "sun.gc.generation.0.space.1.used"),
        [SURVIVOR_1] = live_counters_number(counters, "sun.gc.generation.0.space.2.used"),
        [OLD_GENERATION] = live_counters_number(counters, "sun.gc.generation.1.space.0.used"),
    };
    for (size_t i = 0; i < FIRST_TERM; i++)
        arrput(gauges->addresses, first[i]);
    for (size_t i = 0; i < arrlenu(gauges->terms); i++)
        arrput(gauges->addresses, gauges->terms[i].address);
    arrput(gauges->addresses, first[COLLECTIONS]);
}

/* A launched JVM comes to us before it has a heap, and it makes its counters one by one. */
static bool set_up(struct jvm_gauges *gauges)
{
    struct jvm *jvm = gauges->jvm;
    if (!gauges->threads && !(gauges->threads = java_threads_open(jvm)))
        return false;
    struct live_counters counters = live_counters_read(jvm->memory, &gauges->threads->layout.vm);
    gauges->is_set_up =
        !counters.copy.bytes || hsperfdata_number(&counters.copy, "sun.rt.vmInitDoneTime") != 0;
    if (gauges->is_set_up) {
        gauges->terms = heap_usage_terms(jvm, gauges->threads->heap.address, &counters);
        gauges->heap_max = jvm_number_flag(jvm, "MaxHeapSize");
        gauges->meter.list = &gauges->threads->list;
        gauges->has_counter_layout = counter_layout_load(&gauges->meter.layout, jvm->structs);
        list_words(gauges, &counters);
    }
    free(counters.copy.bytes);
    return gauges->is_set_up;
}

/* Returns an array like addresses, with GAUGE_UNKNOWN for what cannot be read. The caller frees it. */
static uint64_t *read_words(const struct jvm_gauges *gauges)
{
    size_t size = arrlenu(gauges->addresses), count = 0;
    uint64_t *words = must_calloc(size, sizeof(*words));
    struct jvm_range *ranges = must_calloc(size, sizeof(*ranges));
    for (size_t i = 0; i < size; i++) {
        words[i] = GAUGE_UNKNOWN;
        if (gauges->addresses[i])
            ranges[count++] = (struct jvm_range){ gauges->addresses[i], &words[i], sizeof(*words) };
    }
    jvm_read_many(gauges->jvm->memory, ranges, count);
    for (size_t i = 0; i < count; i++)
        if (!ranges[i].is_read)
            *(uint64_t *)ranges[i].out = GAUGE_UNKNOWN;
    free(ranges);
    return words;
}

/* The fields of the heap's phase are narrower than a word. */
static bool is_collecting(const struct jvm_gauges *gauges, const uint64_t *words)
{
    return (uint8_t)words[IS_COLLECTING] ||
           (uint32_t)words[COLLECTIONS] != (uint32_t)words[arrlenu(gauges->addresses) - 1];
}

static uint64_t heap_used(const struct jvm_gauges *gauges, const uint64_t *words)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < arrlenu(gauges->terms); i++) {
        if (words[FIRST_TERM + i] == GAUGE_UNKNOWN)
            return GAUGE_UNKNOWN;
        sum += gauges->terms[i].is_subtracted ? -words[FIRST_TERM + i] : words[FIRST_TERM + i];
    }
    return gauges->terms && sum <= gauges->heap_max && !is_collecting(gauges, words) ? sum : GAUGE_UNKNOWN;
}

static uint64_t heap_kept(const struct jvm_gauges *gauges, const uint64_t *words)
{
    uint64_t sum = 0;
    for (int i = SURVIVOR_0; i <= OLD_GENERATION; i++) {
        if (words[i] > gauges->heap_max)
            return GAUGE_UNKNOWN;
        sum += words[i];
    }
    return is_collecting(gauges, words) ? GAUGE_UNKNOWN : sum;
}

/* After a reading that missed the threads, their gains are of more than one interval, and are dropped. */
static void read_allocations(struct jvm_gauges *gauges, const struct jvm_totals *now,
                             struct gauge_reading *reading)
{
    struct thread_gains gains;
    bool follows_miss = gauges->has_missed_threads;
    gauges->has_missed_threads = !thread_bytes_read_active(&gauges->meter, &gains);
    if (gauges->has_missed_threads)
        return;
    bool needs_all = follows_miss || allocation_total_needs_all(&gauges->total, now, &gains);
    if (needs_all)
        thread_bytes_read_resting(&gauges->meter, &gains);
    uint64_t bytes = allocation_total_advance(&gauges->total, now, &gains, needs_all);
    if (follows_miss)
        return;
    reading->values[GAUGE_ALLOCATED] = bytes;
    heaviest_pools_name_threads(&gauges->meter, gauges->threads, gains.bytes);
    heaviest_pools_find(&gauges->meter, reading);
}

bool jvm_gauges_read(struct jvm_gauges *gauges, struct gauge_reading *reading, bool can_wait)
{
    if (!gauges->is_set_up && !set_up(gauges))
        return true;
    uint64_t *words = read_words(gauges);
    bool waits = can_wait && is_collecting(gauges, words);
    const struct jvm_totals now = { heap_used(gauges, words), (uint32_t)words[COLLECTIONS],
                                    words[EXITED_BYTES], words[THREADS_STARTED] };
    uint64_t compile_time = words[COMPILE_TIME], kept = heap_kept(gauges, words);
    free(words);
    if (waits)
        return false;
    reading->values[GAUGE_HEAP_USED] = now.heap_used;
    reading->values[GAUGE_HEAP_KEPT] = kept;
    if (gauges->heap_max)
        reading->values[GAUGE_HEAP_MAX] = gauges->heap_max;
    if (compile_time != GAUGE_UNKNOWN && compile_time >= gauges->compile_time)
        reading->values[GAUGE_COMPILE_TIME] = compile_time - gauges->compile_time;
    gauges->compile_time = compile_time;
    if (gauges->has_counter_layout)
        read_allocations(gauges, &now, reading);
    return true;
}
