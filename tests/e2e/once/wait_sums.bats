#!/usr/bin/env bats
# -e wall gives all of each thread's time: for short waits, short threads, pauses and quotas, and when it is left on.

load ../helpers
load remedies
load cgroups

# record_requests EVENT ARGUMENT...: all the requests of Req, as the user that AS_USER stands for.
record_requests() {
    rm -f go
    start_java -Dsecs=2 Req "${@:2}"
    local jvm=$PID
    spawn record.log "${AS_USER[@]}" "${COMMAND:-$PERF_JAVA}" record -e "$1" "$jvm"
    await sh -c 'test -s perf.data.*.new'
    touch go
    await grep -q TRUTH jvm.log
    kill "$PID"
    wait "$PID"
    "$PERF_JAVA" flame -o out.folded
}

# truth NAME: in milliseconds.
truth() {
    grep -oP "TRUTH.* $1=\\K\\d+" jvm.log
}

@test "each thread has the whole length, however short its waits are, for an ordinary user too" {
    need_paranoia
    become_user
    start_java ShortWaits 120
    "${AS_USER[@]}" ./perf-java flame -e wall -d 2 -o out.folded "$PID"
    local microseconds
    for microseconds in 50 100 1000 10000 100000; do
        assert_near 1 "$(recorded_time)" "$(count "^park-$microseconds;" out.folded)"
        share_at_least 80 ';ShortWaits\.park;' "^park-$microseconds;" out.folded
    done
}

# On a full machine, an ordinary user's looks come too late for many of them, whose time then has no stack.
# bats test_tags=alone
@test "threads that live for 5 ms have their waits as a pool, for an ordinary user too" {
    need_paranoia
    become_user
    COMMAND=./perf-java record_requests wall wall 5 8
    assert_near 15 "$(truth short)" "$(count '^req;.*;Req\.backend;' out.folded)"
    assert_near 15 "$(truth long)" "$(count '^bg;.*;Req\.pooled;' out.folded)"
}

@test "threads that live for one turn at a lock have their waits for it" {
    record_requests lock lock 1 8
    assert_near 15 "$(truth short)" "$(count '^req;.*;Req\.locked;' out.folded)"
}

@test "threads keep their names and their time through pauses that are 10 ms apart" {
    need_perf
    start_java -XX:+UseSerialGC Paused 120
    "$PERF_JAVA" flame -e wall -d 2 -o out.folded "$PID"
    assert_near 1 $((4 * $(recorded_time))) "$(count '^blocked-during-the-pauses-\d;.*;Paused\.enter;' out.folded)"
    assert_near 3 "$(recorded_time)" "$(count '^napping-during-the-pauses;' out.folded)"
    share_at_least 30 '\[safepoint\] ' '^napping-' out.folded
}

@test "a cgroup's quota is told from a busy machine" {
    need_perf
    need_root
    start_java Quota 120
    "$PERF_JAVA" flame -e wall -d 0.5 -o out.folded "$PID"
    [ "$(count '\[throttled\]' out.folded)" = 0 ]
    make_cgroup cpu
    limit_cpu 100000
    echo "$PID" >"$CGROUP/cgroup.procs"
    run "$PERF_JAVA" flame -e wall -d 3 -o out.folded "$PID"
    assert_near 1 $((8 * $(recorded_time))) "$(count '^worker-' out.folded)"
    share_at_least 50 '\[throttled\] ' '^worker-' out.folded
    [ "$(account 'throttled by quota')" -gt "$(account 'waiting for a CPU')" ]
}

@test "what is left on by default shows four seconds at a lock in a pool of eight, and who held it" {
    need_perf
    start_java -Xmx100m Incident calm:2,lock:4,calm:2 1 1000
    "$PERF_JAVA" record --keep 1h -o kept "$PID"
    "$PERF_JAVA" flame -i kept -e wall --thread http-exec --from 2.5 --to 5 -o out.folded
    assert_near 10 20000 "$(count '^http-exec-' out.folded)"
    share_at_least 70 ';Incident\.readConfig;' '^http-exec-' out.folded
    "$PERF_JAVA" flame -i kept -e wall --thread http-exec --to 1 -o out.folded
    share_at_least 95 '^(?!.*;Incident\.readConfig;)' '^http-exec-' out.folded
    "$PERF_JAVA" summary -i kept -e lock | grep -E 'config-reload .* in Incident\.'
}
