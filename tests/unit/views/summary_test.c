#include "attach/views/summary/summary.h"

#include "attach/views/sample_folding.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

static void add_wait(enum sample_state state, uint64_t weight, struct lock_holder holder)
{
    fake_wait((struct raw_sample){ .time = fake_ms(1),
                                   fake_span(0, 1000),
                                   .holder = holder,
                                   .thread = { 7 },
                                   state,
                                   weight,
                                   FAKE_CHAIN(0x1008) });
}

static void begin(void)
{
    fake_wall_recording_begin();
    fake_method(0, 0x1000, "Cart.total", NULL);
    fake_method(0, 0x2000, "Stock.load", "java.io.File.length");
    fake_method(0, 0x3000, "java.lang.Thread.run", "java.util.HashMap.get");
    fake_native(0, 0x10000, "stat", "/lib/libc.so");
    fake_thread_name(0, 8, "owner");
    add_wait(STATE_IDLE, 3000, (struct lock_holder){ 0 });
    add_wait(STATE_LOCK, 100, (struct lock_holder){ 0 });
}

static const char *text_of(const char *event)
{
    static char text[4096];
    struct recording *recording = fake_recording_open();
    struct profile profile;
    struct error err;
    profile_init(&profile);
    profile.sums_holders = true;
    struct folder folder = { &profile };
    ck_assert(recorded_events_choose(recording, event));
    ck_assert_int_eq(samples_pass_named(recording, folder_add, &folder, &err), 0);
    folder_describe(&folder, recording);
    folder_free(&folder);
    profile_sort(&profile);
    FILE *file = fmemopen(text, sizeof(text), "w");
    const struct summary_options options = { { "perf.data" }, "", 15 };
    struct summary summary = summary_of(&profile, &options);
    summary_write(&summary, file);
    summary_free(&summary);
    fclose(file);
    profile_free(&profile);
    return text;
}

TEST(a_summary_of_lock_tells_who_held_the_locks_and_counts_none_of_their_frames)
{
    begin();
    add_wait(STATE_LOCK, 200, (struct lock_holder){ 8, STATE_RUNNING, FAKE_CHAIN(0x3018) });
    add_wait(STATE_LOCK, 300, (struct lock_holder){ 8, STATE_DISK, FAKE_CHAIN(0x10010, 0x2018, 0x3008) });
    add_wait(STATE_LOCK, 350, (struct lock_holder){ 8, STATE_DISK, FAKE_CHAIN(0x2008) });
    add_wait(STATE_LOCK, 50, (struct lock_holder){ 8, STATE_PAUSE });
    const char *text = text_of("lock");
    const char *table = "   65.0%            650  owner (waiting for a disk) in Stock.load\n"
                        "   20.0%            200  owner (running) in java.util.HashMap.get\n"
                        "   10.0%            100  [unknown]\n"
                        "    5.0%             50  owner (paused by the JVM) in [no stack]\n\n";
    ck_assert_msg(strstr(text, table), "%s", text);
    ck_assert_ptr_null(strstr(strstr(text, table) + strlen(table), "Stock.load"));
}

TEST(a_summary_has_no_table_of_holders_if_none_is_known)
{
    begin();
    ck_assert_ptr_null(strstr(text_of("lock"), "Holders"));
}

TEST(a_summary_of_wall_has_the_states_that_occur_with_idle_last)
{
    begin();
    add_wait(STATE_THROTTLED, 900, (struct lock_holder){ 0 });
    const char *text = text_of("wall");
    ck_assert_msg(strstr(text, "milliseconds\n"
                               "   22.5%            900  throttled by quota\n"
                               "    2.5%            100  waiting for a lock\n"
                               "   75.0%           3000  idle\n\n"),
                  "%s", text);
}
