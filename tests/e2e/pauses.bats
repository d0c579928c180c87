#!/usr/bin/env bats
# The safepoints that a recording stores, on every JDK.

load helpers
load pauses

# bats test_tags=long,jdk:8,jdk:25
@test "each safepoint has the times and the operation of the JVM's log, and its own cause" {
    need_perf
    need_breakpoints
    start_java -Xmx64m -Xmn8m -XX:+UseG1GC "${LOG_SAFEPOINTS[@]}" Safepoints 6000
    "$PERF_JAVA" record -d 2 "$PID"
    list_pauses
    assert_agrees_with_log
    grep -qP '\tG1CollectFull\tSystem.gc\(\)\t' pauses
    grep -qP '\tG1(IncCollectionPause|CollectForAllocation)\tG1 Evacuation Pause\t' pauses
    refute grep -P '\t(ThreadDump|FindDeadlocks)\t[^\t]|\tG1CollectFull\t(?!System.gc)' pauses
    assert_unharmed
}

# bats test_tags=long
@test "a slow safepoint has the thread that held it up, also by the counters of a second recording" {
    need_perf
    need_breakpoints
    start_java -Xmx128m -Xmn16m -XX:+UseParallelGC -XX:+PerfDisableSharedMem Ttsp 60 50 200
    local jvm=$PID
    spawn first.log "$PERF_JAVA" record -F 99 -o first.data "$jvm"
    await has_breakpoints "$PID"
    "$PERF_JAVA" record -F 99 -d 2.5 "$jvm"
    kill -INT "$PID"
    wait "$PID"
    list_pauses first.data
    assert_audit_is_late
    grep -qP '\tAllocation Failure\texact\t1\taudit\t' late

    list_pauses
    assert_audit_is_late
    refute grep exact pauses
    grep -q 'are coarser: another recording or a debugger' perf.data.java/about.json
    awk -F '\t' '$1 > 5e7 && $2 > $1 { found = 1 } END { exit !found }' late
}
