/* Follows generated code from a frame's pc, to see what it will do to the stack. Whichever way a branch goes,
 * the code leaves the stack alike, so one path is enough, and it needs only the values that are moved, pushed
 * and popped. */
#pragma once

#include "agent/shared/x86_64_decode.h"
#include "attach/unwind/machine.h"

#define DRY_PUSHES_MAX 32

enum dry_end {
    DRY_LOST,    /* at an instruction that it cannot follow, or out of steps */
    DRY_STAYS,   /* at a sign that the frame is in use */
    DRY_RETURNS, /* at a `ret` */
    DRY_LINKS,   /* at the `mov rbp, rsp` of an entry of the interpreter */
    DRY_JUMPS,   /* out of the code: to target, which is 0 if it is unknown */
};

/* What the code is, which says where a run may stop. */
enum dry_code { IN_METHOD, IN_BYTECODE, IN_METHOD_ENTRY, IN_STUB };

struct dry_run {
    /* Set these, and leave the rest to the run. */
    enum dry_code code;
    struct code_range range;
    bool takes_branches; /* forwards, the first time that it meets each */
    bool follows_jumps;  /* into other stubs; range is then the last one's */

    struct registers registers;
    uint64_t target;
    unsigned jump_register; /* or NO_REGISTER */
    uint64_t highest_sp;    /* before the end */
    uint64_t last_popped;   /* of the addresses in the code cache; or 0 */

    struct {
        uint64_t address, value;
        bool is_known;
    } pushes[DRY_PUSHES_MAX];
    size_t push_count;
};

enum dry_end dry_run(struct dry_run *run, struct walk *walk, const struct machine_frame *frame);

/* A word of the stack as the run has left it. */
bool dry_run_read(const struct dry_run *run, struct walk *walk, uint64_t address, uint64_t *value);
