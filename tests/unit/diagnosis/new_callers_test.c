#include "agent/shared/clock.h"
#include "tests/unit/diagnosis/scene.h"
#include "tests/unit/support.h"

#define ORDER REQUEST "Shop.order Dao.order Dao.find Db.query"
#define STOCK REQUEST "Shop.stock Dao.stock Dao.find Db.query"
#define EACH_LINE REQUEST "Shop.order Shop.expand Dao.line Dao.find Db.query"

static void serve(int seconds)
{
    scene_begin(seconds);
    STINT("exec-*", 0, seconds, 0.1, STATE_NETWORK, ORDER, 2);
    STINT("exec-*", 0, seconds, 0.2, STATE_NETWORK, STOCK, 2);
    STINT("exec-*", 0, seconds, 0.12, STATE_RUNNING, REQUEST "Shop.order");
    STINT("exec-*", 0, seconds, 15, STATE_IDLE, NULL, 100);
}

static void query_more(int from, int to, const char *stack, double threads, double cpus)
{
    STINT("exec-*", from, to, threads, STATE_NETWORK, stack, 2);
    STINT("exec-*", from, to, cpus, STATE_RUNNING, REQUEST "Shop.order");
}

TEST(a_query_for_each_row_is_found_though_no_query_is_slow)
{
    serve(20);
    query_more(5, 11, EACH_LINE, 3.5, 0.06);
    assert_findings("network 5-11 Db.query; ");
    ck_assert_ptr_nonnull(strstr(scene_judge()->findings->detail, "most came through Shop.expand,"));

    /* A look stands for the seconds around it, before the calls began too. */
    serve(20);
    query_more(5, 11, EACH_LINE, 3.5, 0.06);
    struct timed_observation blurred = scene_last_call();
    blurred.span = (struct time_span){ blurred.time - 10 * SECOND, 10 * SECOND };
    blurred.weight = 2500;
    evidence_add(scene_evidence(), &blurred);
    assert_findings("network 5-11 Db.query; ");

    serve(60);
    for (int second = 10; second < 50; second += 15)
        query_more(second, second + 5, EACH_LINE, 3.5, 0.06);
    assert_findings("network 10-45 Db.query; ");
}

TEST(more_load_is_no_finding_even_if_it_takes_little_more_cpu_time)
{
    serve(20);
    query_more(5, 11, ORDER, 1.2, 0.02);
    query_more(5, 11, STOCK, 2.3, 0.04);
    assert_findings("");

    serve(20);
    query_more(5, 11, ORDER, 3.5, 0.06);
    assert_findings("");
}

TEST(load_on_a_new_path_is_no_finding_if_it_takes_its_share_of_cpu_time)
{
    serve(20);
    query_more(5, 11, EACH_LINE, 3.5, 0.5);
    assert_findings("");
}
