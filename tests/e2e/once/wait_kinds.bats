#!/usr/bin/env bats
# The kinds of waits and the holders of locks, where there is less to go by.

load ../helpers
load ../wait_kinds

@test "waits have their kinds on a kernel in doubt, without libjvm.so's symbol table" {
    need_root
    copy_jdk
    strip "$LIBJVM"
    start_java -Xmx128m WaitKinds 120 gc
    unshare -m sh -c 'mount --bind /dev/null /proc/kallsyms; exec "$@"' - setarch --uname-2.6 "$PERF_JAVA" record -e wall -d 1 "$PID"
    list_kinds
    assert_pauses
    assert_resting_kinds
}

@test "an ordinary user gets the kinds too" {
    need_root
    need_sampling_for_users
    install "$PERF_JAVA" .
    LAUNCHER=("${NOBODY[@]}")
    start_java -Xmx128m WaitKinds 120
    "${NOBODY[@]}" ./perf-java record -e wall -d 1 "$PID"
    chown -R root perf.data*
    list_kinds
    assert_resting_kinds
}

has_running_holder() {
    "$PERF_JAVA" record -e lock -d 1 "$PID" && "$PERF_JAVA" summary -e lock -i perf.data --thread lock-busy >summary.log &&
        grep -q 'holds-busy (running) in WaitKinds\.compute$' summary.log
}

@test "a holder in a container has its name, and its stack although it runs" {
    need_perf
    contain '-pf --mount-proc' true
    start_java -Xmx128m WaitKinds 120
    await has_running_holder
    assert_holder lock-ledger 'holds-ledger \(.*\) in WaitKinds\.keep$'
}
