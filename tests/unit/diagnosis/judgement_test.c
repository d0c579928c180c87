#include "agent/shared/clock.h"
#include "tests/unit/diagnosis/scene.h"
#include "tests/unit/support.h"

#define QUERY REQUEST "Shop.order Db.query"
#define BORROW REQUEST "Shop.order Db.borrow java.util.concurrent.Semaphore.acquire"

static void serve_for(int seconds)
{
    scene_begin(seconds);
    scene_serve(0, seconds, 1);
}

static void hold_lock(int from, int to)
{
    STINT("exec-*", from, to, 8, STATE_LOCK, REQUEST "Shop.price", 300, .holder = "loader",
          "Loader.run Loader.load" SLEEP, STATE_OTHER_WAIT);
}

TEST(a_healthy_service_has_no_finding_however_its_load_changes)
{
    scene_begin(60);
    STINT("exec-*", 0, 15, 10, STATE_IDLE, NULL, 5000);
    scene_serve(15, 30, 1);
    scene_serve(30, 45, 8);
    scene_serve(45, 60, 1);
    scene_allocate(20, 100, 0);
    for (int second = 15; second < 60; second++)
        scene_pause(second, 25, 1, "G1 Evacuation Pause", NULL);
    assert_findings("");
    ck_assert_str_eq(scene_judge()->pools->name, "exec-*");
    ck_assert_ptr_null(scene_judge()->unjudged);
}

TEST(background_threads_timers_and_backends_are_no_findings)
{
    serve_for(30);
    STINT("poller", 0, 30, 1, STATE_OTHER_WAIT, "Poller.run Poller.poll Poller.pause" SLEEP, 1000);
    STINT("loop-*", 10, 20, 4, STATE_OTHER_WAIT, TASK "Loop.run Loop.step Loop.pause" SLEEP, 1000);
    STINT("timer-*", 10, 20, 4, STATE_NETWORK, "java.util.TimerThread.run Ping.run Ping.send Ping.read", 900);
    STINT("db-*", 0, 30, 8, STATE_NETWORK, TASK "Db.serve Db.readCommand", 400);
    STINT("acceptor-*", 0, 30, 7, STATE_LOCK, "Db.run Db.next java.net.ServerSocket.accept", 400);
    assert_findings("");
}

TEST(a_single_heavy_sample_is_no_finding)
{
    serve_for(30);
    STINT("exec-*", 12, 13, 20, STATE_LOCK, REQUEST "Shop.price", 30, .looks = 1);
    assert_findings("");
}

TEST(periods_of_several_kinds_are_ranked_by_the_time_lost)
{
    serve_for(40);
    hold_lock(6, 10);
    STINT("exec-*", 15, 25, 6, STATE_NETWORK, QUERY, 200);
    STINT("exec-*", 30, 34, 1.5, STATE_RUNNING, REQUEST "Shop.check java.util.regex.Matcher.match",
          .looks = 40);
    assert_findings("network 15-25 Db.query; lock 6-10 Shop.price by loader in Loader.load; "
                    "cpu 30-34 Shop.check; ");
    ck_assert_int_eq(scene_judge()->findings[1].view.event, EVENT_LOCK);
    ck_assert_uint_eq(scene_judge()->long_waits->span.length, 300 * MILLISECOND);
}

TEST(a_period_can_be_short_in_an_hour_or_cover_most_or_recur)
{
    scene_begin(3600);
    STINT("exec-*", 0, 3600, 1, STATE_NETWORK, QUERY, 5, .looks = 1);
    STINT("exec-*", 0, 3600, 0.1, STATE_RUNNING, QUERY, .looks = 1);
    hold_lock(2000, 2003);
    assert_findings("lock 2000-2003 Shop.price by loader in Loader.load; ");

    serve_for(40);
    STINT("exec-*", 10, 40, 6, STATE_NETWORK, QUERY, 200);
    assert_findings("network 10-40 Db.query; ");

    serve_for(60);
    for (int second = 5; second < 60; second += 10)
        hold_lock(second, second + 2);
    assert_findings("lock 5-57 Shop.price by loader in Loader.load; ");
    ck_assert_ptr_nonnull(strstr(scene_judge()->findings->headline, "in 6 spells"));
}

TEST(problems_that_take_turns_do_not_explain_each_other)
{
    serve_for(100);
    for (int second = 5; second < 100; second += 20) {
        STINT("exec-*", second, second + 3, 8, STATE_LOCK, REQUEST "Shop.price", 100);
        scene_pause(second + 10, 900, 0, "System.gc()", NULL);
        scene_pause(second + 11, 900, 0, "System.gc()", NULL);
        scene_pause(second + 12, 900, 0, "System.gc()", NULL);
    }
    assert_findings("lock 5-88 Shop.price; gc 15-98 -; ");
}

TEST(steady_problems_are_found_without_a_calm_time)
{
    static const struct {
        struct stint stint;
        const char *findings;
    } cases[] = {
        { { .threads = 6, STATE_NETWORK, REQUEST "Shop.tax Tax.ask", 200 }, "network 0-20 Tax.ask; " },
        { { .threads = 6, STATE_NETWORK, REQUEST "Shop.tax Tax.ask", 20 }, "" },
        { { .threads = 4, STATE_OTHER_WAIT, REQUEST "Shop.retry" SLEEP, 100 }, "wait 0-20 Shop.retry; " },
        { { .threads = 2, STATE_DISK, REQUEST "Audit.log", 8 }, "disk 0-20 Audit.log; " },
        { { .threads = 1.8, STATE_RUNNING, REQUEST "Shop.hash" }, "cpu 0-20 Shop.hash; " },
        { { .threads = 4, STATE_THROTTLED }, "throttled 0-20 Shop.render; " },
        { { .threads = 4, STATE_CPU_QUEUE }, "cpu_queue 0-20 Shop.render; " },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stint stint = cases[i].stint;
        stint.pool = "exec-*";
        stint.to = 20;
        serve_for(20);
        scene_add(stint);
        assert_findings(cases[i].findings);
    }
}

TEST(the_mean_that_a_short_wait_is_stored_with_does_not_make_it_slow)
{
    scene_begin(30);
    STINT("exec-*", 0, 30, 0.6, STATE_NETWORK, QUERY, 150);
    STINT("exec-*", 0, 30, 40, STATE_IDLE, NULL, 150);
    assert_findings("network 0-30 Db.query; ");
    struct spot *query = scene_evidence()->spots[0];
    for (size_t i = 0; i < arrlenu(query->series.cells); i++)
        query->series.cells[i].proved = query->series.cells[i].repeats = 0;
    assert_findings("");
}

TEST(the_application_is_named_behind_a_library)
{
    serve_for(20);
    STINT("exec-*", 0, 20, 6, STATE_NETWORK, REQUEST "Shop.stock org.postgresql.Stream.receive", 200);
    const struct finding *finding = scene_judge()->findings;
    ck_assert_str_eq(finding->own_method, "Shop.stock");
    ck_assert_str_eq(finding->detail,
                     "Waits of about 200 ms in org.postgresql.Stream.receive, called by Shop.stock");
}

TEST(waits_for_one_backend_from_many_methods_add_up)
{
    serve_for(20);
    for (int i = 0; i < 6; i++)
        STINT("exec-*", 0, 20, 1 + i / 10.0, STATE_NETWORK,
              TEXT(REQUEST "Dao.find%d org.postgresql.Stream.receive", i), 200);
    assert_findings("network 0-20 org.postgresql.Stream.receive; ");
    ck_assert_str_eq(scene_judge()->findings->own_method, "Dao.find5");
}

TEST(a_server_in_the_same_jvm_is_slow_only_for_its_callers)
{
    serve_for(20);
    STINT("exec-*", 0, 20, 6, STATE_NETWORK, REQUEST "Shop.tax Tax.ask", 200);
    STINT("stub-*", 0, 20, 6, STATE_OTHER_WAIT, REQUEST "Stub.handle" SLEEP, 200);
    assert_findings("network 0-20 Tax.ask; ");
}

TEST(a_backend_that_slows_down_goes_before_the_queue_for_its_connections)
{
    serve_for(30);
    STINT("exec-*", 10, 20, 3, STATE_NETWORK, QUERY, 200);
    STINT("exec-*", 10, 20, 30, STATE_OTHER_WAIT, BORROW, 900);
    assert_findings("network 10-20 Db.query; wait 10-20 Db.borrow by exec-* in Db.query; ");

    serve_for(30);
    STINT("exec-*", 0, 30, 30, STATE_OTHER_WAIT, BORROW, 100);
    assert_findings("wait 0-30 Db.borrow by exec-* in Db.query; ");
}

TEST(short_waits_for_a_future_count_if_its_executor_is_full)
{
    serve_for(20);
    STINT("exec-*", 0, 20, 4, STATE_OTHER_WAIT, REQUEST "Shop.tax java.util.concurrent.FutureTask.get", 20);
    assert_findings("");
    STINT("taxes", 0, 20, 1, STATE_OTHER_WAIT, TASK "Tax.rate" SLEEP, 5);
    assert_findings("wait 0-20 Shop.tax by taxes in Tax.rate; ");
}

TEST(a_lock_that_is_held_across_a_slow_call_is_the_fault)
{
    serve_for(30);
    STINT("exec-*", 0, 30, 1, STATE_NETWORK, REQUEST "Rates.get Rates.fetch", 200);
    STINT("exec-*", 0, 30, 9, STATE_LOCK, REQUEST "Rates.get", 900, .holder = "exec-1",
          REQUEST "Rates.get Rates.fetch", STATE_NETWORK);
    assert_findings("lock 0-30 Rates.get by exec-1 in Rates.fetch; ");
}

TEST(a_helper_that_sleeps_for_many_is_not_the_culprit)
{
    serve_for(30);
    STINT("main", 0, 30, 1, STATE_OTHER_WAIT, "App.main App.nap" SLEEP, 1000);
    STINT("exec-*", 5, 9, 8, STATE_LOCK, REQUEST "Shop.price", 300, .holder = "loader",
          "Loader.run Loader.load App.nap" SLEEP, STATE_OTHER_WAIT);
    assert_findings("lock 5-9 Shop.price by loader in Loader.load; ");
}

TEST(a_background_thread_that_burns_cpu_counts_only_if_requests_queue)
{
    serve_for(30);
    STINT("report", 10, 20, 1, STATE_RUNNING, "Report.run Report.sum", .looks = 40);
    STINT("report", 0, 10, 1, STATE_IDLE, NULL, 1000);
    assert_findings("");
    STINT("exec-*", 10, 20, 3, STATE_CPU_QUEUE);
    assert_findings("cpu 10-20 Report.sum by report in Report.sum; ");
}

TEST(only_a_method_that_is_always_hot_may_be_normal_work)
{
    serve_for(20);
    STINT("exec-*", 0, 20, 1.8, STATE_RUNNING, REQUEST "Shop.hash");
    ck_assert_ptr_nonnull(strstr(scene_judge()->findings->detail, "may be its normal work"));
    serve_for(20);
    STINT("exec-*", 8, 14, 1.8, STATE_RUNNING, REQUEST "Shop.hash", .looks = 40);
    ck_assert_ptr_null(strstr(scene_judge()->findings->detail, "normal work"));
}

TEST(a_thread_that_is_renamed_back_and_forth_counts_once)
{
    scene_begin(2);
    for (int i = 0; i < 10; i++) {
        const char *name = stack_reader_intern(scene_evidence()->names, i % 2 ? "busy-7" : "free-7");
        evidence_add(scene_evidence(), &(struct timed_observation){ { 7, name }, .weight = 1 });
    }
    const struct pool_split *pools = scene_judge()->pools;
    ck_assert_uint_eq(pools[0].threads + pools[1].threads, 2);
    ck_assert_str_eq(pools->only_thread, "busy-7");
}

TEST(a_selection_is_no_proof_of_a_full_machine_or_a_full_pool)
{
    serve_for(20);
    STINT("exec-*", 0, 20, 4, STATE_CPU_QUEUE);
    scene_evidence()->is_partial = true;
    assert_findings("");
    const char **unjudged = scene_judge()->unjudged;
    ck_assert_ptr_nonnull(strstr(unjudged[arrlen(unjudged) - 1], "the selection leaves out"));

    scene_begin(20);
    STINT("exec-*", 0, 20, 6, STATE_NETWORK, QUERY, 200);
    ck_assert_ptr_nonnull(strstr(scene_judge()->findings->headline, "no thread was free"));
    scene_evidence()->is_partial = true;
    ck_assert_ptr_null(strstr(scene_judge()->findings->headline, "no thread was free"));
}

TEST(warming_up_is_no_finding)
{
    serve_for(30);
    STINT("exec-*", 0, 3, 1, STATE_RUNNING, REQUEST "Shop.parse", .looks = 40);
    STINT("C2 CompilerThread*", 0, 3, 0.8, STATE_RUNNING);
    STINT("exec-*", 0, 2, 6, STATE_LOCK, REQUEST "Shop.order java.lang.ClassLoader.loadClass", 200);
    assert_findings("");
}

TEST(system_gc_names_its_caller_and_explains_the_waits_that_it_stretches)
{
    serve_for(30);
    for (int i = 0; i < 16; i++)
        scene_pause(20 + i / 4.0, 180, 0, "System.gc()", NULL);
    STINT("janitor", 20, 24, 0.7, STATE_PAUSE, "App.run App.cleanUp java.lang.Runtime.gc");
    STINT("exec-*", 20, 24, 6, STATE_NETWORK, QUERY, 180);
    assert_findings("gc 20-24 App.cleanUp by janitor in App.cleanUp; ");
}

TEST(long_collections_go_to_the_pool_whose_allocation_comes_with_them)
{
    serve_for(30);
    for (int second = 0; second < 30; second++)
        scene_allocate(second, 300, second % 4 == 2 ? 90 : 0);
    for (int second = 2; second < 30; second += 4) {
        scene_pause(second + 0.3, 150, 0, "G1 Evacuation Pause", NULL);
        STINT("cache", second, second + 1, 0.1, STATE_RUNNING, "Cache.run Cache.reload");
    }
    assert_findings("gc 2-27 Cache.reload by cache in Cache.reload; ");
}

TEST(a_slow_safepoint_is_no_collection_and_names_the_late_thread)
{
    serve_for(30);
    for (int second = 1; second < 30; second += 3)
        scene_pause(second, 301, 300, "Allocation Failure", "Audit.run Audit.sum");
    assert_findings("safepoint 1-29 Audit.sum by late in Audit.sum; ");
}

TEST(only_a_circle_that_lasts_is_a_deadlock_and_it_comes_first)
{
    serve_for(30);
    hold_lock(5, 25);
    scene_block(1, 2, 3, 6);
    scene_block(2, 1, 6, 9);
    ck_assert_ptr_null(strstr(scene_findings(), "deadlock"));
    scene_block(3, 4, 20, 30);
    scene_block(4, 5, 20, 30);
    scene_block(5, 3, 22, 30);
    const char *findings = scene_findings();
    ck_assert_msg(strstr(findings, "deadlock 22-30 Bank.transfer by t4 in Bank.transfer; lock 5-25") ==
                      findings,
                  "%s", findings);
}

TEST(pinned_carriers_explain_the_queue_for_them)
{
    scene_begin(20);
    STINT("req-*", 0, 20, 98, STATE_CARRIER_QUEUE, .is_virtual = true);
    STINT("req-*", 0, 20, 2, STATE_PINNED, "Shop.legacy [Shop.legacy] Db.query", 50, .is_virtual = true);
    assert_findings("pinned 0-20 Shop.legacy by req-* in Shop.legacy; ");
}

TEST(a_recording_of_cpu_alone_says_what_it_cannot_judge)
{
    scene_begin(20);
    scene_evidence()->has_event[EVENT_WALL] = scene_evidence()->has_timeline = false;
    STINT("main", 0, 20, 1, STATE_RUNNING, "App.main App.spin");
    assert_findings("cpu 0-20 App.spin; ");
    const struct verdict *verdict = scene_judge();
    ck_assert_int_eq(verdict->findings->view.event, EVENT_KERNEL);
    ck_assert_int_eq(arrlen(verdict->unjudged), 2);
    ck_assert_ptr_nonnull(strstr(verdict->unjudged[0], "lacks wall"));
    ck_assert_ptr_nonnull(strstr(verdict->unjudged[1], "pauses"));
}
