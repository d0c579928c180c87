#!/usr/bin/env bats
# The long form of the last test in tests/e2e/inlining.bats, for `make test-stacks`.

load ../e2e/helpers
load inlining

@test "at most 3% of javac's compiled samples have a false frame, and a quarter of the inlined frames are kept" {
    need_perf
    judge_inlining 45 5
    assert_inlining_verdict 2000 25
}
