#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "tests/unit/diagnosis/scene.h"
#include "tests/unit/support.h"

#define EVACUATION "G1 Evacuation Pause"

static void collect_all_the_time(double cache_megabytes)
{
    scene_begin(20);
    scene_serve(0, 20, 1);
    for (int second = 0; second < 20; second++) {
        scene_pause(second + 0.2, 200 + second % 3, 0, EVACUATION, NULL);
        scene_allocate(second, 300, cache_megabytes);
    }
}

TEST(the_second_before_the_first_reading_does_not_clear_the_culprit)
{
    scene_begin(16);
    scene_serve(0, 16, 1);
    scene_pause(0.1, 800, 0, EVACUATION, NULL);
    for (int second = 1; second < 16; second++) {
        bool reloads = second % 3 == 0;
        scene_allocate(second, reloads ? 110 : 140, reloads ? 90 : 0);
        if (reloads)
            scene_pause(second + 0.5, 170, 0, EVACUATION, NULL);
    }
    assert_findings("gc 0-16 - by cache in -; ");
    ck_assert_ptr_nonnull(strstr(scene_judge()->findings->detail, " 30 MB/s"));
}

TEST(pauses_before_the_first_reading_have_no_culprit)
{
    scene_begin(20);
    scene_serve(0, 20, 1);
    scene_pause(0.3, 850, 0, EVACUATION, NULL);
    for (int second = 1; second < 20; second++)
        scene_allocate(second, 140, 0);
    assert_findings("gc 0-2 -; ");
}

TEST(a_rare_reload_is_weighed_at_the_times_of_the_pauses)
{
    scene_begin(200);
    scene_serve(0, 200, 1);
    for (int second = 0; second < 200; second++) {
        bool reloads = second % 50 == 10;
        scene_allocate(second, 300, reloads ? 90 : 0);
        if (reloads)
            scene_pause(second + 0.2, 600, 0, EVACUATION, NULL);
    }
    assert_findings("gc 10-161 - by cache in -; ");
}

TEST(the_most_garbage_is_blamed_only_without_a_rival_and_in_a_heap_with_room)
{
    collect_all_the_time(1);
    assert_findings("gc 0-20 Shop.render by exec-* in Shop.render; ");
    struct evidence *evidence = scene_evidence();
    arrput(evidence->memory,
           ((struct memory_reading){ evidence->bins.end - SECOND, .heap_used = 990, .heap_max = 1000 }));
    assert_findings("gc 0-20 -; ");
    collect_all_the_time(40);
    assert_findings("gc 0-20 -; ");
}

TEST(a_caller_of_system_gc_is_not_blamed_for_a_heap_dump)
{
    scene_begin(20);
    scene_serve(0, 20, 1);
    scene_pause(5.1, 800, 0, "Heap Dump Initiated GC", NULL);
    STINT("janitor", 5, 6, 0.1, STATE_PAUSE, "App.run App.cleanUp java.lang.Runtime.gc");
    assert_findings("gc 5-6 -; ");
}
