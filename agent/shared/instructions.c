#include "agent/shared/instructions.h"

#include <string.h>

#include "agent/shared/x86_64_decode.h"

/* A request is the complement of 5 bits for the trap's reason and 3 for its action. */
#define TRAP_REQUESTS 256

static enum effect x86_64_effect(const struct instruction *in, uint64_t address)
{
    switch (in->opcode) {
    case 0x70 ... 0x7f:
    case ESCAPED + 0x80 ... ESCAPED + 0x8f:
        return EFFECT_BRANCH;
    case 0xe9:
    case 0xeb:
        return EFFECT_JUMP;
    case 0xe8:
        return EFFECT_CALL;
    case 0xc3:
        return EFFECT_LEAVE;
    case 0xff: /* C2 calls through r10 only what cannot reach a safepoint, such as arraycopy. */
        if (in->extension == 2)
            return in->has_memory || in->rm != R10 ? EFFECT_CALL : EFFECT_NONE;
        return in->extension == 4 ? EFFECT_LEAVE : EFFECT_NONE;
    case 0x85: /* test eax against the polling page, which JDK 8 addresses from rip */
        return in->has_memory && !in->has_index && !in->is_wide && in->reg == RAX &&
                       (in->rm == NO_REGISTER || in->displacement == 0)
                   ? EFFECT_POLL
                   : EFFECT_NONE;
    case 0xba:
        return (uint64_t)in->immediate == address ? EFFECT_THROW : EFFECT_NONE;
    case 0xbe:
        return in->rm == RSI && in->immediate < 0 && in->immediate >= -TRAP_REQUESTS ? EFFECT_TRAP_REQUEST
                                                                                     : EFFECT_NONE;
    case 0x90:
    case ESCAPED + 0x1f:
        return EFFECT_PADDING;
    case 0xcc:
    case 0xf4:
    case ESCAPED + 0x0b:
        return EFFECT_HALT;
    default:
        return EFFECT_NONE;
    }
}

static struct instruction_effect x86_64_effect_at(const struct machine_code *code, uint32_t offset)
{
    /* The JVM may patch the code meanwhile, and the decoder's bound holds only for bytes that stay. */
    uint8_t bytes[INSTRUCTION_BYTES] = { 0 };
    if (code->size - offset >= sizeof(bytes))
        memcpy(bytes, code->bytes + offset, sizeof(bytes));
    else
        memcpy(bytes, code->bytes + offset, code->size - offset);
    struct instruction in;
    bool is_known = x86_64_decode(bytes, &in);
    enum effect effect = x86_64_effect(&in, code->address + offset);
    return (struct instruction_effect){ is_known || effect == EFFECT_HALT ? effect : EFFECT_UNKNOWN,
                                        in.length, (int64_t)offset + in.length + in.immediate };
}

/* A distance in instructions, in the given bits of word, as bytes. */
static int64_t aarch64_distance(uint32_t word, unsigned lowest_bit, unsigned bits)
{
    int64_t sign = (int64_t)1 << (bits - 1), field = word >> lowest_bit & (2 * sign - 1);
    return ((field ^ sign) - sign) * 4;
}

static enum effect aarch64_effect(uint32_t word, int64_t *distance)
{
    if ((word & 0xfc000000) == 0x14000000) { /* b */
        *distance = aarch64_distance(word, 0, 26);
        return EFFECT_JUMP;
    }
    if ((word & 0xff000010) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz, cbnz */
        *distance = aarch64_distance(word, 5, 19);
        return EFFECT_BRANCH;
    }
    if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        *distance = aarch64_distance(word, 5, 14);
        return EFFECT_BRANCH;
    }
    if ((word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000) /* bl, blr */
        return EFFECT_CALL;
    if ((word & 0xffbffc1f) == 0xd61f0000) /* br, ret */
        return EFFECT_LEAVE;
    if ((word & 0xfffffc1f) == 0xb940001f) /* ldr wzr */
        return EFFECT_POLL;
    if (word == 0x10000003) /* adr x3, . */
        return EFFECT_THROW;
    if ((word & 0x7fffe01f) == 0x12800001) /* movn w1 or x1, with 8 bits */
        return EFFECT_TRAP_REQUEST;
    if ((word & 0xff000000) == 0xd4000000 || word == 0) /* brk, dcps1, udf */
        return EFFECT_HALT;
    return word == 0xd503201f ? EFFECT_PADDING : EFFECT_NONE;
}

static struct instruction_effect aarch64_effect_at(const struct machine_code *code, uint32_t offset)
{
    uint32_t word;
    int64_t distance = 0;
    if (code->size - offset < sizeof(word))
        return (struct instruction_effect){ EFFECT_UNKNOWN, sizeof(word) };
    memcpy(&word, code->bytes + offset, sizeof(word));
    enum effect effect = aarch64_effect(word, &distance);
    return (struct instruction_effect){ effect, sizeof(word), offset + distance };
}

struct instruction_effect instruction_effect_at(const struct machine_code *code, uint32_t offset)
{
    return (code->set == X86_64_CODE ? x86_64_effect_at : aarch64_effect_at)(code, offset);
}

bool follows_direct_call(const struct machine_code *code, uint32_t offset)
{
    if (code->set == X86_64_CODE)
        return offset >= 5 && code->bytes[offset - 5] == 0xe8;
    return offset >= 4 && (code->bytes[offset - 1] & 0xfc) == 0x94;
}
