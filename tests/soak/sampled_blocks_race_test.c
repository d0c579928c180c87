/* Threads add, resize and free sampled blocks while the sender reports them, and recordings come and go. */
#include <pthread.h>
#include <sched.h>

#include "agent/native_memory/sampled_blocks.h"
#include "tests/unit/support.h"

#define THREAD_COUNT 4
#define ADDRESS_COUNT 64
#define STEP_COUNT 20000
#define ID_MAX (THREAD_COUNT * STEP_COUNT)

/* The addresses go from thread to thread, as an allocator hands them out. A sample's size is its serial. */
static struct block {
    atomic_bool is_taken;
    uint64_t serial; /* 0 while it is free */
} blocks[ADDRESS_COUNT];

static _Atomic uint64_t last_serial;
static atomic_int running;
static uint64_t serial_of[ID_MAX + 1], last_id, lost;

static void step(struct block *block, unsigned choice)
{
    uintptr_t address = (uintptr_t)block;
    if (!block->serial) {
        block->serial = ++last_serial;
        struct wire_native_sample sample = { .size = block->serial, .stack_size = sizeof(block->serial) };
        blocks_add(address, 0, &sample, &block->serial);
        return;
    }
    int entry = blocks_detach(address);
    bool is_freed = choice % 4 != 0;
    if (entry != NO_ENTRY)
        blocks_settle(entry, address, is_freed);
    if (is_freed)
        block->serial = 0;
}

static void *work(void *number)
{
    unsigned seed = (unsigned)(uintptr_t)number;
    for (int i = 0; i < STEP_COUNT; i++) {
        struct block *block = &blocks[rand_r(&seed) % ADDRESS_COUNT];
        if (atomic_exchange(&block->is_taken, true))
            continue;
        step(block, (unsigned)rand_r(&seed));
        block->is_taken = false;
        if (i % 256 == 0)
            sched_yield();
    }
    running--;
    return NULL;
}

static int hear(void *unused, enum wire_type type, uint64_t time, const void *payload, size_t size)
{
    (void)unused;
    (void)time;
    const struct wire_native_sample *sample = payload;
    const struct wire_native_free *frees = payload;
    if (type == WIRE_NATIVE_SAMPLE) {
        ck_assert(sample->id == ++last_id && memcmp(sample + 1, &sample->size, sizeof(sample->size)) == 0);
        serial_of[sample->id] = sample->size;
    }
    for (size_t i = 0; type == WIRE_NATIVE_FREES && i < size / sizeof(*frees); i++) {
        ck_assert(frees[i].id <= last_id && serial_of[frees[i].id]);
        serial_of[frees[i].id] = 0;
    }
    lost += type == WIRE_NATIVE_LOST;
    return 0;
}

static void run_threads(void (*meanwhile)(void))
{
    pthread_t threads[THREAD_COUNT];
    ck_assert_int_eq(blocks_open(), 0);
    running = THREAD_COUNT;
    for (uintptr_t i = 0; i < THREAD_COUNT; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    while (running)
        meanwhile();
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
}

static void report(void)
{
    ck_assert_int_eq(blocks_report(hear, NULL), 0);
}

TEST(what_the_reader_holds_is_exactly_what_was_not_freed)
{
    run_threads(report);
    report();
    uint64_t heard_sum = 0, true_sum = 0;
    for (uint64_t id = 1; id <= last_id; id++)
        heard_sum += serial_of[id];
    for (int i = 0; i < ADDRESS_COUNT; i++)
        true_sum += blocks[i].serial;
    ck_assert(true_sum > 0 && lost == 0);
    ck_assert_uint_eq(heard_sum, true_sum);
}

static void end_and_begin_again(void)
{
    blocks_freeze();
    report();
    while (blocks_open() == -EAGAIN)
        sched_yield();
    last_id = 0;
    report();
}

TEST(recordings_end_and_begin_under_the_threads)
{
    run_threads(end_and_begin_again);
    for (int i = 0; i < ADDRESS_COUNT; i++)
        blocks_remove((uintptr_t)&blocks[i]);
    report();
    ck_assert(blocks_are_at_rest() && blocks_live_count() == 0 && blocks_unsent_count() == 0);
}
