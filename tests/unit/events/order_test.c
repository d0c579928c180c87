#include "attach/events/kernel/record_queue.h"
#include "attach/events/kernel/rings.h"
#include "tests/unit/support.h"

#define RING_WORDS 16

static char taken[256];

/* Each record here ends in its time, or has it fourth. */
static void note(void *context, const struct perf_event_header *record)
{
    (void)context;
    const uint64_t *words = (const uint64_t *)record;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    snprintf(taken + strlen(taken), 32, "%c%u ", is_sample ? 's' : 'm',
             (unsigned)words[is_sample ? 3 : record->size / 8 - 1]);
}

static void note_sized(void *context, const struct perf_event_header *record, size_t size)
{
    ck_assert_uint_eq(size, record->size);
    note(context, record);
}

static struct ring_sample record_at(uint32_t type, uint64_t time)
{
    return (struct ring_sample){ { type, 0, sizeof(struct ring_sample) }, .time = time };
}

static void put(struct ring *ring, uint32_t type, uint64_t time)
{
    struct ring_sample record = record_at(type, time);
    for (size_t at = 0; at < sizeof(record); at += 8, ring->control->data_head += 8)
        memcpy((char *)ring->data + ring->control->data_head % (RING_WORDS * sizeof(uint64_t)),
               (char *)&record + at, 8);
}

TEST(rings_are_read_in_order_of_time_across_cpus_and_around_their_ends)
{
    static struct perf_event_mmap_page pages[2] = { { .data_head = 112, .data_tail = 112 } };
    static uint64_t data[2][RING_WORDS];
    struct rings rings = { 0 };
    for (int cpu = 0; cpu < 2; cpu++)
        arrput(rings.each, ((struct ring){ cpu, -1, &pages[cpu], (char *)data[cpu], sizeof(data[cpu]),
                                           .tail = pages[cpu].data_tail }));
    put(&rings.each[0], PERF_RECORD_SAMPLE, 2);
    put(&rings.each[0], PERF_RECORD_SAMPLE, 3);
    put(&rings.each[0], PERF_RECORD_SAMPLE, 9);
    put(&rings.each[1], PERF_RECORD_MMAP2, 1);
    put(&rings.each[1], PERF_RECORD_EXIT, 4);
    rings_drain(&rings, 8, note, NULL);
    ck_assert_str_eq(taken, "m1 s2 s3 m4 ");
    ck_assert_uint_eq(pages[0].data_head - pages[0].data_tail, sizeof(struct ring_sample));
    put(&rings.each[1], PERF_RECORD_SAMPLE, 8);
    rings_drain(&rings, UINT64_MAX, note, NULL);
    ck_assert_str_eq(taken, "m1 s2 s3 m4 s8 s9 ");
    arrfree(rings.each);
}

TEST(perfs_records_wait_a_round_for_older_ones_of_other_cpus)
{
    struct perf_event_attr attr = perf_dummy_attr();
    struct perf_header header = { 0 };
    struct record_queue queue = { &header, note_sized };
    perf_header_add_event(&header, (const char *)&attr, attr.size, NULL, 0);
    const struct ring_sample round = record_at(PERF_RECORD_FINISHED_ROUND, 0);
    const struct ring_sample records[] = {
        record_at(PERF_RECORD_SAMPLE, 5), round, record_at(PERF_RECORD_SAMPLE, 7),
        record_at(PERF_RECORD_MMAP2, 4),  round, record_at(PERF_RECORD_COMM, 0),
        record_at(PERF_RECORD_SAMPLE, 6)
    };
    for (size_t i = 0; i < COUNT_OF(records); i++)
        record_queue_add(&queue, &records[i].header, sizeof(records[i]));
    ck_assert_str_eq(taken, "m4 s5 m0 ");
    record_queue_pass_until(&queue, UINT64_MAX);
    ck_assert_str_eq(taken, "m4 s5 m0 s6 s7 ");
    record_queue_free(&queue);
    perf_header_free(&header);
}
