#!/usr/bin/env bats
# Threads have their Java names in a recording, on every JDK and with every collector.

load helpers
load threads

# bats test_tags=long,jdk:11,jdk:25
@test "with each collector, threads have their whole names, and never another's" {
    need_perf
    while read -r flags; do
        start_with_heap "$flags" Named 120
        "$PERF_JAVA" flame -d 1.5 -F 4999 -o out.folded "$PID"
        kill "$PID"
        assert_thread_name 90 order-service-worker-api api
        assert_thread_name 90 order-service-worker-batch batch
        assert_thread_name 90 '\[unnamed thread\]' empty
        assert_thread_name 90 'café 世界 😀 a:b\\x0a\\x1b\[31m<i>' odd
        assert_thread_name 90 '(long)+\w*…\w*(long)+' even
        assert_thread_name 50 'order-service-worker-(before|after)' '(before|after)'
        refute grep -E '^order-service-worker-(before;.*Named\.after|after;.*Named\.before)' out.folded
        [ "$(count '^main;.*Named\.main' out.folded)" -gt 0 ]
    done < <(heaps)
}
