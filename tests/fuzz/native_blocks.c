/* What an agent sends under -e nativemem. The walk of a stack has a target of its own. */
#include "attach/events/memory/native_blocks.h"

#include "attach/client/agent_records.h"
#include "tests/fuzz/support.h"

void make_seeds(void)
{
    const struct {
        struct {
            struct wire_head head;
            struct wire_native_sample block;
            uint64_t stack[2];
        } samples[2];
        struct wire_head frees_head;
        struct wire_native_free frees[2];
        struct wire_head lost_head;
        struct wire_native_lost lost;
    } seed = { { { { .size = sizeof(struct wire_native_sample) + 16, .type = WIRE_NATIVE_SAMPLE, .time = 9 },
                   { 1, 100, 4096, 0x7000, 12, 16, "main" } },
                 { { .size = sizeof(struct wire_native_sample) + 16, .type = WIRE_NATIVE_SAMPLE, .time = 5 },
                   { 2, 1 << 20, 4096, 0x7000, 13, 16, "worker" } } },
               { .size = sizeof(seed.frees), .type = WIRE_NATIVE_FREES },
               { { 1, 10 }, { 7, 11 } },
               { .size = sizeof(seed.lost), .type = WIRE_NATIVE_LOST },
               { 3, 12288 } };
    add_seed(&seed, sizeof(seed));
}

static uint64_t last_time;

static void take(struct event_sink *sink, struct raw_sample sample)
{
    (void)sink;
    require(sample.weight > 0 && sample.thread.id > 0 && sample.time >= last_time);
    last_time = sample.time;
}

static void name_thread(struct event_sink *sink, struct raw_sample *sample)
{
    (void)sink;
    require(strlen(sample->thread.kernel_name) < 16);
}

static void describe(void *context, const struct wire_native_sample *block, struct raw_sample *sample)
{
    (void)context;
    free(copy_bytes(block + 1, block->stack_size));
    sample->thread = (struct raw_thread){ block->tid, .kernel_name = block->thread };
    sample->chain = block->registers;
    sample->chain_size = 2;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inbox inbox = { -1, copy_bytes(data, size), .end = size };
    struct event_sink sink = { take, .name_thread = name_thread };
    struct native_blocks blocks = { { &sink, size % 3 ? 0 : 400 }, describe };
    char **copies = NULL;
    for (struct wire_head *record; agent_take_record(&inbox, &record) > 0;) {
        arrput(copies, copy_bytes(record, sizeof(*record) + record->size));
        native_blocks_take(&blocks, (const struct wire_head *)arrlast(copies));
        if (record->reserved)
            native_blocks_settle(&blocks);
    }
    native_blocks_settle(&blocks);
    last_time = 0;
    held_samples_store(&blocks.held);
    native_blocks_free(&blocks);
    free_strings(copies);
    free(inbox.bytes);
    return 0;
}
