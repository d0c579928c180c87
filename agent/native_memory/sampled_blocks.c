#include "agent/native_memory/sampled_blocks.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

#include "agent/shared/clock.h"
#include "agent/shared/sparse_memory.h"

#define ENTRY_COUNT (BUCKET_COUNT * BUCKET_SIZE)
#define FREES_PER_RECORD 256

/* While a sample waits in a buffer, its entry's state is that buffer's number plus 1. The sender tries to
 * change this to SENT, and a thread that frees the block tries to change it to EMPTY. Whoever succeeds
 * releases the buffer. A free after SENT sets FREED, which the sender reports and then changes to EMPTY. */
enum { EMPTY = 0, SENT = STACK_BUFFER_COUNT + 1, FREED };

struct entry {
    _Atomic uint32_t state;
    uint64_t id; /* only the sender uses it */
    uint64_t freed_at;
};

struct stack_buffer {
    _Atomic int entry;
    uint64_t time;
    struct wire_native_sample sample;
    char stack[NATIVE_STACK_MAX];
};

_Static_assert(offsetof(struct stack_buffer, stack) ==
                   offsetof(struct stack_buffer, sample) + sizeof(struct wire_native_sample),
               "they are sent as one payload");

struct table {
    _Atomic uint64_t buckets_with_frees[BUCKET_COUNT / 64];
    _Atomic uint64_t lost_samples, lost_bytes;
    uint64_t last_id;
    size_t live_count;
    struct entry entries[ENTRY_COUNT];
    struct stack_buffer buffers[STACK_BUFFER_COUNT];
};

_Static_assert(sizeof(struct table) + (8 << 20) <= NATIVE_SAMPLER_SIZE_MAX,
               "with the addresses, the list of mappings, and a stack");

_Alignas(64) _Atomic uint8_t taken_entries[BUCKET_COUNT];

/* Each entry's address, or 0. A hook may be about to read it at any time, so it is never unmapped. */
static _Atomic uintptr_t *_Atomic addresses;

/* Other threads than the sender use the table only between enter and leave. */
static struct table *table;
static struct {
    _Alignas(64) atomic_bool is_open;
    atomic_uint users;
    _Atomic uint64_t taken_buffers[STACK_BUFFER_COUNT / 64];
} usage;

static void leave(void)
{
    usage.users--;
}

static bool enter(void)
{
    if (!usage.is_open)
        return false;
    usage.users++;
    if (usage.is_open)
        return true;
    leave();
    return false;
}

static uint64_t bit(size_t number)
{
    return (uint64_t)1 << number % 64;
}

/* Takes the lowest, so that few buffers ever become resident. Returns -1 if all are taken. */
static int take_buffer(void)
{
    for (int word = 0; word < STACK_BUFFER_COUNT / 64; word++) {
        for (uint64_t taken = usage.taken_buffers[word]; ~taken;) {
            int lowest = __builtin_ctzll(~taken);
            if (atomic_compare_exchange_weak(&usage.taken_buffers[word], &taken, taken | bit(lowest)))
                return word * 64 + lowest;
        }
    }
    return -1;
}

static void release_buffer(unsigned buffer)
{
    usage.taken_buffers[buffer / 64] &= ~bit(buffer);
}

unsigned blocks_unsent_count(void)
{
    unsigned count = 0;
    for (int word = 0; word < STACK_BUFFER_COUNT / 64; word++)
        count += (unsigned)__builtin_popcountll(usage.taken_buffers[word]);
    return count;
}

static int take_entry(size_t bucket)
{
    for (uint8_t taken = taken_entries[bucket]; taken != UINT8_MAX;) {
        int lowest = __builtin_ctz(~(unsigned)taken);
        if (atomic_compare_exchange_weak(&taken_entries[bucket], &taken, taken | 1U << lowest))
            return (int)bucket * BUCKET_SIZE + lowest;
    }
    return NO_ENTRY;
}

static void release_entry(int entry)
{
    taken_entries[entry / BUCKET_SIZE] &= (uint8_t) ~(1U << entry % BUCKET_SIZE);
}

void blocks_add(uintptr_t address, uint64_t time, const struct wire_native_sample *sample, const void *stack)
{
    if (!enter())
        return;
    int number = take_buffer(), entry = number < 0 ? NO_ENTRY : take_entry(bucket_of(address));
    if (entry != NO_ENTRY) {
        struct stack_buffer *buffer = &table->buffers[number];
        buffer->entry = entry;
        buffer->time = time;
        buffer->sample = *sample;
        memcpy(buffer->stack, stack, sample->stack_size);
        table->entries[entry].state = (uint32_t)number + 1;
        addresses[entry] = address;
    } else {
        if (number >= 0)
            release_buffer((unsigned)number);
        table->lost_bytes += native_sample_weight(sample->size, sample->interval);
        table->lost_samples++;
    }
    leave();
}

int blocks_detach(uintptr_t address)
{
    size_t bucket = bucket_of(address);
    for (unsigned taken = address ? taken_entries[bucket] : 0; taken; taken &= taken - 1) {
        int entry = (int)bucket * BUCKET_SIZE + __builtin_ctz(taken);
        if (addresses[entry] != address || !enter())
            continue;
        uintptr_t expected = address;
        if (atomic_compare_exchange_strong(&addresses[entry], &expected, 0))
            return entry;
        leave();
    }
    return NO_ENTRY;
}

static void mark_freed(int number)
{
    struct entry *entry = &table->entries[number];
    uint32_t state = entry->state;
    if (state != SENT && atomic_compare_exchange_strong(&entry->state, &state, EMPTY)) {
        release_buffer(state - 1);
        release_entry(number);
        return;
    }
    size_t bucket = (size_t)number / BUCKET_SIZE;
    entry->freed_at = clock_now();
    entry->state = FREED;
    table->buckets_with_frees[bucket / 64] |= bit(bucket);
}

void blocks_settle(int entry, uintptr_t address, bool was_freed)
{
    if (was_freed)
        mark_freed(entry);
    else
        addresses[entry] = address;
    leave();
}

void blocks_remove(uintptr_t address)
{
    int entry = blocks_detach(address);
    if (entry != NO_ENTRY)
        blocks_settle(entry, address, true);
}

int blocks_open(void)
{
    blocks_close();
    if (table)
        return -EAGAIN;
    if (!addresses)
        addresses = sparse_memory_map(sizeof(uintptr_t[ENTRY_COUNT]));
    if (!addresses || !(table = sparse_memory_map(sizeof(*table))))
        return -ENOMEM;
    usage.is_open = true;
    return 0;
}

void blocks_freeze(void)
{
    usage.is_open = false;
}

bool blocks_are_at_rest(void)
{
    return usage.users == 0;
}

void blocks_close(void)
{
    if (!table || !blocks_are_at_rest())
        return;
    /* The addresses are cleared here too, because madvise fails in a process that has locked its memory. */
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)
        for (unsigned taken = atomic_exchange(&taken_entries[bucket], 0); taken; taken &= taken - 1)
            addresses[bucket * BUCKET_SIZE + __builtin_ctz(taken)] = 0;
    for (int word = 0; word < STACK_BUFFER_COUNT / 64; word++)
        usage.taken_buffers[word] = 0;
    madvise((void *)addresses, sizeof(uintptr_t[ENTRY_COUNT]), MADV_DONTNEED);
    munmap(table, sizeof(*table));
    table = NULL;
}

static int report_samples(record_sender *send, void *context)
{
    int rc = 0;
    for (unsigned number = 0; rc == 0 && number < STACK_BUFFER_COUNT; number++) {
        if (!(usage.taken_buffers[number / 64] & bit(number)))
            continue;
        /* While the buffer is being filled, no entry has its number as its state. */
        struct stack_buffer *buffer = &table->buffers[number];
        struct entry *entry = &table->entries[atomic_load(&buffer->entry)];
        uint32_t unsent = number + 1;
        if (!atomic_compare_exchange_strong(&entry->state, &unsent, SENT))
            continue;
        entry->id = buffer->sample.id = ++table->last_id;
        table->live_count++;
        rc = send(context, WIRE_NATIVE_SAMPLE, buffer->time, &buffer->sample,
                  sizeof(buffer->sample) + buffer->sample.stack_size);
        release_buffer(number);
    }
    return rc;
}

/* Empties the bucket's entries that were freed, and returns how many it has written to frees. */
static size_t take_frees(int bucket, struct wire_native_free *frees)
{
    size_t count = 0;
    for (int number = bucket * BUCKET_SIZE; number < (bucket + 1) * BUCKET_SIZE; number++) {
        struct entry *entry = &table->entries[number];
        if (entry->state != FREED)
            continue;
        frees[count++] = (struct wire_native_free){ entry->id, entry->freed_at };
        entry->state = EMPTY;
        release_entry(number);
    }
    table->live_count -= count;
    return count;
}

static int report_frees(record_sender *send, void *context)
{
    struct wire_native_free frees[FREES_PER_RECORD];
    size_t count = 0;
    for (int word = 0; word < BUCKET_COUNT / 64; word++) {
        for (uint64_t marks = atomic_exchange(&table->buckets_with_frees[word], 0); marks;
             marks &= marks - 1) {
            count += take_frees(word * 64 + __builtin_ctzll(marks), frees + count);
            if (count + BUCKET_SIZE <= FREES_PER_RECORD)
                continue;
            int rc = send(context, WIRE_NATIVE_FREES, clock_now(), frees, count * sizeof(*frees));
            if (rc < 0)
                return rc;
            count = 0;
        }
    }
    return count ? send(context, WIRE_NATIVE_FREES, clock_now(), frees, count * sizeof(*frees)) : 0;
}

static int report_losses(record_sender *send, void *context)
{
    struct wire_native_lost lost = { .samples = atomic_exchange(&table->lost_samples, 0) };
    if (lost.samples == 0)
        return 0;
    lost.bytes = atomic_exchange(&table->lost_bytes, 0);
    return send(context, WIRE_NATIVE_LOST, clock_now(), &lost, sizeof(lost));
}

int blocks_report(record_sender *send, void *context)
{
    int rc = report_samples(send, context);
    if (rc == 0)
        rc = report_frees(send, context);
    return rc == 0 ? report_losses(send, context) : rc;
}

size_t blocks_live_count(void)
{
    return table->live_count;
}
