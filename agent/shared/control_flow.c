#include "agent/shared/control_flow.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Finding the loops takes a step for each edge and each loop around it. This bounds that for damaged code. */
#define STEPS_PER_BLOCK 256

/* What is noted for each offset in the code. The low bits hold how the block before it ends. */
enum {
    MARK_END = 7,
    MARK_START = 8,      /* a block starts here */
    MARK_NO_WAY_IN = 16, /* the instruction before does not run into this one */
    MARK_WORK = 32,      /* an instruction other than a nop starts here */
    MARK_BOUNDARY = 64,  /* any instruction does */
};

/* Marks are searched this many at a time. */
#define GROUP_SIZE 8

struct jump {
    uint32_t end, target;
};

struct scan {
    const struct machine_code *code;
    uint8_t *marks;
    uint32_t group_count;
    uint32_t *starts_before; /* for each group, the number of blocks that start before it */
    struct jump *jumps;      /* in order of address */
    uint32_t jump_count;
    uint32_t first_record; /* its offset */
    bool has_trap_request; /* since the last call or jump */
};

static void end_block(struct scan *scan, uint32_t offset, enum block_end end, bool goes_on)
{
    scan->marks[offset] =
        (uint8_t)((scan->marks[offset] & ~MARK_END) | end | MARK_START | (goes_on ? 0 : MARK_NO_WAY_IN));
    scan->has_trap_request = false;
}

static void note_jump(struct scan *scan, uint32_t end, struct instruction_effect jump)
{
    bool is_inside = jump.target >= 0 && jump.target < scan->code->size;
    if (is_inside)
        scan->jumps[scan->jump_count++] = (struct jump){ end, (uint32_t)jump.target };
    /* To retire a method, the JVM writes a jump over its entry. Threads that are past it still run on. */
    if (is_inside || jump.effect == EFFECT_BRANCH || end < scan->first_record)
        end_block(scan, end, BLOCK_GOES_ON, jump.effect == EFFECT_BRANCH || !is_inside);
    else
        end_block(scan, end, BLOCK_LEAVES, false);
}

/* Decodes from offset to stop, where an instruction is known to end. False if none does. */
static bool scan_stretch(struct scan *scan, uint32_t offset, uint32_t stop, bool is_at_record)
{
    while (offset < stop) {
        struct instruction_effect next = instruction_effect_at(scan->code, offset);
        if (next.effect == EFFECT_UNKNOWN || next.length > stop - offset)
            return false;
        scan->marks[offset] |= next.effect == EFFECT_PADDING ? MARK_BOUNDARY : MARK_BOUNDARY | MARK_WORK;
        offset += next.length;
        if (next.effect == EFFECT_TRAP_REQUEST)
            scan->has_trap_request = true;
        else if (next.effect == EFFECT_BRANCH || next.effect == EFFECT_JUMP)
            note_jump(scan, offset, next);
        else if (next.effect == EFFECT_LEAVE || next.effect == EFFECT_HALT)
            end_block(scan, offset, next.effect == EFFECT_LEAVE ? BLOCK_LEAVES : BLOCK_GOES_ON, false);
        else if (next.effect == EFFECT_CALL && offset == stop && is_at_record)
            end_block(scan, offset, scan->has_trap_request ? BLOCK_TRAPS : BLOCK_CALLS,
                      !scan->has_trap_request);
    }
    return true;
}

/* Two kinds of safepoint have their record before their instruction. The poll before a return has none. */
static enum block_end safepoint_at(const struct machine_code *code, uint32_t offset)
{
    struct instruction_effect next = instruction_effect_at(code, offset);
    if (next.effect == EFFECT_POLL && next.length < code->size - offset &&
        instruction_effect_at(code, offset + next.length).effect != EFFECT_LEAVE)
        return BLOCK_POLLS;
    return next.effect == EFFECT_THROW ? BLOCK_THROWS : BLOCK_GOES_ON;
}

/* Each record lies between two instructions, so decoding begins anew at each. */
static void scan_code(struct scan *scan, const struct inline_range *records, uint32_t record_count)
{
    uint32_t offset = 0;
    for (uint32_t i = 0; i < record_count; i++) {
        uint32_t stop = records[i].end - 1;
        if (!scan_stretch(scan, offset, stop, true)) {
            end_block(scan, stop, follows_direct_call(scan->code, stop) ? BLOCK_CALLS : BLOCK_LEAVES, true);
            scan->marks[offset] |= MARK_WORK;
        }
        enum block_end end = safepoint_at(scan->code, stop);
        if (end != BLOCK_GOES_ON && stop > 0 && (scan->marks[stop] & MARK_END) != BLOCK_CALLS)
            end_block(scan, stop, end, !(scan->marks[stop] & MARK_NO_WAY_IN));
        offset = stop;
    }
    scan_stretch(scan, offset, scan->code->size, false);
    scan->marks[0] |= MARK_START;
    scan->marks[scan->code->size] |= MARK_START;
    for (uint32_t i = 0; i < scan->jump_count; i++)
        if (scan->marks[scan->jumps[i].target] & MARK_BOUNDARY)
            scan->marks[scan->jumps[i].target] |= MARK_START;
}

/* The marks of the starts in a group of offsets, with the first in the lowest byte. */
static uint64_t starts_in(const struct scan *scan, uint32_t group)
{
    uint64_t marks;
    memcpy(&marks, scan->marks + (size_t)group * GROUP_SIZE, GROUP_SIZE);
    return marks & 0x0101010101010101U * MARK_START;
}

static uint32_t count_starts(uint64_t starts)
{
    return (uint32_t)(starts / MARK_START * 0x0101010101010101U >> 56);
}

static uint32_t block_starting_at(const struct scan *scan, uint32_t offset)
{
    uint64_t earlier = starts_in(scan, offset / GROUP_SIZE) & (((uint64_t)1 << offset % GROUP_SIZE * 8) - 1);
    return scan->marks[offset] & MARK_START ? scan->starts_before[offset / GROUP_SIZE] + count_starts(earlier)
                                            : NO_BLOCK;
}

static struct block make_block(const struct scan *scan, uint32_t index, uint32_t start, uint32_t end)
{
    uint32_t work = start;
    while (work < end && !(scan->marks[work] & MARK_WORK))
        work++;
    bool goes_on = end < scan->code->size && !(scan->marks[end] & MARK_NO_WAY_IN);
    return (struct block){
        .start = start,
        .next = { goes_on ? index + 1 : NO_BLOCK, NO_BLOCK },
        .record = NO_RECORD,
        .loop = NO_BLOCK,
        .end = (enum block_end)(scan->marks[end] & MARK_END),
        .is_entry = work < end && (scan->marks[start] & MARK_END) != BLOCK_TRAPS,
    };
}

static int make_blocks(struct control_flow *flow, const struct scan *scan)
{
    uint32_t count = 0, start = 0;
    for (uint32_t group = 0; group < scan->group_count; group++) {
        scan->starts_before[group] = count;
        count += count_starts(starts_in(scan, group));
    }
    flow->blocks = calloc(count + 1, sizeof(*flow->blocks));
    flow->order = calloc(count + 1, sizeof(*flow->order));
    if (!flow->blocks || !flow->order)
        return -ENOMEM;
    for (uint32_t group = 0; group < scan->group_count; group++) {
        for (uint64_t starts = starts_in(scan, group); starts; starts &= starts - 1) {
            uint32_t end = group * GROUP_SIZE + (uint32_t)__builtin_ctzll(starts) / 8;
            if (end > 0) {
                flow->blocks[flow->count] = make_block(scan, flow->count, start, end);
                flow->count++;
            }
            start = end;
        }
    }
    flow->blocks[flow->count].start = scan->code->size;
    return 0;
}

/* A block stays an entry if nothing leads to it, as with a handler of exceptions or a case of a switch. */
static void link_blocks(struct control_flow *flow, const struct scan *scan,
                        const struct inline_range *records, uint32_t record_count)
{
    for (uint32_t i = 0, jump = 0, record = 0; i < flow->count; i++) {
        struct block *block = &flow->blocks[i];
        uint32_t end = block[1].start;
        if (jump < scan->jump_count && scan->jumps[jump].end == end) {
            block->next[1] = block_starting_at(scan, scan->jumps[jump++].target);
            if (block->next[1] == NO_BLOCK && block->end == BLOCK_GOES_ON)
                block->end = BLOCK_LEAVES;
        }
        while (record < record_count && records[record].end <= end)
            record++;
        if (block->end != BLOCK_GOES_ON && block->end != BLOCK_LEAVES)
            block->record = record;
        for (int way = 0; way < 2; way++)
            if (block->next[way] != NO_BLOCK && block->end != BLOCK_LEAVES)
                flow->blocks[block->next[way]].is_entry = false;
    }
    flow->blocks[0].is_entry = true;
}

/* One depth-first search finds the order and the loops, as in Wei, Mao, Zou and Chen, "A New Algorithm for
 * Identifying Loops in Decompilation" (2007). It keeps its own stack, since the agent runs on the JVM's. */
struct visit {
    uint32_t depth;  /* from 1 while the block is on the search's path, and otherwise 0 */
    uint32_t caller; /* the block before it on that path */
    uint8_t ways_tried;
    bool has_begun;
};

struct search {
    struct control_flow *flow;
    struct visit *visits;
    uint32_t unordered;
    int64_t steps_left;
};

/* Weaves head into the block's chain of loops, which runs from the innermost to the outermost. */
static void put_in_loop(struct search *search, uint32_t block, uint32_t head)
{
    while (head != NO_BLOCK && head != block && search->steps_left-- > 0) {
        uint32_t *inner = &search->flow->blocks[block].loop;
        if (*inner == NO_BLOCK || search->visits[*inner].depth < search->visits[head].depth) {
            uint32_t outer = *inner;
            block = *inner = head;
            head = outer;
        } else {
            block = *inner;
        }
    }
}

static void follow_known_edge(struct search *search, uint32_t from, uint32_t to)
{
    struct block *blocks = search->flow->blocks;
    blocks[to].is_loop_head |= search->visits[to].depth > 0;
    while (to != NO_BLOCK && search->visits[to].depth == 0 && search->steps_left-- > 0)
        to = blocks[to].loop;
    put_in_loop(search, from, to);
}

static void search_from(struct search *search, uint32_t block)
{
    const struct block *blocks = search->flow->blocks;
    search->visits[block] = (struct visit){ 1, NO_BLOCK, .has_begun = true };
    while (block != NO_BLOCK) {
        struct visit *visit = &search->visits[block];
        if (visit->ways_tried == 2) {
            search->flow->order[--search->unordered] = block;
            visit->depth = 0;
            if (visit->caller != NO_BLOCK)
                put_in_loop(search, visit->caller, blocks[block].loop);
            block = visit->caller;
            continue;
        }
        uint32_t next = blocks[block].next[visit->ways_tried++];
        if (next != NO_BLOCK && search->visits[next].has_begun) {
            follow_known_edge(search, block, next);
        } else if (next != NO_BLOCK) {
            search->visits[next] = (struct visit){ visit->depth + 1, block, .has_begun = true };
            block = next;
        }
    }
}

static int find_loops(struct control_flow *flow)
{
    struct search search = { flow, calloc(flow->count + 1, sizeof(*search.visits)), flow->count,
                             (int64_t)flow->count * STEPS_PER_BLOCK };
    if (!search.visits)
        return -ENOMEM;
    for (uint32_t i = 0; i < flow->count; i++)
        if (!search.visits[i].has_begun)
            search_from(&search, i);
    free(search.visits);
    return search.steps_left > 0 ? 0 : -E2BIG;
}

int control_flow_find(struct control_flow *flow, const struct machine_code *code,
                      const struct inline_range *records, uint32_t record_count)
{
    *flow = (struct control_flow){ 0 };
    struct scan scan = { code, .group_count = code->size / GROUP_SIZE + 1,
                         .first_record = record_count ? records[0].end : 0 };
    scan.marks = calloc(scan.group_count, GROUP_SIZE);
    scan.starts_before = malloc(scan.group_count * sizeof(*scan.starts_before));
    scan.jumps = malloc((code->size / 2 + 1) * sizeof(*scan.jumps)); /* none is shorter than two bytes */
    int rc = scan.marks && scan.starts_before && scan.jumps ? 0 : -ENOMEM;
    if (rc == 0) {
        scan_code(&scan, records, record_count);
        rc = make_blocks(flow, &scan);
    }
    if (rc == 0)
        link_blocks(flow, &scan, records, record_count);
    free(scan.marks);
    free(scan.starts_before);
    free(scan.jumps);
    return rc < 0 ? rc : find_loops(flow);
}

void control_flow_free(struct control_flow *flow)
{
    free(flow->blocks);
    free(flow->order);
}
