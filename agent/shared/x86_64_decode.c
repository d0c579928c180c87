#include "agent/shared/x86_64_decode.h"

#include <string.h>

#define PREFIXES_MAX 8

/* What follows each opcode. A ModRM byte: m alone, B with an 8-bit immediate, Z with a full one, and t with
 * one only for `test`. No ModRM byte: . nothing, b 8 bits, w 16, z full, q up to 64. x is not decoded. */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "xxxxxxxxxxxxxxxx"
                                  "................"
                                  "xxxmxxxxzZbB...."
                                  "bbbbbbbbbbbbbbbb"
                                  "BZxBmmmmmmmmmmmm"
                                  "..........x....."
                                  "xxxx....bz......"
                                  "bbbbbbbbqqqqqqqq"
                                  "BBw.xxBZx.xxxxxx"
                                  "mmmmxxx.mmmmmmmm"
                                  "bbbbxxxxzzxbxxxx"
                                  "xxxxx.tt..xx..mm";
static const char escaped_forms[] = "mmxxx.xxxxxxxmxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "xxxxxxxxmmmmmmmm"
                                    "x.xxxxxxxxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm.mmmmmmmm"
                                    "zzzzzzzzzzzzzzzz"
                                    "mmmmmmmmmmmmmmmm"
                                    "xx.mBmxxxxxmBmmm"
                                    "mmmmmmmmmxBmmmmm"
                                    "mmBmBBBm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmx";
_Static_assert(sizeof(plain_forms) == 257 && sizeof(escaped_forms) == 257, "one for each opcode");

static unsigned register_number(unsigned encoded, bool extended)
{
    static const unsigned low[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };
    return extended ? R8 + (encoded & 7) : low[encoded & 7];
}

static int64_t take_signed(const uint8_t **at, size_t size)
{
    uint64_t value = 0, sign = size ? (uint64_t)1 << (8 * size - 1) : 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t) * (*at)++ << 8 * i;
    return (int64_t)((value ^ sign) - sign);
}

static bool is_prefix(uint8_t byte)
{
    return byte == 0x66 || byte == 0x67 || byte == 0xf2 || byte == 0xf3 || byte == 0xf0 || byte == 0x2e ||
           byte == 0x3e || byte == 0x64 || byte == 0x65;
}

/* Returns the form. */
static char take_opcode(const uint8_t **at, unsigned *opcode)
{
    const uint8_t *bytes = *at;
    unsigned map;
    if (bytes[0] == 0xc5 || bytes[0] == 0xc4 || bytes[0] == 0x62) {
        map = bytes[0] == 0xc5 ? 1 : bytes[1] & 7;
        *at += bytes[0] == 0xc5 ? 3 : bytes[0] == 0xc4 ? 4 : 5;
    } else if (bytes[0] == 0x0f && (bytes[1] == 0x38 || bytes[1] == 0x3a)) {
        map = bytes[1] == 0x38 ? 2 : 3;
        *at += 3;
    } else if (bytes[0] == 0x0f) {
        *at += 2;
        *opcode = ESCAPED + bytes[1];
        return escaped_forms[bytes[1]];
    } else {
        *opcode = *(*at)++;
        return plain_forms[bytes[0]];
    }
    *opcode = VECTOR;
    uint8_t last = (*at)[-1];
    if (map == 1 && last == 0x77) /* vzeroupper */
        return '.';
    if (map == 3 || (map == 1 && escaped_forms[last] == 'B'))
        return 'B';
    return map == 1 || map == 2 ? 'm' : 'x';
}

static void take_operands(const uint8_t **at, uint8_t rex, struct instruction *instruction)
{
    unsigned modrm = *(*at)++, mode = modrm >> 6, base = modrm & 7;
    instruction->extension = modrm >> 3 & 7;
    instruction->reg = register_number(modrm >> 3, rex & 4);
    instruction->has_memory = mode != 3;
    if (mode != 3 && base == 4) {
        unsigned sib = *(*at)++;
        instruction->has_index = register_number(sib >> 3, rex & 2) != RSP;
        base = sib & 7;
    }
    bool has_no_base = mode == 0 && base == 5;
    instruction->rm = has_no_base ? NO_REGISTER : register_number(base, rex & 1);
    instruction->displacement = (int32_t)take_signed(at, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

bool x86_64_decode(const uint8_t bytes[INSTRUCTION_BYTES], struct instruction *instruction)
{
    const uint8_t *at = bytes;
    size_t full = 4, size = 0;
    for (; at < bytes + PREFIXES_MAX && is_prefix(*at); at++)
        full = *at == 0x66 ? 2 : full;
    uint8_t rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
    *instruction = (struct instruction){ .is_wide = rex & 8, .reg = NO_REGISTER };
    char form = take_opcode(&at, &instruction->opcode);
    instruction->rm = register_number(instruction->opcode, rex & 1);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        take_operands(&at, rex, instruction);
    if (form == 't' && instruction->extension == 0)
        form = instruction->opcode & 1 ? 'Z' : 'B';

    if (form == 'b' || form == 'B')
        size = 1;
    else if (form == 'w')
        size = 2;
    else if (form == 'q' && instruction->is_wide)
        size = 8;
    else if (form == 'z' || form == 'Z' || form == 'q')
        size = instruction->is_wide ? 4 : full;
    instruction->immediate = take_signed(&at, size);
    instruction->length = (unsigned)(at - bytes);
    return form != 'x';
}
