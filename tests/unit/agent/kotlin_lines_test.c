#include "agent/shared/kotlin_lines.h"
#include "tests/unit/support.h"

#define HEAD "SMAP\nShop.kt\nKotlin\n*S Kotlin\n*F\n+ 1 Shop.kt\nShopKt\n+ 2 Shop.kt\nother/ShopKt\n*L\n"
#define CALLS "*S KotlinDebug\n*F\n+ 1 Shop.kt\nShopKt\n*L\n"

static uint16_t real_line(const struct kotlin_lines *lines, uint16_t line)
{
    uint16_t *all = kotlin_real_lines(lines, line), found = all[line];
    free(all);
    return found;
}

static uint16_t real(const char *smap, uint16_t line)
{
    return real_line(&(struct kotlin_lines){ smap, strlen(smap) }, line);
}

TEST(inlined_code_has_its_own_line_in_this_file_and_that_of_its_call_in_another)
{
    static const char *const smaps[] = { HEAD "1#1,20:1\n3#1,2:21\n7#2,3:23\n" CALLS
                                              "11#1:21,2\n14#1:23,3\n*E\n",
                                         HEAD "1#1,20:1\n3,2:21\n7#2,3:23\n*E\n" CALLS
                                              "11#1,2:21\n14#1,3:23\n*E\n" };
    static const uint16_t lines[][2] = { { 0, 0 },   { 1, 1 },   { 20, 20 }, { 21, 3 },   { 22, 4 },
                                         { 23, 14 }, { 25, 14 }, { 26, 0 },  { 65100, 0 } };
    for (size_t i = 0; i < COUNT_OF(smaps); i++)
        for (size_t j = 0; j < COUNT_OF(lines); j++)
            ck_assert_uint_eq(real(smaps[i], lines[j][0]), lines[j][1]);
}

TEST(a_line_of_another_file_without_a_call_is_none)
{
    ck_assert_uint_eq(real(HEAD "1#1,20:1\n7#2:21\n*E\n", 21), 0);
}

TEST(a_damaged_smap_gives_no_wrong_line)
{
    ck_assert_uint_eq(real(HEAD "1#1,20:1\n3#1:21", 21), 0); /* perhaps the start of 213 */
    ck_assert_uint_eq(real(HEAD "3#1:21,0\n99999999999#1:21\n70000#1:21\n", 21), 0);
    ck_assert_uint_eq(real("SMAP\n", 1), 0);
}

TEST(without_the_smap_lines_count_up_to_the_last_that_surely_starts_a_method)
{
    struct kotlin_lines lines = { 0 };
    kotlin_lines_note_method(&lines, "Shop", "buy", 6, 9);
    kotlin_lines_note_method(&lines, "Shop", "getTotal", 0, 12);
    kotlin_lines_note_method(&lines, "Shop", "getDelegated", 16, 30);
    kotlin_lines_note_method(&lines, "Shop$buy$$inlined$map$1", "emit", 0, 31);
    ck_assert_uint_eq(real_line(&lines, 12), 12);
    ck_assert_uint_eq(real_line(&lines, 13), 0);
}
