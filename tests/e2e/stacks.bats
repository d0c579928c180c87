#!/usr/bin/env bats
# No frame is made up: stacks are held against the bytecode. `make test-stacks` has the long form.

load helpers
load ../stacks/stacks

@test "the oracle finds doubled, skipped and foreign callers, and tells them from broken stacks" {
    cat >made.folded <<'END'
main;call_stub;Throws.main;Throws.a;Throws.b;ExceptionBlob 1
main;[broken stack];Throws.b;Throws.c 2
main;call_stub;Throws.main;Throws.a;Throws.b;Throws.b;_rethrow_Java 10
main;call_stub;Throws.main;Throws.a;ExceptionBlob;Throws.b 20
main;call_stub;Throws.main;Throws.b 40
main;call_stub;Throws.a;Throws.b 80
main;call_stub;Throws.main;Throws.a;Calls.work 160
main;call_stub;__restore_rt 320
main;[broken stack];Throws.a;Throws.c 640
main;[broken stack];Hazards$Intrinsics.run;libmPow 1280
main;call_stub;Throws.main;[unknown native frames];left_work;right_work 2560
main;[broken stack];java.net.SocketInputStream.socketRead0;[unknown native frames];tcp_sendmsg 5120
END
    judge Throws made.folded
    [ "$SAMPLES $WRONG $BROKEN" = "10233 10230 2" ]
    cat >made.folded <<'END'
ForkJoinPool-1-;call_stub;[frames on the heap];Thaws.bottom;Thaws.leftWork 1
ForkJoinPool-1-;call_stub;[frames on the heap];Thaws.right;Thaws.descend;Thaws.bottom;Thaws.leftWork 10
ForkJoinPool-1-;call_stub;jdk.internal.vm.Continuation.enterSpecial;Thaws.left;Thaws.descend 20
ForkJoinPool-1-;call_stub;jdk.internal.vm.Continuation.enterSpecial;jdk.internal.vm.Continuation.enter;Interpreter;Thaws.descend;Thaws.bottom 40
END
    SAMPLES=0 WRONG=0 BROKEN=0
    judge Thaws made.folded
    [ "$SAMPLES $WRONG $BROKEN" = "71 70 1" ]
}

# These two allow one wrong stack, for the races that docs/limits.md lists. A missing rule makes several.
# bats test_tags=long,jdk:8,jdk:21,jdk:25
@test "stacks are right through exceptions, deoptimisation, stubs, adapters and native code" {
    need_perf
    judge_hazards 1.5
    assert_verdict 2000 1
}

# bats test_tags=long,jdk:11,jdk:25
@test "Java callers are right behind large frames, code without unwind data and other stacks, and in deep stacks" {
    need_perf
    need_real_time
    judge_gaps 1.5
    assert_verdict 2000 0 100
    local method
    for method in 'plain;\[unknown' 'nest;Gaps.roomy;\[unknown' 'buffered;\[unknown' 'otherStack;\[unknown' \
        'callBack;\[unknown native frames\];.*;Gaps.leaf' 'descend;Gaps.leaf'; do
        [ "$(count ";Gaps\.main;.*;Gaps\.$method" out.folded)" -gt 20 ] || fail "too few samples in $method"
    done
}

# bats test_tags=long,jdk:25
@test "a virtual thread's frames from the heap are of the sample's own path, under a busy collector" {
    need_perf
    need_jdk 21
    need_real_time
    judge_thaws 1 -XX:+UseG1GC
    judge_thaws 1 -XX:+UseZGC
    assert_verdict 1000 0 400
}

has_older_frames() {
    output=$("$PERF_JAVA" threads --full "$PID") &&
        [[ $output = *'Thaws$Unready.<clinit>'*Thaws.beforeYield* && $output != *"frames on the heap"* ]]
}

# bats test_tags=long,jdk:21
@test "a pinned virtual thread has its older frames, and the initialiser or compiled method that pins it" {
    need_perf
    need_jdk 21
    start_java -Xbatch -Djdk.virtualThreadScheduler.parallelism=2 Thaws 120 pinned
    await has_older_frames
    [[ $output = *'pinned by Thaws$Unready.<clinit>'* ]]
    "$PERF_JAVA" flame -e wall -d 0.5 -o out.folded "$PID"
    share_at_least 90 'Thaws\.beforeYield;.*;\[pinned by Thaws\$Unready\.<clinit>\];' ';Thaws\$Unready\.<clinit>' out.folded
    [ "$JDK" -le 23 ] || return 0
    [[ $output = *'pinned by Thaws.holdMonitor'* ]]
    share_at_least 90 ';\[pinned by Thaws\.holdMonitor\];' ';Thaws\.holdMonitor' out.folded
    "$PERF_JAVA" map --no-agent -o code.map "$PID"
    grep -q ' Thaws\.holdMonitor$' code.map
}

# bats test_tags=long,jdk:8,jdk:11
@test "blocking sockets have their Java callers" {
    need_perf
    need_real_time
    sample_and_judge 1.5 Echo -XX:+TieredCompilation
    assert_verdict 500 0 100
    share_at_least 90 ';Echo\.serve;' '^server;' out.folded
}

# bats test_tags=long
@test "an ordinary user gets the callers of code without unwind data, and never those of another call" {
    need_perf
    need_root
    need_sampling_for_users
    cp "$PERF_JAVA" "$BUILD/tests/libgaps.so" .
    LAUNCHER=("${NOBODY[@]}")
    start_java "${GAPS[@]}" "-Dlibrary=$WORK/libgaps.so" Gaps 120
    "${NOBODY[@]}" ./perf-java flame -d 2 -F 5000 -o out.folded "$PID"
    judge Gaps out.folded
    assert_verdict 500 0 800
}

# bats test_tags=long
@test "an event of perf's gets the callers of code without unwind data from the sample alone" {
    need_perf
    local mode
    for mode in -Xint -Xbatch; do
        start_java "${GAPS[@]}" $mode Gaps 120 plain
        "$PERF_JAVA" flame -d 1 -e cpu-clock -o out.folded "$PID"
        kill "$PID"
        judge Gaps out.folded
    done
    assert_verdict 200 0 100
}

has_stack_of_forever() {
    output=$("$PERF_JAVA" threads "$PID") && [[ $output = *Gaps.forever* ]]
}

# bats test_tags=long
@test "threads gives the Java frames of a thread that runs on a stack of its own" {
    need_perf
    start_java "${GAPS[@]}" Gaps 120 forever
    await has_stack_of_forever
    [[ $output = *'"main"'*'RUNNABLE, running'*'[unknown native frames]'*'at Gaps.forever'*'at Gaps.main'* ]]
}

# bats test_tags=long
@test "each caller in javac can make its call" {
    need_perf
    sample_and_judge 2 Javac -XX:+TieredCompilation
    assert_verdict 500 1
}

# bats test_tags=long,jdk:8,jdk:25
@test "a stack that the kernel cuts is marked, and auto walks it whole despite frame pointers" {
    need_perf
    local limit
    limit=$(sysctl -n kernel.perf_event_max_stack)
    [ "$limit" -le 1100 ] || skip "needs a kernel.perf_event_max_stack that a copy of the stack can outgrow"
    start_java "${STACKS[@]}" -XX:+PreserveFramePointer Stacks 120 $((limit + 20))
    run "$PERF_JAVA" flame -d 1 --stacks fp -o out.folded "$PID"
    [[ $(account 'cut by max depth') -gt 100 && $output != *"truncated stacks"* ]]
    share_at_least 97 '^main;\[truncated\];Stacks\.descend' ';Stacks\.leaf' out.folded
    "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
    share_at_least 97 ';Stacks\.main;' ';Stacks\.leaf' out.folded
}

# bats test_tags=long
@test "script adds no caller to the frame pointers that perf has followed" {
    need_perf
    start_java "${STACKS[@]}" -XX:+PreserveFramePointer -Xbatch Stacks 120 3
    "$PERF_JAVA" flame -d 1 --stacks fp -o out.folded "$PID" -- --sample-cpu
    "$PERF_JAVA" script -- -F ip,sym >samples
    at_least 90 "$(perl -00 -ne '$right++ if / Stacks\.leaf\n(.* Stacks\.(inner|middle|outer)\n){3}(.* Stacks\.descend\n){3}.* (Stacks\.main|Interpreter)\n/;
        END { print $right + 0 }' samples)" "$(count ';Stacks\.leaf' out.folded)"
}

# bats test_tags=long
@test "where stacks stay truncated, the remedy names what late copies need" {
    need_root
    need_real_time
    start_java "${GAPS[@]}" -Xint Gaps 120 deep
    run "$PERF_JAVA" record -d 0.3 -e cpu-clock "$PID"
    [[ $(account 'truncated stacks') -gt 20 && $output = *"leave out -e and perf's options"* ]]
    # The samples of the first round come before any late copy.
    run prlimit --rtprio=0 setpriv --bounding-set=-sys_nice "$PERF_JAVA" record -d 0.1 "$PID"
    [[ $output = *"truncated stacks"*"with CAP_SYS_NICE"* ]]
}
