/* What the walk needs from a machine's rules, and what it offers them. */
#pragma once

#include "attach/base/collections.h"
#include "attach/unwind/walk.h"

#define WORD ((uint64_t)8)
#define GUESSED_PLACES_MAX 2

enum arrival {
    INTERRUPTED,   /* at any instruction, with all registers */
    FROM_JAVA,     /* at a return address, with the frame as its rule describes it */
    FROM_ELSEWHERE /* at a return address, perhaps with more pushed for a stub or native code */
};

struct machine_frame {
    uint64_t pc, sp, fp;
    enum arrival arrival;
    struct registers registers; /* the others */
};

struct guesses {
    struct place places[GUESSED_PLACES_MAX];
    size_t count;
    /* Then it need not follow a call, and its frames are kept even if the walk breaks further up, unless
     * another place holds. */
    bool first_is_rule;
};

enum step { STEPPED, FAILED, OUTERMOST, NEEDS_MACHINE };

struct machine {
    unsigned pc, sp, fp, bytecode; /* by DWARF number; the last is the interpreter's */
    /* A call leaves the stack alone then, and its return address may carry a signature. */
    bool has_link_register;
    unsigned extra_interpreter_words; /* above the class in an interpreted frame */
    unsigned call_wrapper_words; /* how far below its frame pointer call_stub keeps its JavaCallWrapper */
    uint64_t sampled;            /* the registers that a sample needs, in perf's numbering */
    uint32_t preserved;          /* the registers that a walk follows through native frames */

    /* values are those of mask, which is in perf's numbering. */
    void (*read_registers)(uint64_t mask, const uint64_t *values, struct registers *registers);

    /* Whether a call ends at pc. *target is 0 unless the instruction shows it. */
    bool (*follows_call)(const struct walk *walk, uint64_t pc, uint64_t *target);

    /* Each adds the frame to the walk. It then steps to the caller by a rule, or fails and lists the places
     * where the caller can be, the likeliest first. */
    enum step (*step_compiled)(struct walk *walk, struct machine_frame *frame, struct blob *blob,
                               struct guesses *guesses);
    enum step (*step_interpreted)(struct walk *walk, struct machine_frame *frame, struct guesses *guesses);
    enum step (*step_stub)(struct walk *walk, struct machine_frame *frame, const struct blob *blob,
                           struct guesses *guesses);

    /* For native code without call frame information. */
    void (*guess_native_caller)(struct walk *walk, const struct machine_frame *frame,
                                struct guesses *guesses);

    /* For a native frame of a thread at rest: adds the registers that its rule needs, if the stack tells
     * them. */
    void (*find_lost_registers)(struct walk *walk, struct machine_frame *frame);

    /* NULL where call frame information does that. If frame is in the code that returns from a signal
     * handler, it adds it, and steps to the code that was interrupted. False otherwise. */
    bool (*step_over_signal)(struct walk *walk, struct machine_frame *frame);
};

static inline bool read_code(const struct walk *walk, uint64_t address, uint8_t *bytes, size_t size)
{
    return walk->java && code_bytes_read(&walk->java->bytes, walk->time, address, bytes, size);
}

static inline bool in_code_cache(const struct walk *walk, uint64_t pc)
{
    return walk->java && code_cache_holds(&walk->java->cache, pc);
}

static inline bool in_interpreter(const struct walk *walk, uint64_t pc)
{
    return walk->java && code_range_holds(walk->java->interpreter.code, pc);
}

static inline bool is_deopt_handler(const struct blob *blob, uint64_t pc)
{
    return blob->is_method && (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
}

static inline void guess(struct guesses *guesses, struct place place)
{
    if (guesses->count < COUNT_OF(guesses->places))
        guesses->places[guesses->count++] = place;
}

static inline bool add_frame(struct walk *walk, uint64_t address)
{
    if (walk->depth == WALK_DEPTH_MAX) {
        walk->stack.outrun = true;
        return false;
    }
    walk->frames[walk->depth++] = address;
    return true;
}

/* Without a link register, only code that was interrupted can have its caller's sp. */
static inline bool can_be_callers_sp(const struct walk *walk, const struct machine_frame *frame, uint64_t sp)
{
    return sp > frame->sp ||
           (sp == frame->sp && (frame->arrival == INTERRUPTED || walk->machine->has_link_register));
}

static inline enum step arrive(const struct walk *walk, struct machine_frame *frame, struct place place,
                               enum arrival arrival)
{
    if (!can_be_callers_sp(walk, frame, place.sp))
        return FAILED;
    frame->pc = place.pc;
    frame->sp = place.sp;
    frame->fp = place.fp;
    frame->arrival = arrival;
    frame->registers.known = 0;
    return STEPPED;
}

/* Only generated code calls Java code. */
static inline enum step leave_java(struct walk *walk, struct machine_frame *frame, struct place place)
{
    return in_code_cache(walk, place.pc) ? arrive(walk, frame, place, FROM_JAVA) : FAILED;
}

/* Walks from frame, after depth frames that stay. is_guess: the frame may be a stale one. */
enum walk_end walk_on(struct walk *walk, struct machine_frame frame, size_t depth, bool is_guess);

/* What takes the signature off a return address. */
uint64_t address_mask_of(const struct machine *machine);

bool can_be_return_address(struct walk *walk, uint64_t pc);

/* The rule of the native code at pc, if it has a brief form; otherwise NULL. Valid until the next step. */
const struct brief_rule *brief_rule_at(struct walk *walk, uint64_t pc);
