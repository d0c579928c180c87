#include <sys/socket.h>
#include <unistd.h>

#include "agent/events.h"
#include "agent/map_thread.h"
#include "agent/requests.h"
#include "agent/shared/clock.h"
#include "agent/table.h"
#include "tests/unit/fake_vm.h"
#include "tests/unit/support.h"

#define PLAIN_MAP "1000 100 Interpreter\n100100 100 p1.C1.m1\n"

static void serve(const char *list)
{
    ck_assert_int_eq(requests_serve(list, false), 0);
}

static struct wire_status status_now(void)
{
    struct wire_status status = { 0 };
    table_describe(&status);
    return status;
}

static void await_text(const char *path, const char *wanted)
{
    for (uint64_t deadline = clock_now() + 20 * SECOND; !strstr(file_text(path), wanted);
         clock_sleep(MILLISECOND))
        ck_assert_msg(clock_now() < deadline, "%s never got %s", path, wanted);
}

TEST(code_is_replayed_only_when_more_is_asked_of_it)
{
    fake_method_count = 1;
    serve("javanames,file=map");
    serve("javanames,file=map");
    ck_assert_str_eq(file_text("map"), PLAIN_MAP);
    ck_assert_uint_eq(fake_replays, 1);
    serve("javanames,unfoldsimple,msig,file=map");
    ck_assert_ptr_nonnull(strstr(file_text("map"), "\n100140 40 p1000001.C1000001.m1000001()V\n"));
    serve("javanames,file=map");
    ck_assert_str_eq(file_text("map"), PLAIN_MAP);
    ck_assert_uint_eq(fake_replays, 2);
}

TEST(stop_frees_all_and_late_events_add_nothing)
{
    fake_method_count = 1;
    serve("unfoldall,file=map");
    serve("stop");
    events_method_loaded(2, fake_address(2), FAKE_SIZE, NULL);
    events_stub_generated("late", 0x5000, 16);
    ck_assert(!fake_listening);
    ck_assert_uint_eq(status_now().memory, 0);
    serve("javanames,file=map");
    ck_assert_str_eq(file_text("map"), PLAIN_MAP);
}

TEST(at_the_cap_inline_ranges_go_before_names)
{
    fake_method_count = 1000;
    serve("unfoldall,maxmem=256k,file=map");
    struct wire_status status = status_now();
    ck_assert(status.methods == 1000 && status.dropped_code == 0 && status.dropped_inlining > 0);
    ck_assert_uint_le(status.memory, 256 << 10);

    serve("unfoldall,maxmem=64k,file=map");
    status = status_now();
    ck_assert(status.dropped_code > 0 && status.methods + status.dropped_code == 1000);
    ck_assert_uint_le(status.memory, 64 << 10);

    serve("unfoldall,maxmem=1m,file=map");
    status = status_now();
    ck_assert(status.methods == 1000 && status.dropped_code + status.dropped_inlining == 0);
}

TEST(a_table_that_a_lower_cap_has_emptied_is_not_published)
{
    fake_method_count = 1000;
    serve("javanames,file=map");
    ck_assert(table_start(&(struct style){ 0 }, 64 << 10));
    map_thread_write_configured();
    ck_assert_ptr_nonnull(strstr(file_text("map"), " p1000.C1000.m1000\n"));

    fake_method_count = 1;
    ck_assert_int_eq(events_replay(0), 0);
    table_end_replay();
    map_thread_write_configured();
    ck_assert_str_eq(file_text("map"), PLAIN_MAP);
}

TEST(any_allocation_may_fail)
{
    fake_method_count = 3;
    bool struck = true;
    for (long failing = 0; struck; failing++) {
        allocations_until_failure = failing;
        int rc = requests_serve("unfoldall,sourcepos,file=map", false);
        struck = allocations_until_failure < 0;
        allocations_until_failure = -1;
        struct wire_status status = status_now();
        ck_assert(rc == 0 || rc == ENOMEM);
        ck_assert_uint_eq(status.methods + status.stubs + status.dropped_code, 4);
        serve("stop");
        ck_assert_uint_eq(status_now().memory, 0);
    }
}

TEST(failures_are_returned)
{
    ck_assert_int_eq(requests_serve("bogus", false), EINVAL);
    ck_assert_int_eq(requests_serve("safebuilds", false), EPERM);
    ck_assert_int_eq(requests_serve("reply=nobody-listens,file=map", false), ENOENT);
    ck_assert(!fake_listening);
    ck_assert_int_eq(requests_serve("file=no/such/directory", false), ENOENT);
    requests_vm_ending();
    ck_assert_int_eq(requests_serve("file=map", false), ESHUTDOWN);
    ck_assert_int_eq(count_entries("."), 0);
}

TEST(a_startup_agent_keeps_its_map_current_and_writes_it_at_exit)
{
    fake_method_count = 1;
    ck_assert_int_eq(requests_serve("javanames,interval=0.01,file=map", true), 0);
    requests_vm_started();
    events_method_loaded(2, fake_address(2), FAKE_SIZE, NULL);
    await_text("map", "p2.C2.m2");
    serve("javanames,interval=1000,file=map");
    events_method_loaded(3, fake_address(3), FAKE_SIZE, NULL);
    requests_vm_ending();
    ck_assert_ptr_nonnull(strstr(file_text("map"), "p3.C3.m3"));
}

TEST(a_request_for_another_file_leaves_the_configuration_alone)
{
    char config[MAP_CONFIG_MAX];
    serve("unfold,msig,interval=2.5,file=kept");
    serve("javanames,file=other");
    map_thread_config(config);
    ck_assert_str_eq(config, "unfold,msig,interval=2.500,file=kept");
    serve("javanames,file=kept");
    map_thread_config(config);
    ck_assert_str_eq(config, "javanames,interval=2.500,file=kept");
}

static int open_history(int listener)
{
    ck_assert_int_eq(requests_serve("reply=reply,history", false), AGENT_ANSWERED);
    return accept(listener, NULL, NULL);
}

TEST(a_recording_keeps_no_table_and_its_events_end_with_it)
{
    fake_method_count = 1;
    int reader = open_history(fake_reply_listener());
    requests_drop_idle_events();
    ck_assert(fake_listening && requests_is_active());
    ck_assert_uint_eq(status_now().memory, 0);
    close(reader);
    for (uint64_t deadline = clock_now() + 20 * SECOND; requests_is_active(); clock_sleep(MILLISECOND))
        ck_assert(clock_now() < deadline);
    requests_drop_idle_events();
    ck_assert(!fake_listening);
}
