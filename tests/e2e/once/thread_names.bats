#!/usr/bin/env bats
# Java names of threads, in each way to record and each view.

load ../helpers
load ../threads

@test "report, stock perf and the page show the Java names too, also of perf's events in a container" {
    need_perf
    contain "-pfm --mount-proc" true
    start_java Named 120
    LITTER+=(/tmp/perf-1.map /tmp/.java_pid1)
    "$PERF_JAVA" flame -d 1.5 -e cpu-clock -F 3999 -o out.folded "$PID"
    assert_thread_name 90 order-service-worker-api api
    assert_thread_name 90 '\[unnamed thread\]' empty
    api=$(count '^order-service-worker-api;' out.folded)
    [ "$(perf script -G -F comm | grep -c 'order-service-worker-api')" = "$api" ]
    "$PERF_JAVA" report -- --stdio --no-children -g none --sort comm -F sample,comm >report.txt
    grep -qE "^ *$api +order-service-worker-api" report.txt
    refute grep $'\e' report.txt
    "$PERF_JAVA" flame -i perf.data -o out.html
    grep -q order-service-worker-batch out.html
    refute grep -F '[31m<i>' out.html
}

@test "a launched JVM's threads have their names, even those that live for 10 ms" {
    need_perf
    need_root
    "$PERF_JAVA" flame -o out.folded -- "$JAVA" Named 2 churn
    assert_thread_name 70 short-lived-request-even even
    assert_thread_name 70 short-lived-request-odd odd
    refute grep -E '^main;.*(Thread\.run|java_start|thread_native_entry);' out.folded
    grep -q '^main;.*;JavaMain;' out.folded
}

@test "a running JVM's threads that live for 10 ms have their names" {
    need_perf
    need_root
    start_java Named 120 churn
    "$PERF_JAVA" flame -d 2 -o out.folded "$PID"
    assert_thread_name 70 short-lived-request-even even
}
