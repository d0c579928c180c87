#include "attach/views/pause_totals.h"

#include "agent/shared/clock.h"
#include "tests/unit/support.h"

static struct pause_totals totals;

/* In milliseconds. */
static void add(struct jvm_pause pause, uint64_t reach, uint64_t length, uint64_t in_range)
{
    pause.reached = reach * MILLISECOND;
    pause.ended = length * MILLISECOND;
    pause_totals_sink(&totals).take_pause(&totals, &(struct selected_pause){ pause, in_range * MILLISECOND });
}

static const char *in_words(void)
{
    static char text[TEXT_SIZE];
    return pause_totals_in_words(&totals, SECOND, text);
}

TEST(the_line_on_pauses_has_their_sum_in_the_range_and_the_longest)
{
    ck_assert_str_eq(in_words(), "");
    add((struct jvm_pause){ 1, .operation = "G1CollectFull", "System.gc()", .count = 1 }, 1, 190, 90);
    add((struct jvm_pause){ 1, .operation = "Cleanup", "", .count = 1 }, 1, 10, 10);
    ck_assert_str_eq(
        in_words(),
        "2, 100.0 ms in all, 10.0% of the time; the longest took 190.0 ms (G1CollectFull, System.gc())");
}

TEST(a_coarse_sum_of_pauses_is_not_the_longest_one)
{
    add((struct jvm_pause){ 1, .operation = "", "", true, 9 }, 0, 350, 350);
    add((struct jvm_pause){ 2, .operation = "", "", true, 1 }, 40, 50, 50);
    ck_assert_str_eq(
        in_words(),
        "10 in 2 JVMs, 400.0 ms in all, 20.0% of their time; the longest that was seen alone took "
        "50.0 ms, 40.0 of them to stop the threads; coarse, as they come from the JVM's counters");
}
