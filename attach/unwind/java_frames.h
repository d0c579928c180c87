/* The rules that HotSpot's frames have on every machine. Each ends in two words: the caller's frame pointer,
 * and above it the return address. */
#pragma once

#include "attach/unwind/machine.h"

#define STUB_FRAME_WORDS_MAX 512
#define FRAME_ALIGNMENT (2 * WORD)

/* The return address is in slot. The caller's frame pointer is below it if this frame has saved one. */
static inline bool place_at(struct walk *walk, uint64_t slot, uint64_t fp, bool saved_fp, struct place *place)
{
    *place = (struct place){ .sp = slot + WORD, .fp = fp };
    bool is_read = stack_read(&walk->stack, slot, &place->pc) &&
                   (!saved_fp || stack_read(&walk->stack, slot - WORD, &place->fp));
    place->pc &= walk->address_mask;
    return is_read;
}

/* A frame that is marked for deoptimisation returns to a handler, and keeps the place of its call itself. */
static inline uint64_t original_pc(struct walk *walk, const struct blob *blob, uint64_t pc, uint64_t sp)
{
    uint64_t original;
    return is_deopt_handler(blob, pc) &&
                   stack_read(&walk->stack, sp + (uint64_t)(int64_t)blob->original_pc, &original) &&
                   original - blob->code < blob->end - blob->code
               ? original
               : pc;
}

/* In words from the frame pointer, on JDK 11 and later. The slot above leads to the local variables, and the
 * one below to the monitors. */
static inline int64_t interpreted_bytecode_slot(const struct walk *walk)
{
    return walk->java->layout.bytecode_slot - walk->machine->extra_interpreter_words;
}

/* For a place that the code itself goes to. That can be a handler, which follows no call. */
static inline void guess_proven(struct guesses *guesses, struct place place)
{
    guess(guesses, place);
    guesses->first_is_rule = true;
}

/* Whether generated code jumps there with its frame still on the stack. */
bool expects_whole_frame(struct walk *walk, uint64_t target);

/* A stub's frame can hold stale return addresses, so only a call to this very code counts. */
bool calls_into(struct walk *walk, uint64_t pc, struct code_range code);

/* These two add the frame, and return NEEDS_MACHINE if no common rule finds its caller. */
enum step step_method_at_call(struct walk *walk, struct machine_frame *frame, struct blob *blob);
enum step step_stub_at_call(struct walk *walk, struct machine_frame *frame, const struct blob *blob,
                            struct guesses *guesses);

/* Adds the interpreted frame at frame->fp, if words lead to a method. False otherwise. */
bool add_interpreted_frame(struct walk *walk, const struct machine_frame *frame, struct frame_words words);

/* Adds a method entry that has linked no frame. method is what its register holds, or 0 if that is unknown.
 */
void add_unlinked_frame(struct walk *walk, const struct machine_frame *frame, uint64_t method);

/* The pointers to the pool's cache and to the bytecode, in a frame that has been filled in. */
void read_frame_words(struct walk *walk, uint64_t fp, struct frame_words *words);
