/* Turns the pc records of one compiled method into ranges over a tree of inlined calls. Each record makes one
 * range at first; inline_evidence.h then replaces those by what they prove. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* HotSpot inlines 15 levels by default, and 100 for method handles. */
#define INLINE_DEPTH_MAX 512
#define INLINE_SCOPES_MAX 65535

/* A range with this position is known to lie in its scope, but not at which line, nor whether it belongs to a
 * method that is inlined there. No bytecode index is this large. */
#define POSITION_IN_DOUBT UINT16_MAX

/* Scope 0 is the root. Every other scope comes after its parent. */
struct inline_scope {
    uint16_t method;
    uint16_t parent;
};

/* Starts where the one before it ends. Bytes after the last range belong to the root. */
struct inline_range {
    uint32_t end;
    uint16_t scope;
    uint16_t position; /* in the scope's method: a bytecode index here, a line in the history */
};

struct inlining {
    uint64_t *methods; /* each id once; the first is the root */
    struct inline_scope *scopes;
    struct inline_range *ranges;
    uint16_t *calls; /* for each scope, the position in its parent */
    uint32_t method_count, scope_count, range_count;

    uint32_t code_size, range_limit, scope_limit;
    uint16_t *method_slots, *scope_slots;
    unsigned slot_bits;
    int depth;
    uint16_t path[INLINE_DEPTH_MAX]; /* the scopes of the last record, root first */
};

/* Makes room for record_count records holding frame_count frames in all. Call inlining_free in any case. */
int inlining_init(struct inlining *tree, uint64_t root, uint32_t code_size, size_t record_count,
                  size_t frame_count);

/* Adds a record: frames holds depth 64-bit method ids, innermost first, and bcis their bytecode indexes.
 * pc_offset is the END of the range, which is (previous pc, pc], so that a return address gets the scope of
 * its call. Returns -E2BIG past INLINE_DEPTH_MAX or INLINE_SCOPES_MAX. */
int inlining_add(struct inlining *tree, int64_t pc_offset, const void *frames, int depth,
                 const int32_t *bcis);

/* Makes one scope of all calls of a method from the same scope, for a map, which has no lines to tell them
 * apart. Nothing can be added afterwards. */
int inlining_merge_calls(struct inlining *tree);

/* Adds range to the count that are there, or extends the last if only its end differs. */
static inline void inline_ranges_append(struct inline_range *ranges, uint32_t *count,
                                        struct inline_range range)
{
    if (*count && ranges[*count - 1].scope == range.scope && ranges[*count - 1].position == range.position)
        --*count;
    ranges[(*count)++] = range;
}

/* Turns the bytecode indexes of ranges and calls into lines. method is an index of tree->methods. */
typedef uint16_t inlining_line_finder(void *context, uint16_t method, uint16_t bci);
void inlining_turn_into_lines(struct inlining *tree, inlining_line_finder *line_of, void *context);

void inlining_free(struct inlining *tree);

/* The range that holds offset, or count if it lies after them all. */
uint32_t inline_range_at(const struct inline_range *ranges, uint32_t count, uint64_t offset);
