#include "attach/views/folded.h"
#include "tests/unit/support.h"

static struct profile profile;
static struct error err;

static int add(enum side side, const char *text)
{
    if (!profile.nodes)
        profile_init(&profile);
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    int rc = folded_read(&profile, side, file, "in.folded", &err);
    fclose(file);
    return rc;
}

static const char *written(void)
{
    static char text[512];
    FILE *file = fmemopen(text, sizeof(text), "w");
    profile_sort(&profile);
    folded_write(&profile, file);
    fclose(file);
    return text;
}

TEST(folded_stacks_are_merged_and_sorted_however_they_were_saved)
{
    ck_assert_int_eq(
        add(SIDE_MAIN, "\xef\xbb\xbft;b 1\r\n\r\n# a comment\rt;a b;c\t2.5 \n  t;b 3\nt;unused 0"), 0);
    ck_assert_str_eq(written(), "t;a b;c 2.5\nt;b 4\n");
}

TEST(marks_and_the_look_of_a_name_give_a_frame_its_kind)
{
    static const enum frame_kind kinds[] = { FRAME_OTHER,  FRAME_NATIVE, FRAME_JVM,     FRAME_JAVA,
                                             FRAME_NATIVE, FRAME_JAVA,   FRAME_INLINED, FRAME_INTERPRETED,
                                             FRAME_C1,     FRAME_KERNEL };
    ck_assert_int_eq(add(SIDE_MAIN, "[t];start;Thread::run;a.B.c;f.part.0;j_[j];i_[i];z_[0];o_[1];k_[k] 2"),
                     0);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        ck_assert_msg(profile.nodes[i + 1].kinds[kinds[i]] == 2, "frame %zu", i);
    ck_assert_str_eq(written(), "[t];start;Thread::run;a.B.c;f.part.0;j;i;z;o;k 2\n");
}

TEST(a_base_is_scaled_to_the_same_total)
{
    ck_assert(add(SIDE_BASE, "t;a 3\nt;b 2\n") == 0 && add(SIDE_MAIN, "t;b 9\nt;c 1\n") == 0);
    ck_assert_str_eq(written(), "t;a 6 0\nt;b 4 9\nt;c 0 1\n");
}

TEST(a_line_without_a_count_is_an_error_with_its_number_and_a_remedy)
{
    ck_assert_int_eq(add(SIDE_MAIN, "t;a 1\n\nt;b\n"), -EINVAL);
    ck_assert_int_eq(err.code, -EINVAL);
    ck_assert_str_eq(err.cause, "in.folded, line 3: no sample count at the end");
    ck_assert_ptr_nonnull(strstr(err.remedy, "main;run;work 12"));
}
