/* A function's variables can hold stale return addresses, so a search from rsp would find frames that are
 * gone. Its prologue tells how far they reach. */
#include "attach/unwind/x86_64_frame_pointer.h"

#include "attach/unwind/x86_64_dry_run.h"

#define FUNCTION_SIZE_MAX 32768
#define PROLOGUE_INSTRUCTIONS_MAX 48

/* For the arguments of a call, and for alloca. */
#define EXTRA_WORDS_MAX 256

static bool is_found_by(struct walk *walk, uint64_t pc, unsigned number)
{
    const struct brief_rule *rule = brief_rule_at(walk, pc);
    return rule && rule->cfa_register == number;
}

/* The address after the function's `mov rbp, rsp`, or 0. */
static uint64_t find_link(struct walk *walk, uint64_t pc)
{
    uint8_t bytes[3];
    for (uint64_t at = pc;
         pc - at < FUNCTION_SIZE_MAX && read_code(walk, at - sizeof(bytes), bytes, sizeof(bytes)); at--)
        if (memcmp(bytes, "\x48\x89\xe5", sizeof(bytes)) == 0 && is_found_by(walk, at, RBP) &&
            is_found_by(walk, at - sizeof(bytes), RSP))
            return at;
    return 0;
}

static bool ends_prologue(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    return opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb || opcode == 0xc3 ||
           (opcode == 0xff && instruction->extension >= 2);
}

/* What the code from at pushes and reserves before its first call. */
static uint64_t measure_frame(struct walk *walk, uint64_t at, uint64_t pc)
{
    uint8_t bytes[INSTRUCTION_BYTES];
    struct instruction next;
    uint64_t size = 0;
    for (int i = 0; i < PROLOGUE_INSTRUCTIONS_MAX && at < pc && read_code(walk, at, bytes, sizeof(bytes)) &&
                    x86_64_decode(bytes, &next) && !ends_prologue(&next);
         i++, at += next.length) {
        if (next.opcode >> 3 == 0x50 >> 3)
            size += WORD;
        if ((next.opcode == 0x81 || next.opcode == 0x83) && !next.has_memory && next.rm == RSP) {
            /* 128 is reserved by adding -128, which takes one byte. */
            bool is_add = next.extension == 0, is_sub = next.extension == 5;
            if ((is_add && next.immediate < 0) || (is_sub && next.immediate > 0))
                size += (uint64_t)llabs(next.immediate);
            else
                break;
        }
    }
    return size;
}

uint64_t x86_64_find_frame_pointer(struct walk *walk, const struct machine_frame *frame)
{
    uint64_t pc = frame->pc - (frame->arrival != INTERRUPTED), link, caller;
    if (!is_found_by(walk, pc, RBP) || !(link = find_link(walk, pc)))
        return 0;
    uint64_t fp = frame->sp + measure_frame(walk, link, pc);
    for (int i = 0; i < EXTRA_WORDS_MAX && stack_read(&walk->stack, fp + WORD, &caller); i++, fp += WORD)
        if (fp % (2 * WORD) == 0 && can_be_return_address(walk, caller))
            return fp;
    return 0;
}
