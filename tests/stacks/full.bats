#!/usr/bin/env bats
# The long form of tests/e2e/stacks.bats, for `make test-stacks`.

load ../e2e/helpers
load stacks

@test "no stack of Hazards is wrong in 100,000 samples" {
    need_perf
    while [[ $SAMPLES -lt 100000 && $SECONDS -lt 120 ]]; do
        judge_hazards 4.5
    done
    assert_verdict 100000 0
}

@test "each caller in javac can make its call" {
    need_perf
    sample_and_judge 6 Javac -XX:+TieredCompilation
    assert_verdict 10000 0
}

@test "no stack of Gaps has parts of two paths" {
    need_perf
    need_real_time
    judge_gaps 5
    assert_verdict 20000 0 100
}

@test "nor has one of Echo" {
    need_perf
    need_real_time
    sample_and_judge 6 Echo -XX:+TieredCompilation
    assert_verdict 5000 0 100
}

@test "nor has one of a virtual thread, under any collector" {
    need_perf
    need_jdk 21
    need_real_time
    judge_thaws 2 -XX:+UseSerialGC -Xint
    judge_thaws 2 -XX:+UseParallelGC -XX:TieredStopAtLevel=1
    judge_thaws 2 -XX:+UseG1GC
    judge_thaws 2 -XX:+UseShenandoahGC -XX:+PreserveFramePointer
    judge_thaws 2 -XX:+UseZGC
    assert_verdict 10000 0 400
}
