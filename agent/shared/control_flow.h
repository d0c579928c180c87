/* The basic blocks and the loops of a compiled method, found from its machine code and the places of its
 * records. Any bytes are safe to pass. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/instructions.h"

#define NO_BLOCK UINT32_MAX
#define NO_RECORD UINT32_MAX

enum block_end {
    BLOCK_GOES_ON, /* to its successors, if it has any */
    BLOCK_CALLS,   /* its record is at the return address, where the next block starts */
    BLOCK_TRAPS,   /* likewise, but the call is an uncommon trap, which never returns */
    BLOCK_POLLS,   /* its record is at the poll, with which the next block starts */
    BLOCK_THROWS,  /* likewise, at the code for an athrow */
    BLOCK_LEAVES,  /* the method, or for a place that we do not know */
};

struct block {
    uint32_t start;   /* it ends where the next one starts */
    uint32_t next[2]; /* NO_BLOCK, or the block that it runs into and the one that it jumps to */
    uint32_t record;  /* an index, if it ends in a safepoint */
    uint32_t loop;    /* the head of the innermost loop around it, other than its own; or NO_BLOCK */
    enum block_end end;
    bool is_loop_head;
    bool is_entry; /* control may come to it from a place that we do not know */
};

struct control_flow {
    struct block *blocks; /* by address; one more marks the end of the code */
    uint32_t *order;      /* each block comes before those that it leads to, except along back edges */
    uint32_t count;
};

/* records are those of inlining_add. Returns -ENOMEM, or -E2BIG if the loops are nested deeper than any
 * compiler would. Call control_flow_free in any case. */
int control_flow_find(struct control_flow *flow, const struct machine_code *code,
                      const struct inline_range *records, uint32_t record_count);
void control_flow_free(struct control_flow *flow);

/* The head of the innermost loop that holds a block, or NO_BLOCK. */
static inline uint32_t control_flow_loop_of(const struct control_flow *flow, uint32_t block)
{
    return flow->blocks[block].is_loop_head ? block : flow->blocks[block].loop;
}
