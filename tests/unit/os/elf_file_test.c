#include <fcntl.h>

#include "attach/os/symbols/elf_file.h"
#include "tests/unit/support.h"

/* Linkers store a name that is the end of another only once. */
__attribute__((used)) static int shared_ending = 1, longer_name_with_shared_ending = 2;

static void open_own_file(struct elf_file *file)
{
    ck_assert_int_eq(elf_file_open(file, open("/proc/self/exe", O_RDONLY)), 0);
}

TEST(a_name_is_found_as_the_end_of_another_but_not_as_its_part)
{
    static const char *const names[] = { "shared_ending", "longer_name_with_shared_ending",
                                         "with_shared_ending", "longer_name" };
    uint64_t values[COUNT_OF(names)];
    struct elf_file file;
    open_own_file(&file);
    elf_file_find_symbols(&file, names, values, COUNT_OF(names));
    ck_assert_uint_eq(values[0] - values[1],
                      (uintptr_t)&shared_ending - (uintptr_t)&longer_name_with_shared_ending);
    ck_assert(values[0] && values[1] && !values[2] && !values[3]);
    elf_file_close(&file);
}

/* The tables are read in parts, so some of these names lie across the end of one. */
TEST(each_global_function_is_found_where_libelf_finds_it)
{
    const char **names = NULL;
    uint64_t *expected = NULL;
    struct elf_file file;
    GElf_Shdr header;
    GElf_Sym symbol;
    open_own_file(&file);
    Elf_Data *symbols = elf_file_section(&file, SHT_SYMTAB, &header);
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_info == GELF_ST_INFO(STB_GLOBAL, STT_FUNC) && symbol.st_value) {
            arrput(names, elf_strptr(file.elf, header.sh_link, symbol.st_name));
            arrput(expected, symbol.st_value);
        }
    ck_assert_uint_gt(arrlenu(names), 500);
    uint64_t *values = must_calloc(arrlenu(names), sizeof(*values));
    elf_file_find_symbols(&file, names, values, arrlenu(names));
    for (size_t i = 0; i < arrlenu(names); i++)
        ck_assert_msg(values[i] == expected[i], "%s", names[i]);
    free(values);
    arrfree(expected);
    arrfree(names);
    elf_file_close(&file);
}
