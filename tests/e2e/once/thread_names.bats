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

LONG='http-nio-8080-exec-1 GET /'

# assert_true_names PERCENT PREFIX: in out.folded, that share of Renaming's tasks has its whole name. The
# rest has the kernel's part of it. A wait that was caught at the very moment of a rename does not count.
# How much of a long name is proved depends on timing, so tests/unit/record/thread_namer_test.c checks that.
assert_true_names() {
    local task='.*;Renaming\.(export|search)[; ]' whole="$2(export;.*Renaming\.export|search;.*Renaming\.search)[; ]"
    local all right
    all=$(count "^(?!\[renamed thread\];)$task" out.folded) right=$(count "^$whole" out.folded)
    echo "$right of $all have their whole name"
    [ $((right * 100)) -ge $(($1 * all)) ] || return
    refute grep -P "^(?!$whole|(${2:0:15}|\[renamed thread\]);)$task" out.folded
}

# has_recorded_enough COMMAND...: adds a recording to out.folded. On a busy machine, one may catch hardly any task.
has_recorded_enough() {
    "$@" -o - "$PID" >>out.folded
    [ "$(count ';Renaming\.(export|search)[; ]' out.folded)" -ge 100 ]
}

record_tasks() {
    rm -f out.folded
    await has_recorded_enough "$@"
}

# assert_follows_renames EVENTS RECORDER...
assert_follows_renames() {
    local prefix event
    for prefix in "" "$LONG"; do
        start_java Renaming 120 5000 "$prefix"
        for event in $1; do
            [[ $event != alloc || $JDK -ge 11 ]] || continue
            record_tasks "${@:2}" flame -d 0.7 -e "$event"
            if [[ $prefix && $event = @(cpu|wall) ]]; then assert_true_names 0 "$prefix"; else assert_true_names 60 "$prefix"; fi
        done
        kill "$PID"
    done
    start_java Renaming 120 150000 "$LONG"
    record_tasks "${@:2}" flame -d 1
    assert_true_names 1 "$LONG"
}

@test "with a clock for each CPU, a thread that is named after each task never has another task's name" {
    need_perf
    need_root
    assert_follows_renames "cpu wall lock alloc" "$PERF_JAVA"
}

@test "nor has it with a clock for each thread" {
    need_perf
    if [ "$(id -u)" = 0 ]; then
        need_sampling_for_users
        LAUNCHER=("${NOBODY[@]}")
    fi
    cp "$PERF_JAVA" .
    assert_follows_renames "cpu wall" "${LAUNCHER[@]}" ./perf-java
}

@test "a thread that another keeps renaming has the name that it began with" {
    need_perf
    start_java Renaming 120 5000 "" other
    record_tasks "$PERF_JAVA" flame -d 2
    share_at_least 90 '^Thread-0;' ';Renaming\.(export|search)' out.folded
}
