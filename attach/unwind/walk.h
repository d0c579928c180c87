/* Walks a copy of a stack, through Java and native frames. The stack and the JVM's memory are untrusted. */
#pragma once

#include "attach/unwind/cfi_step.h"
#include "attach/unwind/java_process.h"
#include "attach/unwind/native_code.h"
#include "attach/unwind/stack_copy.h"

/* A record of perf's holds some 8,000 addresses. */
#define WALK_DEPTH_MAX 4096

enum walk_end { WALK_WHOLE, WALK_BROKEN, WALK_TRUNCATED };

#define KNOWN_RULE_BITS 16

struct known_rule {
    uint64_t pc;
    pid_t pid;
    uint32_t changes; /* of the native code, when it was looked up */
    struct brief_rule rule;
};

struct walk {
    const struct machine *machine;
    struct native_code *native;
    struct java_process *java; /* NULL for any other process */
    pid_t pid;
    uint64_t time;
    struct stack_copy stack;

    uint64_t frames[WALK_DEPTH_MAX]; /* leaf first; an interpreted frame has its method's invented address */
    size_t depth;
    size_t entry_depth; /* of the last frame that certainly called into Java */
    /* The interpreted frames that replace a compiled one hold a stale method until they are filled in, the
     * innermost last. Until then they all have this pc. */
    uint64_t unfilled_pc;
    size_t steps_left;
    int guesses;

    struct known_rule rules[1 << KNOWN_RULE_BITS];
};

extern const struct machine x86_64_machine;

/* The rules of the machine that this was built for, or NULL if there are none. */
const struct machine *walk_own_machine(void);

/* For perf_event_attr.sample_regs_user. */
uint64_t walk_sampled_registers(const struct machine *machine);

/* The caller has set the fields of walk up to its time. */
enum walk_end walk_sample(struct walk *walk, const struct perf_sample *sample);
