#include "attach/maps/map_parser.h"
#include "attach/maps/symbolizer.h"
#include "tests/unit/support.h"

static struct symtab tab;
static struct map_losses losses;
static struct error err;

static int read_map(const char *text)
{
    symtab_clear(&tab);
    symtab_init(&tab, SIZE_MAX);
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    int rc = map_parse(&tab, file, "in.map", false, &losses, &err);
    fclose(file);
    return rc;
}

static const char *tidied(const char *text)
{
    ck_assert_msg(read_map(text) == 0, "%s", err.cause);
    return map_text(&tab, &(struct style){ 0 });
}

TEST(maps_are_read_as_they_come)
{
    ck_assert_str_eq(tidied("\xef\xbb\xbf"
                            "0x00007F00 0X1A\tvoid [A] B::c(int, int)\r\n\r\n \t\n  1000\t\t10   first \n"
                            "ffffffffffffff00 ff last"),
                     "1000 10 first\n7f00 1a void [A] B::c(int, int)\nffffffffffffff00 ff last\n");
}

TEST(later_lines_win_the_bytes_that_they_cover)
{
    ck_assert_str_eq(tidied("1010 8 gone\n1000 100 old\n1020 10 new\n10f0 20 end\n"),
                     "1000 20 old\n1020 10 new\n1030 c0 old\n10f0 20 end\n");
}

TEST(names_become_safe_text_and_then_stay_the_same)
{
    const char *safe = "10 1 caf\xc3\xa9 \\xff\\x1b[0m\\x09La;->b\\n\n20 1 f  \n";
    ck_assert_str_eq(tidied("10 1 caf\xc3\xa9 \xff\x1b[0m\tLa;->b\\n\n20 1 f\n"), safe);
    ck_assert_str_eq(tidied(safe), safe);
}

TEST(an_unreadable_line_is_named_by_number)
{
    static const char *const cases[][2] = {
        { "hello 10 name", "hex address" },
        { "-10 10 name", "hex address" },
        { "0x 10 name", "hex address" },
        { "10000000000000000 1 name", "hex address" },
        { "10,10,name", "hex address" },
        { "10", "hex size" },
        { "10 +1 name", "hex size" },
        { "10 1name", "hex size" },
        { "10 10 ", "no name" },
        { "ffffffffffffffff 2 name", "too large" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = must_format("1 1 good\r\n\r\n%s\r\n2 1 good\r\n", cases[i][0]);
        ck_assert_int_eq(read_map(text), -EINVAL);
        ck_assert_msg(strstr(err.cause, "in.map, line 3: ") && strstr(err.cause, cases[i][1]), "%s",
                      err.cause);
        free(text);
    }
}

TEST(empty_ranges_and_shortened_names_are_counted)
{
    char *text = must_format("1 0 empty\n2 1 %0*d\n3 1 %0*d\n", STUB_NAME_MAX, 2, STUB_NAME_MAX + 1, 3);
    ck_assert_ptr_nonnull(strstr(tidied(text), ELLIPSIS));
    ck_assert_uint_eq(losses.empty_ranges, 1);
    ck_assert_uint_eq(losses.shortened_names, 1);
    ck_assert_uint_eq(symtab_symbol_at(&tab, 2)->size, STUB_NAME_MAX);
    free(text);
}

/* In pieces of every size. */
static void assert_symbolized(const char *text, const char *expected)
{
    ck_assert_int_eq(read_map("7f0000001000 10 A.b->C.d\nadd 1 low\n"), 0);
    for (size_t size = strlen(text), step = 1; step <= size; step++) {
        char *out = NULL;
        struct symbolizer symbolizer = { &tab, collect_text, &out };
        for (size_t at = 0; at < size; at += step)
            ck_assert_int_eq(symbolizer_feed(&symbolizer, text + at, step < size - at ? step : size - at), 0);
        ck_assert_int_eq(symbolizer_finish(&symbolizer), 0);
        append_bytes(&out, "", 1);
        ck_assert_str_eq(out, expected);
        arrfree(out);
    }
}

TEST(addresses_get_names_wherever_the_text_is_cut)
{
    assert_symbolized("#1 0x00007f0000001000 in\r\n(7F000000100F),pc=0XADD",
                      "#1 0x00007f0000001000 <A.b->C.d> in\r\n(7F000000100F <A.b->C.d>),pc=0XADD <low>");
}

TEST(other_words_get_no_name)
{
    const char *text = "0x7f0000000fff 0x7f0000001010 add 0x x7f0000001000 7f0000001000_ 0x7f0000001000g "
                       "100007f0000001000 0x100007f0000001000 0x00007f00000010000000 0x0xadd";
    assert_symbolized(text, text);
}
