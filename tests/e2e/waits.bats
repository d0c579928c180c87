#!/usr/bin/env bats
# -e wall and -e lock, on every JDK. A thread that never wakes has the recording's length exactly. One that waits for
# a monitor wakes each second to try it again, and is then ready to run for as long as the machine is busy.

load helpers

# bats test_tags=long,jdk:11,jdk:21
@test "wall gives each sleeper the whole length, and splits a thread between its nap and its work" {
    need_perf
    start_java Waits 120 timed
    "$PERF_JAVA" flame -e wall -F 500 -d 4 -o out.folded "$PID"
    local sleeper length
    length=$(recorded_time)
    [ "$length" -ge 4000 ]
    for sleeper in ledger backend idle; do
        assert_near 1 "$length" "$(count "^order-service-worker-$sleeper;.*;Waits\.$sleeper;" out.folded)"
    done
    assert_near 10 "$length" "$(count '^order-service-worker-inventory;.*;Waits\.inventory;' out.folded)"
    local nap
    nap=$(awk '/^cycle/ { nap += $2; all += $2 + $3 } END { printf "%.1f", 100 * nap / all }' jvm.log)
    # A wait for a CPU that falls between two looks has the stack of the next sample, so it may be on either side.
    share_at_least "($nap - 5)" '(;Waits\.nap|for a CPU)' ';Waits\.(nap|compute)' out.folded
    share_at_least "(95 - $nap)" '(;Waits\.compute|for a CPU)' ';Waits\.(nap|compute)' out.folded
    assert_near 1 "$length" "$(count '^order-service-worker-mixed;' out.folded)"
    # That is the launcher's thread, whose first frame has no unwind data in some builds of the JDK.
    assert_near 1 "$length" "$(count '^java;(?!\[broken)' out.folded)"
    if [ "$(id -u)" = 0 ]; then
        share_at_least 99 'pipe_read' ';Waits\.backend;' out.folded
        share_at_least 99 'futex_wait' ';Waits\.idle;' out.folded
    fi
    assert_untouched
}

@test "lock has the monitor and the ReentrantLock, whose waits never end, and nothing else" {
    start_java Waits 120
    "$PERF_JAVA" flame -e lock -d 1 -o out.folded "$PID"
    [ "$(wc -l <out.folded)" = 2 ]
    assert_near 50 "$(recorded_time)" "$(count '^order-service-worker-inventory;.*;Waits\.inventory;Waits\$Stock ' out.folded)"
    assert_near 0 "$(recorded_time)" "$(count '^order-service-worker-ledger;.*;Waits\.ledger;.*;java\.util\.concurrent\.locks\.ReentrantLock ' out.folded)"
    assert_untouched
}

has_seen() {
    "$PERF_JAVA" flame -i perf.data.*.new -o out.folded 2>flame.log && grep -q "^$1;" out.folded
}

@test "lock tells locks from conditions, latches and permits, and sees a notified thread that cannot run" {
    start_java Locks 120
    local jvm=$PID
    spawn record.log "$PERF_JAVA" record -e lock "$jvm"
    await sh -c 'test -s perf.data.*.new'
    touch notify
    await has_seen notified
    kill "$PID"
    wait "$PID"
    diff <("$PERF_JAVA" flame -o - | sed 's/;.*;/ /; s/ [0-9]*$//' | uniq) - <<'END'
array int[]
class Locks.class
notified Locks$Mailbox
reader java.util.concurrent.locks.ReentrantReadWriteLock
stamped java.util.concurrent.locks.StampedLock
END
}

# bats test_tags=long
@test "threads that answer each other within microseconds have their whole time, and their Java frames" {
    need_perf
    need_real_time
    start_java Echo 120
    "$PERF_JAVA" flame -e wall -F 500 -d 2 -o out.folded "$PID"
    assert_near 1 $((2 * $(recorded_time))) "$(count '^(main|server);' out.folded)"
    share_at_least 98 ';Echo\.' '^(main|server);' out.folded
}
