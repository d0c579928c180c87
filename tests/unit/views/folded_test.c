#include "attach/views/folded.h"
#include "tests/unit/support.h"

static struct profile profile;
static struct error err;
static bool compares, with_marks;

static int add(enum side side, const char *text)
{
    if (!profile.nodes)
        profile_init(&profile);
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    int rc = folded_read(&profile, side, compares, NULL, file, "in.folded", &err);
    fclose(file);
    return rc;
}

static const char *written(void)
{
    static char text[512];
    FILE *file = fmemopen(text, sizeof(text), "w");
    profile_sort(&profile);
    folded_write(&profile, with_marks, file);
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
        ck_assert_msg(profile.sums[i + 1].kinds[kinds[i]] == 2, "frame %zu", i);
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

TEST(two_counts_on_every_line_are_a_comparison)
{
    ck_assert_int_eq(add(SIDE_MAIN, " 1 0\nt;a 1 3\nt;worker 7 2 1\n"), 0);
    ck_assert(profile.totals[SIDE_BASE] == 4 && profile.totals[SIDE_MAIN] == 4);
    ck_assert_str_eq(written(), " 1 0\nt;a 1 3\nt;worker 7 2 1\n");
}

TEST(a_name_may_end_in_a_number)
{
    ck_assert_int_eq(add(SIDE_MAIN, "t;a 1 3\nt;b 2\nt;c 4 5\n"), 0);
    ck_assert(profile.totals[SIDE_BASE] == 0 && profile.totals[SIDE_MAIN] == 10);
    ck_assert_str_eq(written(), "t;a 1 3\nt;b 2\nt;c 4 5\n");
}

TEST(a_comparison_cannot_be_compared)
{
    compares = true;
    ck_assert_int_eq(add(SIDE_MAIN, "t;a 1 3\n"), -EINVAL);
    ck_assert_ptr_nonnull(strstr(err.remedy, "without --base"));
}

TEST(marks_are_written_on_request)
{
    with_marks = true;
    ck_assert_int_eq(add(SIDE_MAIN, "a;b_[j];c_[i] 3\na;b_[i];d_[0];e_[k] 2\n"), 0);
    ck_assert_str_eq(written(), "a;b_[j];c_[i] 3\na;b_[j];d_[j];e_[k] 2\n");
}

TEST(blank_frames_and_samples_without_frames_are_kept)
{
    ck_assert_int_eq(add(SIDE_MAIN, "a;b; 1\n 5\n;a;;b 2\n"), 0);
    ck_assert_str_eq(written(), " 5\n[blank];a;[blank];b 2\na;b;[blank] 1\n");
}

TEST(threads_are_compared_by_name_and_not_by_id)
{
    compares = true;
    ck_assert(add(SIDE_BASE, "[main tid=1];a 3\n") == 0 && add(SIDE_MAIN, "[main tid=2];a 3\n") == 0);
    ck_assert_str_eq(written(), "main;a 3 3\n");
}

TEST(thread_ids_stay_outside_a_comparison)
{
    ck_assert_int_eq(add(SIDE_MAIN, "[main tid=1];a 3\n[main tid=2];a 1\n"), 0);
    ck_assert_str_eq(written(), "[main tid=1];a 3\n[main tid=2];a 1\n");
}

TEST(generated_names_are_compared_without_their_numbers)
{
    compares = true;
    ck_assert(add(SIDE_BASE, "t;$Proxy0.buy_[j] 3\n") == 0 && add(SIDE_MAIN, "t;$Proxy3.buy_[i] 3\n") == 0);
    ck_assert_str_eq(written(), "t;$Proxy.buy 3 3\n");
}

TEST(so_they_are_in_a_file_that_is_a_comparison)
{
    ck_assert_int_eq(add(SIDE_MAIN, "t;$Proxy0.buy 3 0\nt;$Proxy3.buy 0 3\n"), 0);
    ck_assert_str_eq(written(), "t;$Proxy.buy 3 3\n");
}

TEST(generated_names_keep_their_numbers_outside_a_comparison)
{
    ck_assert_int_eq(add(SIDE_MAIN, "t;$Proxy0.buy 3\nt;$Proxy3.buy 1\n"), 0);
    ck_assert_str_eq(written(), "t;$Proxy0.buy 3\nt;$Proxy3.buy 1\n");
}
