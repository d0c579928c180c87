#!/usr/bin/env bats
# What the agent leaves in a JVM, and what it does when its file or the JVM fails it.

load helpers
load once/recording
load once/remedies

is_idle() {
    [ "$(agent_status active)" = false ]
}

# The JVM's own switch, which tells it to queue an event for each new method.
posts_code_events() {
    local library base offset
    read -r base library < <(awk '/libjvm\.so$/ { sub(/-.*/, "", $1); print $1, $6; exit }' "/proc/$PID/maps")
    offset=$(nm "$library" | awk '/JvmtiExport.*_should_post_compiled_method_loadE$/ { print $1 }')
    [ "$(dd if="/proc/$PID/mem" bs=1 count=1 skip=$((16#$base + 16#$offset)) status=none | od -An -tu1)" -eq 1 ]
}

# bats test_tags=long,jdk:8,jdk:25
@test "after record --agent, the agent is as it was before" {
    need_perf
    need_root
    start_java "${CHURN[@]}" Churn 120 200
    "$PERF_JAVA" record --agent -d 0.3 "$PID"
    await refute posts_code_events
    await is_idle
    [ "$(agent_status memory)" = 0 ]
    await has_no_agent_thread

    "$PERF_JAVA" map "$PID"
    "$PERF_JAVA" record --agent -d 0.3 "$PID"
    local phase=$(($(grep -c ^phase jvm.log) + 2))
    await grep -q "^phase $phase " jvm.log
    posts_code_events
    "$PERF_JAVA" map "$PID"
    [ "$(grep -oP ' Phase\K\d+' "$MAP" | sort -n | tail -n 1)" -ge $phase ]
    assert_unharmed
}

# bats test_tags=long,jdk:11,jdk:21
@test "a replay that fails ends the other recording's history, with a reason" {
    start_busy
    start_recording --agent
    "$PERF_JAVA" attach "$JVM" load "$BUILD/tests/libguest.so" true break
    fails_with "does not offer code events*map --no-agent" "$PERF_JAVA" map "$JVM"
    "$PERF_JAVA" map --no-agent "$JVM"
    kill "$PID"
    wait "$PID"
    grep -q 'code history of JVM.*refused to replay' record.log
    PID=$JVM is_idle
}
