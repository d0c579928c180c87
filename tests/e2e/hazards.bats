#!/usr/bin/env bats
# JVMs that an attach would kill, or that an agent would slow for good.

load helpers
load crowded
load once/remedies

# bats test_tags=long,jdk:8,jdk:25
@test "a JVM at its user's limit on threads lives through every command" {
    become_user
    LAUNCHER+=(prlimit --nproc=60:)
    start_crowded
    lives_through_every_command "RLIMIT_NPROC is 60"
    # shellcheck disable=SC2086 # the remedy is a command
    "${AS_USER[@]}" ${output##*raise the limit: }
    assert_takes_agent
}

@test "virtual threads get an agent only on demand" {
    need_jdk 21
    start_idle
    says "ok: " finding virtual-threads "$PERF_JAVA"
    start_java -Djdk.virtualThreadScheduler.parallelism=1 Yields 120
    predicts virtual-threads "uses virtual threads"
    says "uses virtual threads*comes from its memory" "$PERF_JAVA" map "$PID"
    grep -q 'VirtualThread\.' "$MAP"
    assert_untouched
    "$PERF_JAVA" map --agent "$PID"
    has_agent
    says "ok: " finding virtual-threads "$PERF_JAVA"
}
