#include "attach/events/memory/native_blocks.h"

#include <errno.h>

#include "tests/unit/support.h"

#define INTERVAL 1000

struct block_record {
    struct wire_head head;
    struct wire_native_sample block;
};

static uint64_t stored, described[8];
static size_t described_count;

static void take(struct event_sink *sink, struct raw_sample sample)
{
    (void)sink;
    stored += sample.weight;
}

static void name_thread(struct event_sink *sink, struct raw_sample *sample)
{
    (void)sink, (void)sample;
}

static void describe(void *context, const struct wire_native_sample *block, struct raw_sample *sample)
{
    (void)context;
    described[described_count++] = block->id;
    sample->chain = block->registers;
    sample->chain_size = 2;
}

static struct event_sink sink = { take, .name_thread = name_thread };
static struct native_blocks blocks = { { &sink }, describe, .from = 10, .until = 100 };

static struct block_record block_record(uint64_t id, uint64_t time, uint64_t size)
{
    return (struct block_record){
        { .size = sizeof(struct wire_native_sample), .type = WIRE_NATIVE_SAMPLE, .time = time },
        { id, size, INTERVAL, .tid = 1 }
    };
}

static void tell_of_free(uint64_t id, uint64_t time)
{
    const struct {
        struct wire_head head;
        struct wire_native_free free;
    } record = { { .size = sizeof(record.free), .type = WIRE_NATIVE_FREES, .time = time }, { id, time } };
    ck_assert_int_eq(native_blocks_take(&blocks, &record.head), 0);
}

TEST(only_blocks_of_the_recording_count_and_a_free_after_its_end_still_does)
{
    const struct block_record records[] = { block_record(1, 9, 1),      block_record(2, 50, 1),
                                            block_record(3, 20, 5000),  block_record(4, 30, 1),
                                            block_record(5, 99, 40000), block_record(6, 100, 1) };
    for (size_t i = 0; i < COUNT_OF(records); i++)
        ck_assert_int_eq(native_blocks_take(&blocks, &records[i].head), 0);
    tell_of_free(4, 60);
    native_blocks_settle(&blocks);
    ck_assert_uint_eq(described_count, 3);
    ck_assert(described[0] == 3 && described[1] == 2 && described[2] == 5);

    tell_of_free(5, 120);
    held_samples_store(&blocks.held);
    ck_assert_uint_eq(stored, INTERVAL + 5000);
    native_blocks_free(&blocks);
}

TEST(a_block_that_claims_more_stack_than_it_has_or_an_endless_name_is_refused)
{
    struct block_record longer = block_record(1, 20, 1), endless = longer;
    longer.block.stack_size = 8;
    memset(endless.block.thread, 'x', sizeof(endless.block.thread));
    ck_assert_int_eq(native_blocks_take(&blocks, &longer.head), -EPROTO);
    ck_assert_int_eq(native_blocks_take(&blocks, &endless.head), -EPROTO);
    ck_assert_ptr_null(blocks.arrived);
}
