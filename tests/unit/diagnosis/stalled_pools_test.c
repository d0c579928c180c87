#include "attach/diagnosis/stalled_pools.h"

#include "attach/base/collections.h"
#include "tests/unit/diagnosis/scene.h"
#include "tests/unit/support.h"

#define BORROW TASK "Shop.handle Shop.loadOrder java.util.concurrent.ArrayBlockingQueue.take"
#define AWAIT TASK "Shop.handle java.util.concurrent.FutureTask.get"
#define READ TASK "Shop.handle Db.query"

static const char *note(void)
{
    struct verdict verdict = judge_evidence(scene_evidence());
    arrfree(verdict.unjudged);
    stalled_pools_note(scene_evidence(), &verdict);
    const char *text = verdict.unjudged ? verdict.unjudged[0] : "";
    verdict_free(&verdict);
    return text;
}

TEST(an_executor_that_is_stuck_throughout_does_not_pass_for_healthy)
{
    scene_begin(20);
    STINT("web-*", 0, 20, 6, STATE_OTHER_WAIT, BORROW, 20000);
    assert_findings("");
    ck_assert_str_eq(note(), "Whether web-* hangs: at the end, all its threads were in long waits, mainly in "
                             "Shop.loadOrder, called by Shop.handle. Unless they wait there for work, run "
                             "`perf-java threads 1`.");

    scene_begin(20);
    STINT("web-*", 0, 20, 4, STATE_OTHER_WAIT, AWAIT, 20000);
    STINT("web-*", 0, 20, 2, STATE_NETWORK, READ, 20000);
    ck_assert_ptr_nonnull(strstr(note(), "mainly in Shop.handle."));
}

TEST(an_executor_that_works_sleeps_or_has_a_free_thread_is_not_stalled)
{
    scene_begin(20);
    STINT("short-*", 0, 20, 6, STATE_OTHER_WAIT, BORROW, 50);
    STINT("sleepy-*", 0, 20, 6, STATE_OTHER_WAIT, TASK "Loop.step Loop.pause" SLEEP, 20000);
    STINT("single", 0, 20, 1, STATE_OTHER_WAIT, BORROW, 20000);
    STINT("free-*", 0, 20, 5, STATE_OTHER_WAIT, BORROW, 20000);
    STINT("free-*", 0, 20, 1, STATE_IDLE, NULL, 20000);
    STINT("recovered-*", 0, 10, 6, STATE_OTHER_WAIT, AWAIT, 10000);
    STINT("recovered-*", 10, 20, 6, STATE_IDLE, NULL, 1000);
    ck_assert_str_eq(note(), "");
}

TEST(a_stall_gets_no_note_if_it_is_a_finding_or_beside_a_healthy_server)
{
    scene_begin(20);
    STINT("web-*", 0, 20, 6, STATE_NETWORK, READ, 5000);
    assert_findings("network 0-20 Db.query; ");
    ck_assert_str_eq(note(), "");

    scene_begin(20);
    scene_serve(0, 20, 1);
    STINT("consumer-*", 0, 20, 6, STATE_OTHER_WAIT, BORROW, 20000);
    ck_assert_str_eq(note(), "");
}
