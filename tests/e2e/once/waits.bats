#!/usr/bin/env bats
# -e wall and -e lock: launched, in containers, as an ordinary user, on a full machine, and through each view.

load ../helpers
load remedies

# assert_sleeper THREAD LEAF_PATTERN
assert_sleeper() {
    assert_near 0 "$(recorded_time)" "$(count "^order-service-worker-$1;.*;Waits\.$1;.*$2" out.folded)"
}

@test "a launched JVM's waits count from each thread's start, with the agent or without" {
    need_perf
    local event source began blocked
    for event in wall lock; do
        for source in --agent --no-agent; do
            began=${EPOCHREALTIME/./}
            "$PERF_JAVA" flame -e $event $source -o out.folded -- "$JAVA" Waits 1
            LITTER+=("/tmp/perf-$(basename perf.data.java/*.history .history).map")
            blocked=$(count '^order-service-worker-inventory;.*;Waits\.inventory;.*Waits\$Stock ' out.folded)
            [[ $blocked -ge 1000 && $blocked -le $(((${EPOCHREALTIME/./} - began) / 1000)) ]] || fail "blocked for $blocked ms"
        done
    done
}

@test "a JVM in a container; report agrees with flame, and --base compares two recordings" {
    contain "-pfm --mount-proc" "mount -t tmpfs tmpfs /tmp"
    start_java Waits 120
    "$PERF_JAVA" record -e lock -d 0.5 -o lock.data "$PID"
    run "$PERF_JAVA" flame -e wall -d 1 -o out.folded "$PID"
    [[ $status = 0 && $output = *"the counts are milliseconds of wall"* ]]
    assert_near 25 $((2 * $(recorded_time))) "$(account 'waiting for a lock')"
    assert_sleeper ledger 'ReentrantLock '
    "$PERF_JAVA" report -- --stdio --no-children -g none -F period,comm,sym >rows 2>report.log
    grep -qE "^ *$(count 'Waits\$Stock ' out.folded) +order-service-worker-inventory +\[\.\] Waits\\\$Stock" rows
    refute grep -i 'warning\|out of order' report.log
    perf script -i perf.data | grep -q 'Waits\$Stock'
    run "$PERF_JAVA" flame --base lock.data -o -
    [[ $status = 0 && $output = *"this compares lock with wall"* ]]
}

@test "an ordinary user gets one kernel frame, and lock needs no right to sample" {
    need_paranoia
    become_user
    start_java Waits 120
    warns "only the kernel function" "run as root" "${AS_USER[@]}" ./perf-java flame -e wall -d 1 -o out.folded "$PID"
    assert_sleeper backend ';\w*pipe_read '
    cured "$PERF_JAVA" record -e wall -d 0.2 -o root.data "$PID"
    "$BUILD/tests/no_sampling" "$PERF_JAVA" flame -e lock -d 1 -o out.folded "$PID"
    assert_sleeper ledger 'ReentrantLock '
}

@test "the time for which the command is held up counts once, and belongs to the recording" {
    start_java Waits 120
    spawn record.log "$PERF_JAVA" record -e lock "$PID"
    await sh -c 'test -s perf.data.*.new'
    kill -STOP "$PID"
    sleep 0.5
    kill "$PID"
    kill -CONT "$PID"
    wait "$PID"
    "$PERF_JAVA" flame -o out.folded
    [ "$(recorded_time)" -ge 500 ]
    assert_sleeper ledger 'ReentrantLock '
}

@test "threads that share one CPU show their time in its queue" {
    need_perf
    LAUNCHER=(taskset -c "$(allowed_cpu 0)")
    start_java Crowd 120 0 4 60000000000
    run "$PERF_JAVA" flame -e wall -d 2 -o out.folded "$PID"
    assert_near 1 $((4 * $(recorded_time))) "$(count '^ping-' out.folded)"
    share_at_least 65 ';Crowd\.play;(.*;)?\[waiting for a CPU\] ' '^ping-' out.folded
    [ "$(account 'waiting for a CPU')" -gt "$(account running)" ]
}

@test "each of 2,000 sleepers has the whole length, with few descriptors too, and threads that switch all the time are whole" {
    need_perf
    start_java Crowd 120 2000 1 20000
    prlimit --nofile=1024 "$PERF_JAVA" flame -e wall -d 3 -o out.folded "$PID"
    [ "$(grep -cE "^idle-worker-of-the-pool-[0-9]+;.*;Crowd\.idle;.* $(recorded_time)\$" out.folded)" = 2000 ]
    assert_near 1 $((2 * $(recorded_time))) "$(count '^p[io]ng-0;' out.folded)"
}

@test "what wall and lock cannot do is refused, with the way out" {
    need_root
    start_idle
    local words
    for words in "-e wall --stacks fp $PID:leave out --stacks" "-e lock -F 5000 $PID:at most 1000" "-e wall $PID -- -c 1:no options for perf"; do
        # shellcheck disable=SC2086 # the arguments are words
        run "$PERF_JAVA" record -d 0.1 ${words%:*}
        [[ $status = 2 && $output = *"${words#*:}"* ]]
    done
    fails_with "-e lock needs to walk stacks, and the memory*run as root" blind "$PERF_JAVA" record -e lock -d 0.1 "$PID"
    assert_untouched
    says "no thread was seen waiting for a lock, so try -e wall" "$PERF_JAVA" record -e lock -d 0.2 "$PID"
    says "milliseconds" "$PERF_JAVA" record -e wall -d 0.2 "$PID"
}
