#include "attach/record/thread_names/thread_namer.h"

#include "agent/shared/clock.h"
#include "tests/unit/support.h"

/* Times in these tests are milliseconds. */
#define AT(ms) (10 * SECOND + (uint64_t)(ms)*MILLISECOND)
#define WORKER 11
#define CHILD 12

/* What the kernel has of each Java name below. */
#define CUT "http-nio-8080-e"
#define EXPORT "http-nio-8080-exec-1 /export"
#define SEARCH "http-nio-8080-exec-1 /search"

static struct jvm jvm = { .pid = 10 };
static struct thread_namer *namer;

/* What a reading gives now; NULL if it fails. */
static const char *java_name, *kernel_name, *source_name;
static unsigned java_reads, kernel_reads;
static bool is_paused, runs_during_look;
static uint64_t next_reading_delay;
static size_t waiting_reports;

static struct written_name {
    pid_t tid;
    uint64_t time;
    char text[64];
} * file;

static void write_name(void *context, pid_t pid, pid_t tid, const char *name, uint64_t time)
{
    (void)context;
    ck_assert_int_eq(pid, jvm.pid);
    arrput(file, ((struct written_name){ tid, time }));
    stpcpy(arrlast(file).text, name);
}

static bool read_kernel_name(const struct process *process, pid_t tid, char name[16])
{
    (void)process, (void)tid;
    kernel_reads++;
    return kernel_name && stpcpy(name, kernel_name);
}

static bool sampled_name(void *context, pid_t tid, bool is_first, char name[16])
{
    (void)context, (void)tid, (void)is_first;
    return source_name && stpcpy(name, source_name);
}

static size_t unreported_renames(void *context, pid_t tid)
{
    (void)context, (void)tid;
    return waiting_reports;
}

static enum reading read_java_name(struct read_name *name, struct named_jvm *named, pid_t tid, uint64_t seen,
                                   uint64_t now)
{
    (void)named, (void)tid, (void)seen, (void)now;
    java_reads++;
    fake_time += next_reading_delay;
    next_reading_delay = 0;
    if (is_paused || !java_name)
        return is_paused ? READING_PAUSED : READING_FAILED;
    bool is_new = name->text && strcmp(name->text, java_name) != 0;
    free(name->text);
    name->text = must_format("%s", java_name);
    return is_new ? READING_NEW : READING_SAME;
}

static void start(const char *java, const char *kernel)
{
    namer = thread_namer_create((struct thread_namer_ports){ &fake_clock, read_kernel_name, read_java_name,
                                                             sampled_name, unreported_renames, write_name });
    java_name = java;
    kernel_name = kernel;
}

/* As perf reads the file: in order of time, and of place for equal times. */
static const char *name_at(pid_t tid, unsigned ms)
{
    const struct written_name *best = NULL;
    for (size_t i = 0; i < arrlenu(file); i++)
        if (file[i].tid == tid && file[i].time <= AT(ms) && (!best || file[i].time >= best->time))
            best = &file[i];
    return best ? best->text : "nothing";
}

#define ASSERT_NAME(ms, name) ck_assert_str_eq(name_at(WORKER, ms), name)

static void sample(unsigned taken, unsigned noted)
{
    fake_time = AT(noted);
    thread_namer_note_sample(namer, &jvm, WORKER, AT(taken));
}

static void report(const char *name, unsigned ms)
{
    write_name(NULL, jvm.pid, WORKER, name, AT(ms));
    thread_namer_note_rename(namer, WORKER, name, AT(ms));
}

static void end_round(unsigned ms)
{
    fake_time = AT(ms);
    thread_namer_end_round(namer);
}

static bool has_run(void *context)
{
    return *(bool *)context;
}

static bool rest(unsigned ms)
{
    fake_time = AT(ms);
    return thread_namer_note_rest(namer, &jvm, WORKER, AT(ms), has_run, &runs_during_look);
}

TEST(a_java_name_is_dated_back_to_the_last_report)
{
    start(EXPORT, CUT);
    report(CUT, 0);
    sample(100, 140);
    ASSERT_NAME(100, EXPORT);
    java_name = SEARCH;
    sample(150, 200);
    report(CUT, 160);
    sample(170, 200);
    ASSERT_NAME(100, EXPORT);
    ASSERT_NAME(170, SEARCH);
    ck_assert_uint_eq(kernel_reads, 0);
}

TEST(a_name_that_was_read_after_a_rename_is_taken_back_from_the_samples_before)
{
    start(SEARCH, CUT);
    report(CUT, 0);
    sample(100, 140);
    report(CUT, 120);
    sample(130, 140);
    ASSERT_NAME(100, CUT);
    ASSERT_NAME(130, SEARCH);
}

TEST(a_name_does_not_count_for_the_time_in_which_its_reading_waited_for_a_cpu)
{
    start(SEARCH, CUT);
    report(CUT, 0);
    next_reading_delay = 10 * MILLISECOND;
    sample(100, 140);
    sample(141, 150);
    report(CUT, 145);
    ASSERT_NAME(100, CUT);
    ASSERT_NAME(141, CUT);

    sample(200, 200);
    sample(205, 205);
    java_name = EXPORT;
    fake_time = AT(210);
    next_reading_delay = 10 * MILLISECOND;
    thread_namer_prepare_rest(namer, &jvm, WORKER, 0);
    sample(211, 220);
    report(CUT, 215);
    ck_assert_str_ne(name_at(WORKER, 211), EXPORT);
}

TEST(a_reading_just_before_a_report_counts_only_if_a_sample_lies_between)
{
    start(SEARCH, CUT);
    report(CUT, 0);
    sample(100, 140);
    report(CUT, 141);
    ASSERT_NAME(100, CUT);
}

TEST(a_restless_thread_keeps_the_kernels_name_and_is_not_read)
{
    start(EXPORT, CUT);
    for (unsigned ms = 0; ms <= 100; ms += 5)
        report(CUT, ms);
    sample(102, 140);
    ck_assert_uint_eq(java_reads, 0);
    ASSERT_NAME(102, CUT);
    sample(125, 140);
    ASSERT_NAME(125, EXPORT);
}

TEST(an_unreported_change_leaves_the_samples_between_two_readings_to_the_kernels_name)
{
    start(EXPORT, "Thread-0");
    report("Thread-0", 0);
    sample(100, 110);
    java_name = SEARCH;
    sample(200, 210);
    sample(220, 230);
    ASSERT_NAME(100, EXPORT);
    ASSERT_NAME(200, "Thread-0");
    ASSERT_NAME(220, SEARCH);
}

TEST(a_name_that_keeps_changing_unreported_is_distrusted_until_it_has_held_for_a_second)
{
    start(EXPORT, "Thread-0");
    report("Thread-0", 0);
    for (unsigned ms = 100; ms <= 2000; ms += 50) {
        java_name = ms < 600 && ms / 100 % 2 ? EXPORT : SEARCH;
        sample(ms, ms + 10);
    }
    for (unsigned ms = 200; ms <= 1550; ms += 50)
        ASSERT_NAME(ms, "Thread-0");
    ASSERT_NAME(1700, SEARCH);
}

TEST(a_name_outlasts_failed_readings_for_a_while_and_they_become_rare)
{
    start(EXPORT, CUT);
    report(CUT, 0);
    sample(100, 100);
    java_name = NULL;
    for (unsigned ms = 101; ms < 3000; ms++)
        sample(ms, ms);
    ASSERT_NAME(300, EXPORT);
    ASSERT_NAME(700, CUT);
    ck_assert_uint_lt(java_reads, 15);
}

TEST(a_name_holds_through_pauses_of_any_length_also_before_its_first_reading)
{
    start(EXPORT, CUT);
    is_paused = true;
    ck_assert(!rest(100));
    is_paused = false;
    ck_assert(rest(180));
    is_paused = true;
    for (unsigned ms = 200; ms < 3000; ms += 10)
        if (!rest(ms))
            sample(ms, ms);
    ASSERT_NAME(100, EXPORT);
    ASSERT_NAME(2990, EXPORT);
}

TEST(a_thread_that_was_seen_only_during_a_pause_is_named_after_it)
{
    start(EXPORT, CUT);
    is_paused = true;
    ck_assert(!rest(100));
    thread_namer_read_after_pause(namer);
    ASSERT_NAME(100, CUT);
    is_paused = false;
    thread_namer_read_after_pause(namer);
    ASSERT_NAME(100, EXPORT);
}

TEST(the_end_of_a_round_reads_a_name_that_samples_still_wait_for)
{
    start(EXPORT, CUT);
    report(CUT, 0);
    sample(100, 101);
    sample(110, 111);
    ck_assert_uint_eq(java_reads, 1);
    java_name = SEARCH;
    end_round(120);
    ASSERT_NAME(110, CUT);
}

TEST(nothing_is_dated_into_a_round_that_perf_has_sorted)
{
    start(NULL, CUT);
    report(CUT, 0);
    sample(100, 100);
    end_round(500);
    end_round(1000);
    java_name = EXPORT;
    sample(1100, 1100);
    ASSERT_NAME(99, CUT);
    ASSERT_NAME(100, EXPORT);
}

TEST(a_new_thread_never_has_its_parents_java_name_and_has_its_own_from_its_start)
{
    start(EXPORT, CUT);
    report(CUT, 0);
    sample(100, 100);
    thread_namer_note_fork(namer, jvm.pid, CHILD, WORKER, AT(110));
    ck_assert_str_eq(name_at(CHILD, 111), CUT);
    java_name = "short-lived-request";
    fake_time = AT(115);
    thread_namer_note_sample(namer, &jvm, CHILD, AT(111));
    write_name(NULL, jvm.pid, CHILD, "short-lived-req", AT(112));
    thread_namer_note_rename(namer, CHILD, "short-lived-req", AT(112));
    ck_assert_str_eq(name_at(CHILD, 111), java_name);
    ck_assert_str_eq(name_at(CHILD, 113), java_name);
}

TEST(rounds_are_urgent_for_a_second_after_a_long_name_was_missed)
{
    start(NULL, NULL);
    report(CUT, 0);
    ck_assert(!thread_namer_is_urgent(namer));
    sample(5, 40);
    ck_assert(thread_namer_is_urgent(namer));
    fake_time = AT(1041);
    ck_assert(!thread_namer_is_urgent(namer));
}

TEST(a_thread_that_nobody_reports_is_looked_up_while_it_is_young)
{
    start(NULL, "parent");
    for (unsigned ms = 0; ms < 2000; ms++) {
        kernel_name = ms < 5 ? "parent" : "GC Thread#1";
        sample(ms, ms);
    }
    ASSERT_NAME(0, "parent");
    ASSERT_NAME(10, "GC Thread#1");
    ck_assert_uint_le(kernel_reads, 10);
    ck_assert_uint_eq(arrlenu(file), 2);
}

TEST(a_looked_up_name_gives_way_to_a_report_that_comes_late)
{
    start(NULL, "later");
    sample(100, 300);
    report("earlier", 50);
    ASSERT_NAME(100, "earlier");
}

TEST(a_source_that_knows_names_is_asked_four_times_a_second)
{
    start(NULL, NULL);
    for (unsigned ms = 0; ms < 3000; ms++) {
        source_name = ms < 2000 ? "before" : "after";
        sample(ms, ms);
    }
    ASSERT_NAME(0, "before");
    ASSERT_NAME(1999, "before");
    ASSERT_NAME(2250, "after");
    ck_assert_uint_eq(kernel_reads, 0);
}

TEST(each_wait_has_the_name_that_was_read_during_it)
{
    start(EXPORT, CUT);
    ck_assert(rest(100));
    java_name = SEARCH;
    fake_time = AT(200);
    thread_namer_prepare_rest(namer, &jvm, WORKER, AT(150));
    ck_assert(rest(200));
    ASSERT_NAME(100, EXPORT);
    ASSERT_NAME(150, EXPORT);
    ASSERT_NAME(200, SEARCH);

    fake_time = AT(300);
    thread_namer_prepare_rest(namer, &jvm, WORKER, AT(250));
    java_name = EXPORT;
    ck_assert(rest(301));
    ASSERT_NAME(250, SEARCH);
    ASSERT_NAME(301, "[renamed thread]");
}

TEST(a_rename_during_the_first_look_at_a_thread_does_not_lend_its_name_to_the_stack)
{
    start(EXPORT, CUT);
    fake_time = AT(0);
    thread_namer_prepare_rest(namer, &jvm, WORKER, 0);
    java_name = SEARCH;
    ck_assert(rest(100));
    ASSERT_NAME(100, "[renamed thread]");
}

TEST(a_wait_in_a_pause_has_the_kernels_name_if_a_rename_has_gone_unreported)
{
    start("search", "search");
    ck_assert(rest(0));
    is_paused = true;
    ck_assert(!rest(260));
    kernel_name = java_name = "export";
    ck_assert(rest(300));
    ASSERT_NAME(260, "search");
    ASSERT_NAME(300, "export");

    /* Nor does the wait for the next try at a reading leave the old name in force. */
    report("export", 310);
    report("export", 350);
    sample(390, 400);
    kernel_name = java_name = "search";
    ck_assert(rest(400));
    ASSERT_NAME(400, "search");
}

TEST(a_name_that_is_read_after_a_pause_does_not_reach_back_to_the_wait_of_a_thread_that_keeps_renaming_itself)
{
    start(EXPORT, CUT);
    report(CUT, 50);
    is_paused = true;
    ck_assert(rest(100));
    is_paused = false;
    java_name = SEARCH;
    fake_time = AT(200);
    thread_namer_read_after_pause(namer);
    ASSERT_NAME(150, CUT);
    ASSERT_NAME(200, SEARCH);
}

TEST(a_late_report_does_not_lend_the_next_name_to_a_wait_that_was_caught_at_the_rename)
{
    start("export", "export");
    report("export", 0);
    fake_time = AT(100);
    thread_namer_prepare_rest(namer, &jvm, WORKER, 0);
    java_name = "search";
    ck_assert(rest(102));
    report("search", 101);
    sample(111, 111);
    ASSERT_NAME(102, "[renamed thread]");
    ASSERT_NAME(111, "search");
}

/* The first reading meets a pause, or else lies so far back that the name can have changed twice. */
TEST(a_thread_that_keeps_renaming_itself_has_no_name_for_a_look_in_which_it_ran_unwatched)
{
    start(EXPORT, CUT);
    report(CUT, 0);
    report(CUT, 50);
    for (unsigned i = 0, ms = 100; i < 8; i++, ms += 100) {
        bool meets_pause = i & 1, is_slow = i & 2;
        runs_during_look = i & 4;
        is_paused = meets_pause;
        fake_time = AT(ms);
        thread_namer_prepare_rest(namer, &jvm, WORKER, 0);
        is_paused = false;
        unsigned end = is_slow ? ms + 5 : ms;
        ck_assert(rest(end));
        ASSERT_NAME(end, runs_during_look && (meets_pause || is_slow) ? "[renamed thread]" : EXPORT);
    }
}

TEST(the_last_wait_has_its_own_name_although_it_is_dated_before_its_reading)
{
    start(EXPORT, CUT);
    ck_assert(rest(100));
    java_name = SEARCH;
    fake_time = AT(205);
    thread_namer_prepare_rest(namer, &jvm, WORKER, AT(150));
    ck_assert(thread_namer_note_rest(namer, &jvm, WORKER, AT(200), has_run, &runs_during_look));
    ASSERT_NAME(150, EXPORT);
    ASSERT_NAME(200, SEARCH);
}

TEST(renames_that_are_not_yet_reported_end_a_name_during_a_pause)
{
    start(EXPORT, CUT);
    ck_assert(rest(100));
    is_paused = true;
    waiting_reports = 1;
    ck_assert(rest(110));
    ASSERT_NAME(100, EXPORT);
    ASSERT_NAME(110, CUT);
}

TEST(they_also_show_that_a_name_may_have_changed_and_changed_back_during_a_slow_look)
{
    start(EXPORT, CUT);
    ck_assert(rest(100));
    runs_during_look = true;
    for (waiting_reports = 1; waiting_reports <= 2; waiting_reports++) {
        fake_time = AT(100 + 10 * waiting_reports);
        thread_namer_prepare_rest(namer, &jvm, WORKER, AT(100));
        ck_assert(rest(105 + 10 * (unsigned)waiting_reports));
    }
    ASSERT_NAME(115, EXPORT);
    ASSERT_NAME(125, "[renamed thread]");
}

TEST(a_reading_after_the_last_report_proves_nothing_about_a_thread_that_renames_itself)
{
    start(SEARCH, CUT);
    report(CUT, 0);
    report(CUT, 100);
    thread_namer_end_reports(namer, AT(110));
    sample(105, 120);
    for (unsigned ms = 130; ms <= 150; ms += 10)
        end_round(ms);
    ASSERT_NAME(105, CUT);
}

TEST(it_still_names_a_thread_that_does_not)
{
    start(SEARCH, CUT);
    report(CUT, 100);
    thread_namer_end_reports(namer, AT(110));
    sample(105, 120);
    end_round(130);
    ASSERT_NAME(105, SEARCH);
}

TEST(a_resting_thread_without_a_java_name_has_the_kernels)
{
    start(NULL, "VM Thread");
    ck_assert(!rest(100));
    ASSERT_NAME(100, "VM Thread");
}

TEST(a_told_name_is_written_once_and_a_late_sample_is_moved_behind_it)
{
    start(NULL, NULL);
    ck_assert_uint_eq(thread_namer_tell(namer, jvm.pid, WORKER, EXPORT, AT(100)), AT(100));
    thread_namer_tell(namer, jvm.pid, WORKER, EXPORT, AT(110));
    ck_assert_uint_eq(thread_namer_tell(namer, jvm.pid, WORKER, SEARCH, AT(105)), AT(110) + 1);
    ck_assert_uint_eq(arrlenu(file), 2);
    ASSERT_NAME(110, EXPORT);
    ASSERT_NAME(111, SEARCH);
}

TEST(a_new_segment_gets_the_names_again_even_of_a_thread_that_has_ended)
{
    start(EXPORT, CUT);
    report(CUT, 0);
    sample(100, 100);
    arrfree(file);
    thread_namer_begin_anew(namer);
    sample(105, 106);
    ASSERT_NAME(105, EXPORT);
    arrfree(file);
    thread_namer_begin_anew(namer);
    java_name = kernel_name = NULL;
    sample(110, 111);
    ASSERT_NAME(110, CUT);
}

TEST(a_thread_id_of_a_forgotten_jvm_starts_afresh)
{
    start(EXPORT, NULL);
    source_name = CUT;
    sample(100, 100);
    thread_namer_forget_jvm(namer, &jvm);
    java_name = NULL;
    source_name = "other";
    sample(101, 101);
    ASSERT_NAME(100, EXPORT);
    ASSERT_NAME(101, "other");
}

static void list_thread(const char *name)
{
    write_name(NULL, jvm.pid, WORKER, name, 0);
    thread_namer_note_rename(namer, WORKER, name, 0);
}

TEST(a_listed_name_gives_way_if_the_thread_changed_it_before_the_reports_began)
{
    start(NULL, "GC Thread#1");
    list_thread("VM Thread");
    sample(10, 50);
    ASSERT_NAME(10, "GC Thread#1");
    report("later", 51);
    ASSERT_NAME(10, "GC Thread#1");
}

TEST(a_listed_name_stays_if_the_thread_has_ended)
{
    start(NULL, NULL);
    list_thread("brief");
    sample(10, 50);
    ASSERT_NAME(10, "brief");
}

TEST(samples_before_the_first_report_have_no_name_if_the_lookup_came_after_it)
{
    start("search", "search");
    list_thread("search");
    sample(10, 50);
    report("search", 12);
    sample(14, 50);
    report("export", 16);
    ASSERT_NAME(10, "[renamed thread]");
    ASSERT_NAME(14, "search");
}

TEST(nor_have_those_of_a_new_segment)
{
    start("export", "export");
    report("export", 1);
    sample(10, 50);
    thread_namer_begin_anew(namer);
    arrfree(file);
    java_name = kernel_name = "search";
    sample(60, 100);
    report("search", 70);
    ASSERT_NAME(60, "[renamed thread]");
    ASSERT_NAME(70, "search");
}
