#!/usr/bin/env bats
# What only an aarch64 with pointer authentication can show.

load ../e2e/helpers
load ../e2e/threads
load ../stacks/stacks

SIGNING=-XX:UseBranchProtection=pac-ret

# The next JVMs sign. One that cannot only warns.
sign_return_addresses() {
    need_jdk 21
    grep -qw paca /proc/cpuinfo || skip "needs a processor that signs pointers"
    "$JAVA" $SIGNING -version &>version.log
    refute grep ROP-protection version.log
    # shellcheck disable=SC2034 # helpers.bash reads it
    LAUNCHER=(env "JDK_JAVA_OPTIONS=$SIGNING")
}

@test "where Java code signs its return addresses, samples have the right stacks" {
    sign_return_addresses
    judge_hazards 1.5
    assert_verdict 2000 1
}

@test "where Java code signs its return addresses, threads agrees with jstack" {
    sign_return_addresses
    start_java -Xbatch -XX:-TieredCompilation Stuck 120 20
    assert_agrees_with_jstack 27
    assert_locks_of_stuck
}
