#!/usr/bin/env bats
# `perf-java threads`, on every JDK.
# shellcheck disable=SC2016 # Java's names hold dollars

load helpers
load threads

# bats test_tags=long,jdk:11,jdk:25
@test "threads agrees with jstack on Waits, and sends the JVM nothing" {
    start_java Waits 120
    take_dump
    refute test -e "/tmp/.java_pid$PID"
    assert_unharmed
    [[ $(locks_in_dump) = *'-inventory BLOCKED enter Waits$Stock main false'$'\n'*'-ledger WAITING park '*'Sync main false' ]]
    [[ $(stack_of order-service-worker-backend) = *java:*Waits.backend\;*call_stub*\;native:JavaCalls::call_helper\;* ]]
    ! knows_where_threads_wait || [[ $(stack_of order-service-worker-backend) = *native:*\;native:Java_sun_nio_ch_*read0\;java:* ]]
    assert_agrees_with_jstack 8
}

# bats test_tags=long,jdk:8,jdk:25
@test "threads agrees with jstack on inlined frames of both compilers, and finds each lock's owner" {
    for compiler in -XX:TieredStopAtLevel=1 -XX:-TieredCompilation; do
        start_java -Xbatch "$compiler" Stuck 120 20
        assert_agrees_with_jstack 27
        assert_locks_of_stuck
        [[ $(stack_of compiled) = *\;stub:*monitor*\;java:Stuck.inner\;java:Stuck.middle\;java:Stuck.outer\;* ]]
        kill "$PID"
    done
}

# A thread's number in its name is its place in the order of their ids.
names_fit_ids() {
    jq -e '[.groups[].threads[] | select(.name | startswith("idle-worker-of-the-pool-"))] | sort_by(.java_id)
        | length == 200 and all(to_entries[]; .value.name == "idle-worker-of-the-pool-\(.key)")' dump.json
}

# bats test_tags=long,jdk:8,jdk:25
@test "while each collector moves objects, sleeping threads keep their names and locks" {
    while read -r flags; do
        start_with_heap "$flags" Stuck 120 200 garbage
        for _ in 1 2; do
            take_dump
            names_fit_ids
            assert_locks_of_stuck
        done
        kill "$PID"
    done < <(heaps)
}

# bats test_tags=long,jdk:8,jdk:21
@test "where jstack hangs, a sample shows the thread that is to blame; and a stopped JVM shows it too" {
    need_perf
    start_java -Xbatch -XX:+UseSerialGC -XX:-TieredCompilation Stuck 120 0 spin
    run timeout 1.5 "$TEST_JDK/bin/jstack" "$PID"
    [ "$status" = 124 ]
    take_dump
    [[ $(of_thread spinner '"\(.state) \(.running)"') = "RUNNABLE true" ]]
    [[ $(stack_of spinner) = *java:Stuck.spin\;java:Stuck.lambda*java:java.lang.Thread.run\;* ]]
    stacks_in_dump | grep -v ^spinner >before
    kill -STOP "$PID"
    await refute grep -q '^State:.[^T]' "/proc/$PID"/task/*/status
    take_dump
    if knows_where_threads_wait; then
        [[ $(stack_of spinner) = *java:Stuck.spin\;java:Stuck.lambda*java:java.lang.Thread.run\;* ]]
    else
        [[ $(stack_of spinner) = *'marker:[broken stack];' && $(stack_of spinner) != *java:* ]]
    fi
    diff before <(stacks_in_dump | grep -v ^spinner)
    assert_locks_of_stuck
    grep -q '^State:.T' "/proc/$PID/status"
}
