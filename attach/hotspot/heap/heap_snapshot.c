#include "attach/hotspot/heap/heap_snapshot.h"

#include <sys/param.h>

#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"

/* The kernel takes longer to find a page than to copy this much of it. */
#define BLOCK 512
#define PAGE 4096
#define BLOCKS_MAX 16384
#define INDEX_BITS 15
#define LOG_MAX (1 << 20)
#define NO_BLOCK UINT16_MAX

enum { FIRST_COPY, SECOND_COPY };

struct block {
    uint64_t address;
    uint16_t slot;  /* in the index */
    bool is_wanted; /* for the copy that is being made */
    bool is_copied[2];
};

struct logged_read {
    uint16_t block, offset, size;
};

struct heap_snapshot {
    struct jvm_memory port;
    const struct java_heap *live;
    struct java_heap heap;
    struct heap_phase phase;
    struct logged_read *log;
    struct jvm_range *ranges;
    size_t count, fetched;           /* of the blocks */
    uint16_t index[1 << INDEX_BITS]; /* a block's number plus one */
    struct block blocks[BLOCKS_MAX];
    char copies[2][BLOCKS_MAX][BLOCK]; /* only the part in use is ever touched */
};

static size_t find_or_add(struct heap_snapshot *snapshot, uint64_t address)
{
    size_t slot = hash_slot(address, INDEX_BITS);
    for (; snapshot->index[slot]; slot = (slot + 1) % COUNT_OF(snapshot->index))
        if (snapshot->blocks[snapshot->index[slot] - 1].address == address)
            return snapshot->index[slot] - 1U;
    if (snapshot->count == BLOCKS_MAX)
        return NO_BLOCK;
    snapshot->blocks[snapshot->count] = (struct block){ address, (uint16_t)slot, true };
    snapshot->index[slot] = (uint16_t)++snapshot->count;
    return snapshot->count - 1;
}

/* Neighbours within a page share a range, as they can be read either all or not at all. */
static void copy_wanted(struct heap_snapshot *snapshot, size_t first, int copy)
{
    arrclear(snapshot->ranges);
    for (size_t i = first; i < snapshot->count; i++) {
        const struct block *block = &snapshot->blocks[i];
        if (!block->is_wanted)
            continue;
        if (i > first && block[-1].is_wanted && block[-1].address + BLOCK == block->address &&
            block->address % PAGE != 0)
            arrlast(snapshot->ranges).size += BLOCK;
        else
            arrput(snapshot->ranges,
                   ((struct jvm_range){ block->address, snapshot->copies[copy][i], BLOCK }));
    }
    jvm_read_many(snapshot->live->memory, snapshot->ranges, arrlenu(snapshot->ranges));
    for (size_t i = 0; i < arrlenu(snapshot->ranges); i++) {
        const struct jvm_range *range = &snapshot->ranges[i];
        struct block *block =
            &snapshot->blocks[((char *)range->out - (char *)snapshot->copies[copy]) / BLOCK];
        for (size_t done = 0; done < range->size; done += BLOCK, block++) {
            block->is_copied[copy] = range->is_read;
            block->is_wanted = false;
        }
    }
    snapshot->fetched = snapshot->count;
}

static bool read_logged(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct heap_snapshot *snapshot = (struct heap_snapshot *)port;
    if (address % BLOCK + size > BLOCK)
        heap_snapshot_want(snapshot, address, size);
    for (size_t part; size > 0; address += part, size -= part) {
        if (arrlenu(snapshot->log) >= LOG_MAX)
            return false;
        size_t offset = address % BLOCK, block = find_or_add(snapshot, address - offset);
        part = MIN(size, BLOCK - offset);
        arrput(snapshot->log, ((struct logged_read){ (uint16_t)block, (uint16_t)offset, (uint16_t)part }));
        if (block != NO_BLOCK && block >= snapshot->fetched)
            copy_wanted(snapshot, snapshot->fetched, FIRST_COPY);
        if (block == NO_BLOCK || !snapshot->blocks[block].is_copied[FIRST_COPY])
            return false;
        out = mempcpy(out, snapshot->copies[FIRST_COPY][block] + offset, part);
    }
    return true;
}

struct heap_snapshot *heap_snapshot_create(const struct java_heap *live)
{
    struct heap_snapshot *snapshot = must_calloc(1, sizeof(*snapshot));
    snapshot->port.read = read_logged;
    snapshot->live = live;
    snapshot->heap = *live;
    snapshot->heap.memory = snapshot->heap.z.memory = &snapshot->port;
    return snapshot;
}

void heap_snapshot_free(struct heap_snapshot *snapshot)
{
    if (snapshot) {
        arrfree(snapshot->log);
        arrfree(snapshot->ranges);
    }
    free(snapshot);
}

const struct java_heap *heap_snapshot_heap(const struct heap_snapshot *snapshot)
{
    return &snapshot->heap;
}

bool heap_snapshot_begin(struct heap_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        snapshot->index[snapshot->blocks[i].slot] = 0;
    snapshot->count = snapshot->fetched = 0;
    arrclear(snapshot->log);
    snapshot->phase = java_heap_phase(snapshot->live);
    return !snapshot->phase.is_paused;
}

void heap_snapshot_want(struct heap_snapshot *snapshot, uint64_t address, size_t size)
{
    /* Hints leave room for the reads themselves. */
    for (size_t done = 0; address && done < address % BLOCK + size && snapshot->count < BLOCKS_MAX / 2;
         done += BLOCK)
        find_or_add(snapshot, address - address % BLOCK + done);
}

size_t heap_snapshot_mark(const struct heap_snapshot *snapshot)
{
    return arrlenu(snapshot->log);
}

struct read_span heap_snapshot_since(const struct heap_snapshot *snapshot, size_t mark)
{
    return (struct read_span){ mark, arrlenu(snapshot->log) };
}

void heap_snapshot_drop(struct heap_snapshot *snapshot, size_t mark)
{
    if (mark < arrlenu(snapshot->log))
        stbds_header(snapshot->log)->length = mark;
}

bool heap_snapshot_end(struct heap_snapshot *snapshot)
{
    for (size_t i = snapshot->fetched; i < snapshot->count; i++)
        snapshot->blocks[i].is_wanted = false;
    for (size_t i = 0; i < arrlenu(snapshot->log); i++)
        if (snapshot->log[i].block != NO_BLOCK)
            snapshot->blocks[snapshot->log[i].block].is_wanted = true;
    copy_wanted(snapshot, 0, SECOND_COPY);
    struct heap_phase after = java_heap_phase(snapshot->live);
    return !after.is_paused && after.number == snapshot->phase.number;
}

bool heap_snapshot_proves(const struct heap_snapshot *snapshot, struct read_span span)
{
    for (size_t i = span.from; i < span.to; i++) {
        struct logged_read read = snapshot->log[i];
        if (read.block == NO_BLOCK || !snapshot->blocks[read.block].is_copied[FIRST_COPY] ||
            !snapshot->blocks[read.block].is_copied[SECOND_COPY] ||
            memcmp(snapshot->copies[FIRST_COPY][read.block] + read.offset,
                   snapshot->copies[SECOND_COPY][read.block] + read.offset, read.size) != 0)
            return false;
    }
    return span.to < LOG_MAX;
}
