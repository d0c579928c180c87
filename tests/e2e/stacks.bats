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
END
    judge Throws made.folded
    [ "$SAMPLES $WRONG $BROKEN" = "2553 2550 2" ]
}

# These two allow one wrong stack, for the races that docs/stacks.md lists. A missing rule makes several.
@test "stacks are right through exceptions, deoptimisation, stubs, adapters and native code" {
    need_perf
    judge_hazards 1.5
    assert_verdict 2000 1
}

# bats test_tags=long
@test "each caller in javac can make its call" {
    need_perf
    sample_and_judge 2 Javac -XX:+TieredCompilation
    assert_verdict 500 1
}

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
