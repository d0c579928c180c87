#include "agent/shared/inline_evidence.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/shared/control_flow.h"
#include "agent/shared/places.h"

/* Real code settles in a few rounds, with one more for each level of loops. */
#define ROUNDS_MAX 64
#define JUMPS_TO_TRAP_MAX 4

/* An anchor is an instruction whose place is certain: a call or a poll that has a record, or a branch to an
 * uncommon trap or a slow path, which is the check that the record there describes. */
struct block_facts {
    struct stretch anchor;        /* the one at the block's end, or NOWHERE */
    struct stretch before, after; /* hold the nearest anchor on each path to the block, and on each from it */
    struct stretch in_loop;       /* for the head of a loop, holds all anchors in that loop */
    bool has_poll;                /* likewise, whether one of them is a poll of that very loop */
    uint16_t loop_scope;          /* what the loops around the block prove by themselves */

    struct stretch around; /* where the block's code can be from */
    uint16_t scope;        /* the innermost one that is supported */
};

struct evidence {
    const struct inlining *tree; /* its ranges are still the records */
    struct control_flow flow;
    struct block_facts *facts;
    bool trusts_extra_records;
    struct place stale; /* see weigh_extra_records */
    struct inline_range *ranges;
    uint32_t range_count;
};

static bool is_branch(const struct block *block)
{
    return block->next[0] != NO_BLOCK && block->next[1] != NO_BLOCK;
}

/* The record of the trap to which a block leads without a choice, or NO_RECORD. */
static uint32_t trap_behind(const struct control_flow *flow, uint32_t index)
{
    for (int jumps = 0; index != NO_BLOCK && jumps <= JUMPS_TO_TRAP_MAX; jumps++) {
        const struct block *block = &flow->blocks[index];
        if (block->end == BLOCK_TRAPS)
            return block->record;
        if (block->end != BLOCK_GOES_ON || is_branch(block))
            break;
        index = block->next[block->next[0] == NO_BLOCK];
    }
    return NO_RECORD;
}

/* The record of a call that a branch jumps away for, and that comes straight back; or NO_RECORD. */
static uint32_t slow_path_of(const struct control_flow *flow, const struct block *branch)
{
    const struct block *call = &flow->blocks[branch->next[1]];
    if (call->end != BLOCK_CALLS || call->next[0] == NO_BLOCK)
        return NO_RECORD;
    return call[1].next[0] == NO_BLOCK && call[1].next[1] == branch->next[0] ? call->record : NO_RECORD;
}

static void find_anchors(struct evidence *evidence)
{
    for (uint32_t i = 0; i < evidence->flow.count; i++) {
        const struct block *block = &evidence->flow.blocks[i];
        uint32_t record = block->record;
        for (int way = 0; way < 2 && record == NO_RECORD && is_branch(block); way++)
            record = trap_behind(&evidence->flow, block->next[way]);
        if (record == NO_RECORD && is_branch(block))
            record = slow_path_of(&evidence->flow, block);
        struct stretch anchor =
            record == NO_RECORD ? NOWHERE : stretch_at(place_of(evidence->tree->ranges[record]));
        evidence->facts[i] = (struct block_facts){
            .anchor = anchor,
            .before = block->is_entry ? stretch_at(METHOD_START) : NOWHERE,
            .after = block->end == BLOCK_LEAVES ? stretch_at(METHOD_END) : anchor,
            .in_loop = NOWHERE,
        };
    }
}

/* These two return true if they need another round, because something has grown along a back edge. */
static bool spread_forwards(struct evidence *evidence)
{
    bool is_unsettled = false;
    for (uint32_t i = 0; i < evidence->flow.count; i++) {
        uint32_t index = evidence->flow.order[i];
        const struct block_facts *facts = &evidence->facts[index];
        struct stretch last = stretch_is_nowhere(facts->anchor) ? facts->before : facts->anchor;
        for (int way = 0; way < 2; way++) {
            uint32_t next = evidence->flow.blocks[index].next[way];
            if (next != NO_BLOCK && stretch_widen(evidence->tree, &evidence->facts[next].before, last))
                is_unsettled |= evidence->flow.blocks[next].is_loop_head;
        }
    }
    return is_unsettled;
}

static bool spread_backwards(struct evidence *evidence)
{
    bool is_unsettled = false;
    for (uint32_t i = evidence->flow.count; i-- > 0;) {
        uint32_t index = evidence->flow.order[i];
        const struct block *block = &evidence->flow.blocks[index];
        struct block_facts *facts = &evidence->facts[index];
        for (int way = 0; way < 2 && stretch_is_nowhere(facts->anchor); way++)
            if (block->next[way] != NO_BLOCK &&
                stretch_widen(evidence->tree, &facts->after, evidence->facts[block->next[way]].after))
                is_unsettled |= block->is_loop_head;
    }
    return is_unsettled;
}

static bool settle(struct evidence *evidence, bool spread(struct evidence *))
{
    for (int round = 0; round < ROUNDS_MAX; round++)
        if (!spread(evidence))
            return true;
    return false;
}

/* A poll stands for a back edge in the bytecode, so its loop lies within its scope. So do the loops inside
 * that one, such as the inner half of a strip-mined loop. The other anchors count too, since a poll can be
 * left over from an inner loop that was unrolled completely. */
static void weigh_loops(struct evidence *evidence)
{
    const struct control_flow *flow = &evidence->flow;
    struct block_facts *facts = evidence->facts;
    for (uint32_t i = flow->count; i-- > 0;) {
        uint32_t index = flow->order[i], loop = control_flow_loop_of(flow, index);
        if (loop == NO_BLOCK)
            continue;
        stretch_widen(evidence->tree, &facts[loop].in_loop, facts[index].anchor);
        facts[loop].has_poll |= flow->blocks[index].end == BLOCK_POLLS;
        if (loop == index && flow->blocks[index].loop != NO_BLOCK)
            stretch_widen(evidence->tree, &facts[flow->blocks[index].loop].in_loop, facts[index].in_loop);
    }
    for (uint32_t i = 0; i < flow->count; i++) {
        uint32_t index = flow->order[i], outer = flow->blocks[index].loop;
        if (facts[index].has_poll)
            facts[index].loop_scope = stretch_scope(evidence->tree, facts[index].in_loop);
        else if (outer != NO_BLOCK)
            facts[index].loop_scope = facts[outer].loop_scope;
    }
}

/* If the next anchor is not further on than the last, a loop may have gone round between them. It can be in
 * any of their callers, and it can have been unrolled. */
static void weigh_block(const struct inlining *tree, struct block_facts *facts)
{
    struct stretch before = stretch_is_nowhere(facts->before) ? stretch_at(METHOD_START) : facts->before,
                   after = stretch_is_nowhere(facts->after) ? stretch_at(METHOD_END) : facts->after;
    facts->around = place_comes_before(tree, before.last, after.first)
                        ? (struct stretch){ before.first, after.last }
                        : (struct stretch){ METHOD_START, METHOD_END };
    facts->scope = stretch_scope(tree, facts->around);
    if (!scope_is_within(tree, facts->scope, facts->loop_scope))
        facts->scope = facts->loop_scope;
}

static bool fits(const struct inlining *tree, const struct block_facts *facts, struct place place)
{
    return scope_is_within(tree, place.scope, facts->loop_scope) &&
           !place_comes_before(tree, place, facts->around.first) &&
           !place_comes_before(tree, facts->around.last, place);
}

static int compare_places(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    return first->scope == second->scope ? first->position - second->position : first->scope - second->scope;
}

/* Sorts places. Returns how often the commonest one is there, or 0 if none is there twice. */
static uint32_t find_commonest(struct place *places, uint32_t count, struct place *commonest)
{
    uint32_t most = 0;
    qsort(places, count, sizeof(*places), compare_places);
    for (uint32_t i = 1, run = 1; i < count; i++) {
        run = place_equals(places[i], places[i - 1]) ? run + 1 : 1;
        if (run > 1 && run > most) {
            most = run;
            *commonest = places[i];
        }
    }
    return most;
}

/* C2 moves code about, so a few extra records never fit. Two of its bugs make more, and then even those that
 * happen to fit are wrong:
 * - From JDK 9 on, all code that it makes after inlining a call late, as it does for boxing, gets the place
 * of that call. So the commonest misfit is taken to be stale wherever it stands.
 * - Where JDK-8201516 is not fixed, as in JDK 8, the records of a large method can be shuffled. Then over
 * half of them do not fit, and otherwise under a third. */
static int weigh_extra_records(struct evidence *evidence)
{
    const struct inlining *tree = evidence->tree;
    const struct block *blocks = evidence->flow.blocks;
    struct place *misfits = malloc((tree->range_count + 1) * sizeof(*misfits));
    if (!misfits)
        return -ENOMEM;
    uint32_t extra_count = 0, misfit_count = 0;
    for (uint32_t i = 0, block = 0; i < tree->range_count; i++) {
        while (blocks[block + 1].start < tree->ranges[i].end - 1)
            block++;
        if (blocks[block].record == i)
            continue;
        extra_count++;
        if (!fits(tree, &evidence->facts[block], place_of(tree->ranges[i])))
            misfits[misfit_count++] = place_of(tree->ranges[i]);
    }
    uint32_t stale_count = find_commonest(misfits, misfit_count, &evidence->stale);
    evidence->trusts_extra_records =
        extra_count > 0 && 3 * (misfit_count - stale_count) <= extra_count - stale_count;
    free(misfits);
    return 0;
}

/* For the bytes of a block that lead up to a record. Where there are extra records, one at a safepoint also
 * stands for the instructions before it. */
static struct place supported_place(const struct evidence *evidence, const struct block_facts *facts,
                                    uint32_t record)
{
    const struct inlining *tree = evidence->tree;
    struct place in_doubt = { facts->scope, POSITION_IN_DOUBT };
    if (!evidence->trusts_extra_records || record == tree->range_count)
        return in_doubt;
    struct place claimed = place_of(tree->ranges[record]);
    if (place_equals(claimed, evidence->stale))
        return in_doubt;
    if (fits(tree, facts, claimed))
        return claimed;
    if (scope_is_within(tree, claimed.scope, facts->loop_scope))
        in_doubt.scope = scope_shared_by(tree, claimed.scope, in_doubt.scope);
    return in_doubt;
}

static void add_range(struct evidence *evidence, uint32_t end, struct place place)
{
    if (end > (evidence->range_count ? evidence->ranges[evidence->range_count - 1].end : 0))
        inline_ranges_append(evidence->ranges, &evidence->range_count,
                             (struct inline_range){ end, place.scope, place.position });
}

static void add_ranges(struct evidence *evidence)
{
    const struct inlining *tree = evidence->tree;
    for (uint32_t i = 0, record = 0; i < evidence->flow.count; i++) {
        const struct block *block = &evidence->flow.blocks[i];
        const struct block_facts *facts = &evidence->facts[i];
        uint32_t end = block[1].start;
        if (i > 0 && block[-1].record != NO_RECORD)
            add_range(evidence, block->start + 1, place_of(tree->ranges[block[-1].record]));
        for (; record < tree->range_count && tree->ranges[record].end <= end; record++)
            add_range(evidence, tree->ranges[record].end, supported_place(evidence, facts, record));
        add_range(evidence, end, supported_place(evidence, facts, record));
    }
}

static int weigh(struct evidence *evidence)
{
    size_t count = evidence->flow.count;
    evidence->facts = calloc(count + 1, sizeof(*evidence->facts));
    evidence->ranges = malloc((2 * count + evidence->tree->range_count + 1) * sizeof(*evidence->ranges));
    if (!evidence->facts || !evidence->ranges)
        return -ENOMEM;
    find_anchors(evidence);
    if (!settle(evidence, spread_forwards) || !settle(evidence, spread_backwards))
        return -E2BIG;
    weigh_loops(evidence);
    for (size_t i = 0; i < count; i++)
        weigh_block(evidence->tree, &evidence->facts[i]);
    int rc = weigh_extra_records(evidence);
    if (rc == 0)
        add_ranges(evidence);
    return rc;
}

int inline_evidence_apply(struct inlining *tree, const struct machine_code *code)
{
    struct evidence evidence = { tree, .stale = { NO_SCOPE } };
    int rc = control_flow_find(&evidence.flow, code, tree->ranges, tree->range_count);
    if (rc == 0)
        rc = weigh(&evidence);
    free(tree->ranges);
    tree->ranges = evidence.ranges;
    tree->range_count = evidence.range_count;
    free(evidence.facts);
    control_flow_free(&evidence.flow);
    return rc;
}
