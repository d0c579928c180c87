#!/usr/bin/env bats
# Segments of a JVM whose code comes and goes, on every JDK.

load helpers
load crowd

# bats test_tags=long
@test "across segments, each sample of Churn has its own phase's name, and stacks are whole" {
    need_perf
    start_java "${CHURN[@]}" -XX:+DisableAttachMechanism Churn 4 700
    "$PERF_JAVA" record --keep 1h --segment 1 -F 499 -o kept "$PID" 2>record.log
    has_segments 4
    "$PERF_JAVA" script -i kept --thread '^main$' -- -G --ns -F time,ip,sym >rows
    check_phases jvm.log <rows >counts
    # shellcheck disable=SC2046 # two numbers
    at_least 95 $(cat counts)
    "$PERF_JAVA" flame -i kept -o out.folded
    share_at_least 90 ';Churn\.main;Churn\.run;' '^main;.*;Phase' out.folded
}
