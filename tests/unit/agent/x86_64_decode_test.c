#include "agent/shared/x86_64_decode.h"
#include "attach/base/collections.h"
#include "tests/unit/support.h"

#define CODE(bytes)                                                                                          \
    {                                                                                                        \
        bytes, sizeof(bytes) - 1                                                                             \
    }

TEST(each_form_of_instruction_has_its_length)
{
    static const struct {
        uint8_t bytes[INSTRUCTION_BYTES];
        unsigned length;
    } instructions[] = {
        CODE("\x41\x5d"),                         /* pop r13 */
        CODE("\x48\x81\xec\x18\0\0\0"),           /* sub rsp, 24 */
        CODE("\x89\x84\x24\0\xc0\xfe\xff"),       /* mov [rsp - 0x14000], eax */
        CODE("\x85\x05\0\0\0\0"),                 /* test [rip], eax */
        CODE("\x49\xba\1\2\3\4\5\6\7\0"),         /* mov r10, NUMBER */
        CODE("\x66\xc7\x00\1\0"),                 /* mov word [rax], 1 */
        CODE("\xf7\xc4\x0f\0\0\0"),               /* test esp, 15 */
        CODE("\xf7\xd8"),                         /* neg eax */
        CODE("\x0f\x87\0\0\0\0"),                 /* ja */
        CODE("\x66\x0f\x3a\x44\xc1\x11"),         /* pclmulqdq */
        CODE("\xc5\xf8\x77"),                     /* vzeroupper */
        CODE("\xc5\xf9\x70\xc0\x1b"),             /* vpshufd */
        CODE("\xc4\xe2\x7d\x00\xc1"),             /* vpshufb */
        CODE("\x62\xf1\xfe\x48\x7f\x44\x24\x01"), /* vmovdqu64 [rsp + 64], zmm0 */
    };
    for (size_t i = 0; i < COUNT_OF(instructions); i++) {
        struct instruction instruction;
        ck_assert(x86_64_decode(instructions[i].bytes, &instruction));
        ck_assert_uint_eq(instruction.length, instructions[i].length);
    }
}

TEST(a_trap_is_not_decoded)
{
    static const uint8_t traps[][INSTRUCTION_BYTES] = { "\xf4", "\xcc", "\x0f\x0b" };
    struct instruction instruction;
    for (size_t i = 0; i < COUNT_OF(traps); i++)
        ck_assert(!x86_64_decode(traps[i], &instruction));
}
