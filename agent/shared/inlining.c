#include "agent/shared/inlining.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/shared/hash_set.h"

/* Both look-up tables use open addressing. A slot holds an index plus one, or 0 when it is free. */
#define FIRST_SLOT_BITS 6

static uint16_t *method_slot(const struct inlining *tree, uint64_t id)
{
    size_t mask = ((size_t)1 << tree->slot_bits) - 1;
    for (size_t at = hash_slot(id, tree->slot_bits);; at = (at + 1) & mask) {
        uint16_t *slot = &tree->method_slots[at];
        if (!*slot || tree->methods[*slot - 1] == id)
            return slot;
    }
}

static uint16_t *scope_slot(const struct inlining *tree, struct inline_scope scope, uint16_t call)
{
    size_t mask = ((size_t)1 << tree->slot_bits) - 1;
    uint64_t key = (uint64_t)call << 32 | (uint64_t)scope.method << 16 | scope.parent;
    for (size_t at = hash_slot(key, tree->slot_bits);; at = (at + 1) & mask) {
        uint16_t *slot = &tree->scope_slots[at];
        if (!*slot ||
            (memcmp(&tree->scopes[*slot - 1], &scope, sizeof(scope)) == 0 && tree->calls[*slot - 1] == call))
            return slot;
    }
}

static int resize_slots(struct inlining *tree, unsigned bits)
{
    uint16_t *slots = calloc((size_t)2 << bits, sizeof(*slots));
    if (!slots)
        return -ENOMEM;
    free(tree->method_slots);
    tree->method_slots = slots;
    tree->scope_slots = slots + ((size_t)1 << bits);
    tree->slot_bits = bits;
    for (uint32_t i = 0; i < tree->method_count; i++)
        *method_slot(tree, tree->methods[i]) = (uint16_t)(i + 1);
    for (uint32_t i = 1; i < tree->scope_count; i++)
        *scope_slot(tree, tree->scopes[i], tree->calls[i]) = (uint16_t)(i + 1);
    return 0;
}

int inlining_init(struct inlining *tree, uint64_t root, uint32_t code_size, size_t record_count,
                  size_t frame_count)
{
    memset(tree, 0, offsetof(struct inlining, path));
    tree->code_size = code_size;
    tree->range_limit = (uint32_t)record_count;
    tree->scope_limit = frame_count < INLINE_SCOPES_MAX ? (uint32_t)frame_count + 1 : INLINE_SCOPES_MAX;
    tree->methods =
        malloc(tree->scope_limit * (sizeof(*tree->methods) + sizeof(*tree->scopes) + sizeof(*tree->calls)));
    tree->ranges = malloc((record_count + 1) * sizeof(*tree->ranges));
    if (!tree->methods || !tree->ranges)
        return -ENOMEM;
    tree->scopes = (struct inline_scope *)(tree->methods + tree->scope_limit);
    tree->calls = (uint16_t *)(tree->scopes + tree->scope_limit);
    tree->calls[0] = 0;
    tree->methods[tree->method_count++] = root;
    tree->scopes[tree->scope_count++] = (struct inline_scope){ 0 };
    tree->path[tree->depth++] = 0;
    return resize_slots(tree, FIRST_SLOT_BITS);
}

static uint16_t intern_scope(struct inlining *tree, struct inline_scope scope, uint16_t call)
{
    uint16_t *slot = scope_slot(tree, scope, call);
    if (!*slot) {
        tree->calls[tree->scope_count] = call;
        tree->scopes[tree->scope_count++] = scope;
        *slot = (uint16_t)tree->scope_count;
    }
    return (uint16_t)(*slot - 1);
}

static int find_scope(struct inlining *tree, uint16_t parent, uint64_t id, uint16_t call)
{
    if (tree->scope_count >= tree->scope_limit)
        return -E2BIG;
    if (tree->scope_count >= 1U << (tree->slot_bits - 1) && resize_slots(tree, tree->slot_bits + 2) < 0)
        return -ENOMEM;
    uint16_t *slot = method_slot(tree, id);
    if (!*slot) {
        tree->methods[tree->method_count++] = id;
        *slot = (uint16_t)tree->method_count;
    }
    return intern_scope(tree, (struct inline_scope){ (uint16_t)(*slot - 1), parent }, call);
}

/* Negative indexes stand for method entry and synchronisation. */
static uint16_t position_of(int32_t bci)
{
    return bci < 0 || bci >= POSITION_IN_DOUBT ? 0 : (uint16_t)bci;
}

/* Neighbouring records mostly share their outer frames, so only the rest is looked up. */
static int follow_path(struct inlining *tree, const char *frames, int depth, const int32_t *bcis)
{
    for (int level = 1; level < depth; level++) {
        uint64_t id;
        memcpy(&id, frames + (size_t)(depth - 1 - level) * sizeof(id), sizeof(id));
        uint16_t call = position_of(bcis[depth - level]);
        if (level < tree->depth && tree->methods[tree->scopes[tree->path[level]].method] == id &&
            tree->calls[tree->path[level]] == call)
            continue;
        int scope = find_scope(tree, tree->path[level - 1], id, call);
        if (scope < 0)
            return scope;
        tree->path[level] = (uint16_t)scope;
        tree->depth = level + 1;
    }
    return tree->path[depth - 1];
}

int inlining_add(struct inlining *tree, int64_t pc_offset, const void *frames, int depth, const int32_t *bcis)
{
    uint32_t count = tree->range_count;
    int64_t end = pc_offset < tree->code_size ? pc_offset + 1 : tree->code_size;
    if (depth < 1 || end <= (count ? tree->ranges[count - 1].end : 0))
        return 0;
    if (depth > INLINE_DEPTH_MAX || tree->range_count == tree->range_limit)
        return -E2BIG;
    int scope = follow_path(tree, frames, depth, bcis);
    if (scope < 0)
        return scope;
    tree->ranges[tree->range_count++] =
        (struct inline_range){ (uint32_t)end, (uint16_t)scope, position_of(bcis[0]) };
    return 0;
}

int inlining_merge_calls(struct inlining *tree)
{
    uint32_t count = tree->scope_count;
    uint16_t *merged = calloc(count, sizeof(*merged));
    if (!merged)
        return -ENOMEM;
    memset(tree->scope_slots, 0, sizeof(*tree->scope_slots) << tree->slot_bits);
    tree->scope_count = 1;
    for (uint32_t i = 1; i < count; i++)
        merged[i] = intern_scope(
            tree, (struct inline_scope){ tree->scopes[i].method, merged[tree->scopes[i].parent] }, 0);
    for (uint32_t i = 0; i < tree->range_count; i++)
        tree->ranges[i].scope = merged[tree->ranges[i].scope];
    free(merged);
    return 0;
}

void inlining_turn_into_lines(struct inlining *tree, inlining_line_finder *line_of, void *context)
{
    uint32_t count = tree->range_count;
    tree->range_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct inline_range range = tree->ranges[i];
        if (range.position != POSITION_IN_DOUBT)
            range.position = line_of(context, tree->scopes[range.scope].method, range.position);
        inline_ranges_append(tree->ranges, &tree->range_count, range);
    }
    for (uint32_t i = 1; i < tree->scope_count; i++)
        tree->calls[i] = line_of(context, tree->scopes[tree->scopes[i].parent].method, tree->calls[i]);
}

void inlining_free(struct inlining *tree)
{
    free(tree->methods);
    free(tree->ranges);
    free(tree->method_slots);
}

uint32_t inline_range_at(const struct inline_range *ranges, uint32_t count, uint64_t offset)
{
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = low + (count - low) / 2;
        if (ranges[middle].end <= offset)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
