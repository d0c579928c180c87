/* A frame is normally unwound by a rule: its blob's size, the interpreter's links, or call frame information.
 * No rule holds while a frame is half built, or in a stub. There the machine follows the code to where it
 * returns. Failing that it lists where the return address can be, and the walk takes a place only if it holds
 * the address after a call and the stack walks on from it to a frame that called into Java. Otherwise the
 * walk ends as broken. */
#include "attach/unwind/walk.h"

#include <sys/auxv.h>

#include "attach/unwind/native_gaps.h"
#include "attach/unwind/program_start.h"

#define STEPS_MAX ((size_t)4 * WALK_DEPTH_MAX)
#define GUESSES_MAX 4
#define CACHE_LINE 64
#define PREFETCH_SIZE 8192
#define FRAME_SEARCH_SIZE 4096

/* A guess that ends in [truncated] needs this many more frames to count as confirmed. */
#define CONFIRMING_FRAMES 4

const struct machine *walk_own_machine(void)
{
#ifdef __x86_64__
    return &x86_64_machine;
#elif defined __aarch64__
    return &aarch64_machine;
#else
    return NULL;
#endif
}

uint64_t walk_sampled_registers(const struct machine *machine)
{
    return machine->sampled;
}

/* The interpreter pushes its return addresses by hand; its frames are checked by their method instead. */
bool can_be_return_address(struct walk *walk, uint64_t pc)
{
    uint64_t target;
    if (in_interpreter(walk, pc))
        return true;
    if (!in_code_cache(walk, pc))
        return native_code_holds(walk->native, walk->pid, pc) &&
               (!walk->java || walk->machine->follows_call(walk, pc, &target));
    if (pc == walk->java->return_barrier)
        return true;
    const struct blob *blob = blob_mirror_find(&walk->java->blobs, pc);
    return blob && (is_deopt_handler(blob, pc) || walk->machine->follows_call(walk, pc, &target));
}

static bool in_java_code(struct walk *walk, uint64_t pc)
{
    if (in_interpreter(walk, pc))
        return true;
    const struct blob *blob = in_code_cache(walk, pc) ? blob_mirror_find(&walk->java->blobs, pc) : NULL;
    return blob && blob->is_method;
}

/* *whole, which the caller frees, is set if there is a rule that has no brief form. */
static const struct brief_rule *find_rule(struct walk *walk, uint64_t pc, Dwarf_Frame **whole)
{
    struct known_rule *known = &walk->rules[hash_slot(pc, KNOWN_RULE_BITS)];
    *whole = NULL;
    if (known->pc == pc && known->pid == walk->pid && known->changes == (uint32_t)walk->native->changes && pc)
        return &known->rule;
    struct brief_rule brief;
    *whole = native_code_rule(walk->native, walk->pid, pc);
    if (!*whole || !cfi_abridge(*whole, walk->machine->preserved, &brief))
        return NULL;
    free(*whole);
    *whole = NULL;
    *known = (struct known_rule){ pc, walk->pid, (uint32_t)walk->native->changes, brief };
    return &known->rule;
}

const struct brief_rule *brief_rule_at(struct walk *walk, uint64_t pc)
{
    Dwarf_Frame *whole;
    const struct brief_rule *brief = find_rule(walk, pc, &whole);
    free(whole);
    return brief;
}

static enum step apply_rule(struct walk *walk, struct machine_frame *frame, const struct brief_rule *brief,
                            Dwarf_Frame *whole)
{
    const struct machine *machine = walk->machine;
    struct registers *registers = &frame->registers;
    register_set(registers, machine->sp, frame->sp);
    register_set(registers, machine->fp, frame->fp);
    register_set(registers, machine->pc, frame->pc);
    uint64_t sp, pc;
    enum cfi_result result =
        brief ? cfi_step_briefly(brief, &walk->stack, machine->preserved, registers, &sp, &pc)
              : cfi_step(whole, &walk->stack, machine->preserved, registers, &sp, &pc);
    if (result == CFI_OUTERMOST || (result == CFI_CALLER && pc == 0))
        return OUTERMOST;
    if (result == CFI_FAILED || !can_be_callers_sp(walk, frame, sp))
        return FAILED;
    frame->pc = pc & walk->address_mask;
    frame->sp = sp;
    frame->fp = register_is_known(registers, machine->fp) ? registers->values[machine->fp] : 0;
    frame->arrival = result == CFI_INTERRUPTED ? INTERRUPTED : FROM_ELSEWHERE;
    return STEPPED;
}

/* The caller frees the result, which is NULL unless pc is in the trampoline of a signal. */
static Dwarf_Frame *signal_rule(struct walk *walk, uint64_t pc)
{
    Dwarf_Frame *rule = native_code_rule(walk->native, walk->pid, pc);
    bool is_signal = false;
    if (rule && dwarf_frame_info(rule, NULL, NULL, &is_signal) >= 0 && is_signal)
        return rule;
    free(rule);
    return NULL;
}

/* For a frame without a rule. The rule that has led here can be wrong, as in the middle of swapcontext. */
static bool can_be_native_frame(struct walk *walk, const struct machine_frame *frame)
{
    return walk->depth == 0 ||
           (frame->arrival == INTERRUPTED ? native_code_holds(walk->native, walk->pid, frame->pc)
                                          : can_be_return_address(walk, frame->pc));
}

static enum step step_native(struct walk *walk, struct machine_frame *frame, struct guesses *guesses)
{
    if (walk->lacks_registers)
        walk->machine->find_lost_registers(walk, frame);
    /* A call that never returns may be the last instruction of its function. */
    Dwarf_Frame *whole;
    const struct brief_rule *brief = find_rule(walk, frame->pc - (frame->arrival != INTERRUPTED), &whole);
    if (!brief && walk->machine->step_over_signal && walk->machine->step_over_signal(walk, frame)) {
        free(whole);
        return STEPPED;
    }
    /* A thread can be interrupted in the system call that ends a signal's trampoline, and so just past it. */
    if (!brief && !whole && frame->arrival == INTERRUPTED)
        whole = signal_rule(walk, frame->pc - 1);
    enum step result = FAILED;
    if (brief || whole)
        result = add_frame(walk, frame->pc) ? apply_rule(walk, frame, brief, whole) : FAILED;
    else if (!can_be_native_frame(walk, frame) || !add_frame(walk, frame->pc))
        result = FAILED;
    else if (frame->arrival != INTERRUPTED && program_start_holds(walk->native, walk->pid, frame->pc))
        result = OUTERMOST;
    else
        walk->machine->guess_native_caller(walk, frame, guesses);
    free(whole);
    return result;
}

static enum step step(struct walk *walk, struct machine_frame *frame, struct guesses *guesses)
{
    if (!in_code_cache(walk, frame->pc))
        return step_native(walk, frame, guesses);
    if (in_interpreter(walk, frame->pc))
        return walk->machine->step_interpreted(walk, frame, guesses);
    struct blob *blob = blob_mirror_find(&walk->java->blobs, frame->pc);
    if (!blob)
        return FAILED;
    return blob->is_method ? walk->machine->step_compiled(walk, frame, blob, guesses)
                           : walk->machine->step_stub(walk, frame, blob, guesses);
}

// NOLINTBEGIN(misc-no-recursion): GUESSES_MAX bounds it
static enum walk_end walk_from(struct walk *walk, struct machine_frame *frame);

static enum walk_end try_guesses(struct walk *walk, const struct machine_frame *frame,
                                 struct guesses *guesses)
{
    size_t depth = walk->depth, entry_depth = walk->entry_depth;
    size_t guessed = walk->java ? interpreted_frames_count_guessed(&walk->java->interpreted) : 0;
    bool outrun = walk->stack.outrun;
    /* Whatever a compiled method or the interpreter returns to has nothing extra on the stack. */
    bool is_java = in_java_code(walk, frame->pc);
    size_t tries = guesses->count + (guesses->first_is_rule && guesses->count > 1);
    for (size_t i = 0; i < tries && walk->guesses < GUESSES_MAX; i++) {
        struct machine_frame caller = *frame;
        struct place place = guesses->places[i % guesses->count];
        bool is_rule = guesses->first_is_rule && i % guesses->count == 0;
        if (!((is_rule && in_java_code(walk, place.pc)) || can_be_return_address(walk, place.pc)) ||
            (is_java ? leave_java(walk, &caller, place) : arrive(walk, &caller, place, FROM_ELSEWHERE)) !=
                STEPPED)
            continue;
        walk->guesses++;
        enum walk_end end = walk_from(walk, &caller);
        walk->guesses--;
        /* Stale frames can link up with live ones, so a whole walk proves methods only behind a rule. */
        if (walk->java && !(is_rule && end == WALK_WHOLE))
            interpreted_frames_drop_guessed(&walk->java->interpreted, guessed);
        if (end == WALK_WHOLE || walk->entry_depth > depth || (is_rule && i + 1 == tries) ||
            (end == WALK_TRUNCATED && walk->depth >= depth + CONFIRMING_FRAMES))
            return end;
        walk->depth = depth;
        walk->entry_depth = entry_depth;
    }
    return outrun ? WALK_TRUNCATED : WALK_BROKEN;
}

static enum walk_end walk_from(struct walk *walk, struct machine_frame *frame)
{
    struct guesses guesses;
    enum step result = STEPPED;
    while (result == STEPPED) {
        if (walk->steps_left == 0)
            return WALK_BROKEN;
        walk->steps_left--;
        walk->stack.outrun = false;
        guesses.count = 0;
        guesses.first_is_rule = false;
        result = step(walk, frame, &guesses);
    }
    if (walk->guesses == 0)
        walk->failed_sp = frame->sp;
    return result == OUTERMOST ? WALK_WHOLE : try_guesses(walk, frame, &guesses);
}
// NOLINTEND(misc-no-recursion)

/* A signature takes the bits that no address has. The kernel has put our own stack just below those. */
uint64_t address_mask_of(const struct machine *machine)
{
    return machine->has_link_register ? UINT64_MAX >> __builtin_clzll(getauxval(AT_RANDOM) | UINT32_MAX)
                                      : UINT64_MAX;
}

static bool is_native_frame(const struct walk *walk, size_t depth)
{
    return walk->frames[depth] < INVENTED_START && !in_code_cache(walk, walk->frames[depth]);
}

bool walk_is_native_from(const struct walk *walk, size_t depth)
{
    while (depth < walk->depth && is_native_frame(walk, depth))
        depth++;
    return depth >= walk->depth;
}

/* A walk that begins with a guess can still be taken back by its caller. */
static enum walk_end walk_and_confirm(struct walk *walk, struct machine_frame *frame, bool is_guess)
{
    if (walk->java)
        interpreted_frames_drop_guessed(&walk->java->interpreted, 0);
    enum walk_end end = walk_from(walk, frame);
    if (walk->java && end == WALK_WHOLE && !is_guess)
        interpreted_frames_confirm_guessed(&walk->java->interpreted);
    return end;
}

enum walk_end walk_on(struct walk *walk, struct machine_frame frame, size_t depth, bool is_guess)
{
    walk->address_mask = address_mask_of(walk->machine);
    walk->depth = depth;
    walk->steps_left = STEPS_MAX;
    if (walk->mount.depth >= depth)
        walk->mount.address = 0;
    for (;;) {
        walk->entry_depth = 0;
        walk->guesses = is_guess;
        walk->unfilled_pc = 0;
        enum walk_end end = walk_and_confirm(walk, &frame, is_guess);
        if (end == WALK_WHOLE || !walk->entry_depth || !walk_is_native_from(walk, walk->entry_depth) ||
            !native_gap_find_saved_anchor(walk, &frame))
            return end;
        native_gap_mark(walk);
    }
}

static enum walk_end walk_from_anchor(struct walk *walk, struct place anchor)
{
    struct machine_frame frame;
    walk->address_mask = address_mask_of(walk->machine);
    return native_gap_frame_of(walk, anchor, &frame) ? walk_on(walk, frame, walk->depth, false) : WALK_BROKEN;
}

/* longer is NULL, or takes the place of the sample's copy if it starts at the same address. */
static enum walk_end walk_copy(struct walk *walk, const struct perf_sample *sample,
                               const struct stack_copy *longer)
{
    struct machine_frame frame = { .arrival = INTERRUPTED };
    walk->machine->read_registers(sample->attr->sample_regs_user, sample->registers, &frame.registers);
    frame.pc = frame.registers.values[walk->machine->pc];
    frame.sp = frame.registers.values[walk->machine->sp];
    frame.fp = frame.registers.values[walk->machine->fp];
    walk->stack = longer && longer->start == frame.sp
                      ? *longer
                      : (struct stack_copy){ frame.sp, sample->stack, sample->stack_size };
    /* Another CPU wrote the copy, and each frame tells where the next is: a walk would wait for each line in
     * turn. */
    for (size_t offset = 0; offset < walk->stack.size && offset < PREFETCH_SIZE; offset += CACHE_LINE)
        __builtin_prefetch(walk->stack.bytes + offset);
    walk->lacks_registers = false;
    if (walk->java)
        blob_mirror_advance(&walk->java->blobs, walk->time);
    enum walk_end end = walk_on(walk, frame, 0, false);
    if (walk->depth == 0)
        add_frame(walk, frame.pc);
    return end;
}

enum walk_end walk_sample(struct walk *walk, const struct perf_sample *sample)
{
    return walk_copy(walk, sample, NULL);
}

enum walk_end walk_sample_with(struct walk *walk, const struct perf_sample *sample, struct stack_copy stack,
                               struct place anchor)
{
    enum walk_end end = walk_copy(walk, sample, &stack);
    if (!anchor.sp || !walk_is_native_from(walk, 0))
        return end;
    walk->stack = stack;
    native_gap_mark(walk);
    return walk_from_anchor(walk, anchor);
}

static enum walk_end walk_from_top(struct walk *walk, struct place top)
{
    return walk_on(walk, (struct machine_frame){ top.pc, top.sp, top.fp, INTERRUPTED }, 0, false);
}

/* For a thread that was stopped in Java code. The interpreter and some stubs are found by their frame
 * pointer, which points below a return address: the nearest one from which the whole stack follows. */
static enum walk_end walk_without_note(struct walk *walk, struct place top)
{
    enum walk_end end = walk_from_top(walk, top);
    uint64_t pc;
    if (end == WALK_WHOLE || walk->depth == WALK_DEPTH_MAX || !walk->java || top.fp)
        return end;
    for (uint64_t fp = top.sp;
         fp < top.sp + FRAME_SEARCH_SIZE && stack_read(&walk->stack, fp + sizeof(pc), &pc); fp += sizeof(pc))
        if (in_code_cache(walk, pc) &&
            walk_from_top(walk, (struct place){ top.pc, top.sp, fp }) == WALK_WHOLE)
            return WALK_WHOLE;
    return walk_from_top(walk, top);
}

/* Leaves the native frames above the first of the JVM's, and a marker if they do not reach it. */
static void walk_native_part(struct walk *walk, struct place top)
{
    size_t depth = 0;
    walk->depth = 0;
    if (top.sp)
        walk_from_top(walk, top);
    while (depth < walk->depth && is_native_frame(walk, depth))
        depth++;
    bool has_gap = depth == walk->depth;
    walk->depth = depth;
    if (has_gap)
        native_gap_mark(walk);
}

enum walk_end walk_resting(struct walk *walk, struct place top, struct place last_java)
{
    walk->lacks_registers = true;
    if (walk->java)
        blob_mirror_advance(&walk->java->blobs, walk->time);
    /* Generated code writes the note a little before its call, and clears it a little after. */
    if (!walk->java || last_java.sp <= top.sp || in_code_cache(walk, top.pc))
        return walk_without_note(walk, (struct place){ top.pc, top.sp, last_java.sp ? last_java.fp : 0 });
    walk_native_part(walk, top);
    return walk_from_anchor(walk, last_java);
}

enum walk_end walk_unseen(struct walk *walk, bool is_in_java)
{
    walk->depth = 0;
    walk->mount.address = 0;
    if (is_in_java || !walk->java)
        return WALK_BROKEN;
    walk_native_part(walk, (struct place){ 0 });
    return WALK_WHOLE;
}
