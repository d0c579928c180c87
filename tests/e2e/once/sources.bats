#!/usr/bin/env bats
# Which source of code each command takes: the agent, or the JVM's memory.

load ../helpers

start_busy() {
    need_perf
    start_java "${STACKS[@]}" "$@" Stacks 120 5
}

has_one_recording() {
    [ "$(PID=$JVM agent_status recordings)" = 1 ]
}

@test "record reads from outside, but uses an agent that is there" {
    start_busy
    "$PERF_JAVA" record -d 0.3 "$PID"
    assert_untouched
    assert_well_formed "$MAP"
    grep -q ' Stacks\.leaf$' "$MAP"
    grep -q ' flush_icache_stub$' "$MAP" # the map has what no sample met, too
    "$PERF_JAVA" map "$PID"
    JVM=$PID
    spawn record.log "$PERF_JAVA" record "$JVM"
    await has_one_recording
    kill "$PID"
    wait "$PID"
}

@test "a start-up agent that cannot be asked keeps its map, and record reads from outside" {
    local flag
    for flag in -XX:+DisableAttachMechanism -XX:-EnableDynamicAgentLoading; do
        start_busy $flag "-agentpath:$AGENT=interval=0.05"
        "$PERF_JAVA" flame -d 0.5 -F 2000 -o out.folded "$PID"
        share_at_least 99 ';Stacks\.main;' ';Stacks\.leaf' out.folded
        run "$PERF_JAVA" map "$PID"
        [[ $status = 0 && $output = *"follows that agent's options"* ]]
        grep -q ' LStacks;::leaf$' "$MAP"
        kill "$PID"
    done
}

@test "over 100,000 methods are read from outside, unless the user insists" {
    start_java "${MANY[@]}" Many 101000 120
    run "$PERF_JAVA" map "$PID"
    [[ $status = 0 && ${lines[0]} = *"would pause"*"comes from its memory"* ]]
    [ "$(grep -c 'generated\.Many[0-9]*\.m[0-9]' "$MAP")" = 99990 ]
    assert_untouched
    "$PERF_JAVA" map --agent "$PID"
    [ "$(agent_status methods)" -gt 100000 ]
}

@test "top and symbolize work with attaching turned off, and interval= says that it cannot" {
    start_busy -XX:+DisableAttachMechanism
    run "$PERF_JAVA" map --options interval=1 "$PID"
    [[ $status = 0 && $output = *"nothing keeps it current"* ]]
    await sh -c "'$PERF_JAVA' map $PID && grep -q Stacks.leaf $MAP"
    grep -m 1 Stacks.leaf "$MAP" | sed 's/^/0x/; s/ .*//' | "$PERF_JAVA" symbolize "$PID" | grep -q Stacks.leaf
    local jvm=$PID
    spawn top.log "$PERF_JAVA" top "$jvm" -- --stdio -d 1 -F 500
    await grep -qE 'Stacks\.(leaf|divide|shift)' top.log
    kill "$PID"
    wait "$PID"
    PID=$jvm assert_untouched
}

@test "plain perf finds the map of a JVM whose /tmp is read-only" {
    contain -m "mount -t tmpfs -o ro tmpfs /tmp"
    start_busy
    perf record -q --no-bpf-event -e cpu-clock -o plain.data -p "$PID" -- sleep 0.5
    "$PERF_JAVA" map "$PID"
    perf report -i plain.data --stdio | grep -q 'Stacks\.leaf'
}

# start_unknown FIELD: a JVM whose tables call that field by another name.
start_unknown() {
    rm -rf jdk
    JAVA=$TEST_JDK/bin/java
    copy_jdk
    FIELD=$1 perl -0777 -pi -e 's/\Q$ENV{FIELD}\E\0/"X" x length($ENV{FIELD}) . "\0"/ge' "$LIBJVM"
    start_java -Xshare:off -XX:+PreserveFramePointer "${STACKS[@]}" Stacks 120 3
}

@test "a JDK whose tables are not recognised gets the agent, and one line that says so" {
    need_perf
    local field
    # The first is needed only to name code from outside, and the second also to walk.
    for field in _scope_decode_offset _call_stub_return_address; do
        start_unknown $field
        run "$PERF_JAVA" flame -d 0.5 -F 1999 -o out.folded "$PID"
        [[ $status = 0 && $(grep -c "is unknown (it does not export .*$field)" <<<"$output") = 1 ]]
        grep -q 'is unknown .*names come from the agent' <<<"$output"
        has_agent
        share_at_least 90 ';Stacks\.descend;.*Stacks\.leaf' '^(main|java);' out.folded
        "$PERF_JAVA" map "$PID"
        grep -q ' Stacks\.leaf$' "$MAP"
        assert_unharmed
        kill "$PID"
    done
}
