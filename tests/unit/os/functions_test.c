#include <fcntl.h>

#include "attach/os/symbols/elf_functions.h"
#include "attach/os/symbols/kernel.h"
#include "tests/unit/support.h"

static struct functions functions;

static const char *name_at(uint64_t address)
{
    uint64_t start, end;
    const char *name = functions_find(&functions, address, &start, &end);
    ck_assert(start <= address && address < end);
    return name ? name : "?";
}

static void read_kallsyms(const char *text)
{
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    kernel_functions_read(&functions, file);
    fclose(file);
}

TEST(a_kernel_function_reaches_to_the_next_symbol_and_not_past_its_module)
{
    read_kallsyms(
        "0000000000000000 A fixed_percpu_data\n10000 T _text\n10000 T startup\n10000 t local_alias\n"
        "18000 t poll\n18100 T _etext\n20000 D jiffies\n90000 t last\t[net]\nf0000 t first\t[disk]\n");
    ck_assert_str_eq(name_at(0xffff), "?");
    ck_assert_str_eq(name_at(0x17fff), "startup");
    ck_assert_str_eq(name_at(0x180ff), "poll");
    ck_assert_str_eq(name_at(0x18100), "?");
    ck_assert_str_eq(name_at(0x90010), "last");
    ck_assert_str_eq(name_at(0xe0000), "?");
}

TEST(a_kernel_function_does_not_reach_round_to_a_lower_address)
{
    read_kallsyms("ffffffff81000000 t poll\n0000000000001000 A counter\n");
    ck_assert_str_eq(name_at(0xffffffff81000010), "poll");
    ck_assert_str_eq(name_at(0xffffffff91000000), "?");
}

TEST(hidden_kernel_addresses_name_nothing)
{
    read_kallsyms("0000000000000000 T _text\n0000000000000000 t poll\n");
    ck_assert_str_eq(name_at(0), "?");
}

TEST(an_elf_file_names_its_local_functions)
{
    extern const char __executable_start[];
    struct elf_file file;
    uint64_t address;
    ck_assert_int_eq(elf_file_open(&file, open("/proc/self/exe", O_RDONLY)), 0);
    elf_functions_read(&functions, &file, -1, "");
    ck_assert(elf_file_address_of(&file, (uintptr_t)read_kallsyms - (uintptr_t)__executable_start, &address));
    ck_assert_str_eq(name_at(address + 1), "read_kallsyms");
    elf_file_close(&file);
}

TEST(cpp_names_lose_their_parameters_and_a_name_that_explodes_stays_as_it_is)
{
    char bomb[1024] = "_Z1fI1AIiiE";
    for (unsigned i = 0; i < 30; i++)
        snprintf(bomb + strlen(bomb), 32, "S0_IS%c_S%c_E", "123456789ABCDEFGHIJKLMNOPQRSTUV"[i],
                 "123456789ABCDEFGHIJKLMNOPQRSTUV"[i]);
    stpcpy(bomb + strlen(bomb), "Evv");
    const char *cases[][2] = { { "_ZN9JavaCalls11call_helperEP9JavaValue", "JavaCalls::call_helper" },
                               { "start_thread", "start_thread" },
                               { bomb, bomb } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = demangled(cases[i][0]);
        ck_assert_str_eq(name, cases[i][1]);
        free(name);
    }
}
