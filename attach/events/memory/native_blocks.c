#include "attach/events/memory/native_blocks.h"

#include <errno.h>

#include "attach/base/collections.h"

/* No process has a larger address space. */
#define BLOCK_SIZE_MAX ((uint64_t)1 << 56)

static const struct wire_native_sample *block_of(const struct wire_head *record)
{
    return (const struct wire_native_sample *)(record + 1);
}

static int take_block(struct native_blocks *blocks, const struct wire_head *record)
{
    const struct wire_native_sample *block = block_of(record);
    if (record->size < sizeof(*block) || block->stack_size > NATIVE_STACK_MAX ||
        block->stack_size != record->size - sizeof(*block) || block->size > BLOCK_SIZE_MAX ||
        block->interval == 0 || block->interval > BLOCK_SIZE_MAX || block->function >= BLOCK_SIZE_MAX ||
        block->tid <= 0 || block->tid >= FOREIGN_THREAD_IDS ||
        !memchr(block->thread, '\0', sizeof(block->thread)))
        return -EPROTO;
    if (record->time >= blocks->from && (!blocks->until || record->time < blocks->until))
        arrput(blocks->arrived, record);
    return 0;
}

static int take_frees(struct native_blocks *blocks, const struct wire_head *record)
{
    const struct wire_native_free *frees = (const struct wire_native_free *)(record + 1);
    if (record->size % sizeof(*frees) != 0)
        return -EPROTO;
    for (size_t i = 0; i < record->size / sizeof(*frees); i++) {
        held_samples_drop(&blocks->held, frees[i].id);
        hmputs(blocks->freed, ((struct freed_block){ frees[i].id }));
    }
    return 0;
}

int native_blocks_take(struct native_blocks *blocks, const struct wire_head *record)
{
    if (record->type == WIRE_NATIVE_SAMPLE)
        return take_block(blocks, record);
    if (record->type == WIRE_NATIVE_FREES)
        return take_frees(blocks, record);
    if (record->type != WIRE_NATIVE_LOST || record->size != sizeof(struct wire_native_lost))
        return -EPROTO;
    blocks->lost += ((const struct wire_native_lost *)(record + 1))->samples;
    return 0;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE((*(const struct wire_head *const *)a)->time, (*(const struct wire_head *const *)b)->time);
}

/* A history and the names of threads are both written in order of time. */
void native_blocks_settle(struct native_blocks *blocks)
{
    arrsort(blocks->arrived, compare_times); // NOLINT(bugprone-sizeof-expression): its elements are pointers
    for (size_t i = 0; i < arrlenu(blocks->arrived); i++) {
        const struct wire_native_sample *block = block_of(blocks->arrived[i]);
        if (hmgeti(blocks->freed, block->id) >= 0)
            continue;
        struct raw_sample sample = { .event = EVENT_NATIVEMEM,
                                     .time = blocks->arrived[i]->time,
                                     .weight = native_sample_weight(block->size, block->interval) };
        blocks->describe(blocks->context, block, &sample);
        held_samples_add(&blocks->held, block->id, sample);
    }
    arrclear(blocks->arrived);
    hmfree(blocks->freed);
}

void native_blocks_free(struct native_blocks *blocks)
{
    held_samples_free(&blocks->held);
    arrfree(blocks->arrived);
    hmfree(blocks->freed);
}
