#!/usr/bin/env bats
# -e nativemem on each JDK.

load helpers
load alloc
load nativemem

@test "-e nativemem finds leaked Deflaters among their decoys, with their bytes and whole stacks" {
    start_java "${DEFLATERS[@]}"
    record_leak "$PERF_JAVA" flame -e nativemem -o out.folded "$PID"
    assert_finds_leak "$DEFLATER_LEAK"
    share_at_least 99 '^(?!.*\[(broken|truncated))' . out.folded
    refute grep -E 'perfmap|hook' out.folded
    await has_no_agent_thread
    assert_unharmed
}

# bats test_tags=long
@test "-e nativemem finds leaked direct buffers in a launched JVM, and sees the JVM start" {
    start_recording "$PERF_JAVA" flame -e nativemem -o out.folded -- sh -c 'exec "$@" >jvm.log' - "$JAVA" "${BUFFERS[@]}"
    touch go
    await grep -qs ^leaked jvm.log
    STARTED+=("$(pgrep -P "$RECORDER" -x java)")
    kill -INT "$RECORDER"
    end_recording
    assert_finds_leak '^main;.*;NativeLeak\.cachePage;java\.nio\.ByteBuffer\.allocateDirect;.*;malloc \d+$'
    grep -qE '^main;.*;Threads::create_vm;.*alloc [0-9]+$' out.folded
}

# HotSpot turns on the reports of virtual threads' switches with an operation that it logs, unless they are on already.
assert_has_no_jvmti() {
    has_agent
    "$PERF_JAVA" record -d 0.1 -o cpu.data "$PID"
    "$PERF_JAVA" check --json "$PID" | jq -e '.agent.methods == 0'
    refute grep SetNotifyJvmtiEventsMode safepoints.txt
    "$PERF_JAVA" map --agent "$PID"
    grep -q ' Interpreter$' "$MAP"
    "$PERF_JAVA" check --json "$PID" | jq -e '.agent.methods > 0 and any(.findings[]; .id == "virtual-threads" and .level == "ok")'
    await grep -q SetNotifyJvmtiEventsMode safepoints.txt
    assert_obeys_sigterm
}

# bats test_tags=long,jdk:21
@test "-e nativemem has the stacks of virtual threads and leaves them their speed, and so do later commands" {
    need_jdk 21
    need_perf
    local program=(-Xlog:safepoint:safepoints.txt -Dvirtual NativeLoad "$BUILD/tests" leak)
    start_java "${program[@]}"
    record_leak "$PERF_JAVA" flame -e nativemem -o out.folded "$PID"
    assert_near 20 $((801 << 20)) "$(count '^ForkJoinPool.*;java\.lang\.VirtualThread\.run;.*;NativeLoad\.leak(Early|Late);.*;plugin_take;first_site;malloc ' out.folded)"
    run "$PERF_JAVA" map "$PID"
    [[ $status = 0 && $output = *"uses virtual threads"*"comes from its memory"* ]]
    assert_has_no_jvmti

    # This one has started no virtual thread yet. start_java cannot tell it from the recorder's other children.
    rm jvm.log
    spawn jvm.log "$PERF_JAVA" record -e nativemem -- "$JAVA" "${program[@]}"
    await grep -qs ^ready jvm.log
    PID=$(pgrep -P "$PID" -x java)
    STARTED+=("$PID")
    MAP=/tmp/perf-$PID.map
    assert_has_no_jvmti
}
