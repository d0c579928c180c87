#!/usr/bin/env bats
# -e wall and -e lock on virtual threads. VtShop always has 100 requests in flight.
# shellcheck disable=SC2016 # a dollar is part of a class's name

load helpers
load crowd
load virtual
load once/remedies

# Many short threads on a busy machine can leave a few places empty for a moment.
assert_all_requests_count_once() {
    assert_near 6 $((100 * $(recorded_time))) "$(count '^(req-\d+|\[virtual threads\]);(?!.*Poller\.subPollerLoop)' out.folded)"
    # A walk that breaks before the carrier's frames cannot tell that a virtual thread was mounted.
    refute grep -P '^ForkJoinPool[^;]*;(?!\[broken stack\]).*VtShop\.' out.folded
    [ "$(count '^req-.*ForkJoinPool\.runWorker' out.folded)" = 0 ]
}

# assert_pool [COMMAND...]
assert_pool() {
    "${@:-$PERF_JAVA}" flame -e wall -d 1.5 -o out.folded "$PID"
    assert_all_requests_count_once
    share_at_least 92 'VtShop\.borrowConnection' '^req-' out.folded
    assert_near 35 $((4 * $(recorded_time))) "$(count '^req-.*VtShop\.query' out.folded)"
    "$PERF_JAVA" summary -i perf.data --thread '^req-' | grep -qE '^ +[2-5]\.[0-9]% .* waiting on network$'
}

# assert_deadlock METHOD CLASS: of the two transfers, in perf.data, whose locks are in out.folded.
assert_deadlock() {
    assert_near 10 "$(recorded_time)" "$(count "^transfer-ab;.*VtShop\\.$1;.*$2 " out.folded)"
    assert_holder transfer-ab "transfer-ba \\(waiting for a lock\\) in VtShop\\.$1\$"
    assert_holder transfer-ba "transfer-ab \\(waiting for a lock\\) in VtShop\\.$1\$"
}

assert_parked_deadlock() {
    "$PERF_JAVA" flame -e lock -d 1 -o out.folded "$PID"
    assert_deadlock transfer ReentrantLock
    assert_near 3 $((100 * $(recorded_time))) "$(count '^req-\d+;.*VtShop\.balance;.*ReentrantLock ' out.folded)"
    assert_holder '^req-' 'transfer-ab \(waiting for a lock\) in VtShop\.transfer$'
}

# bats test_tags=long,jdk:21
@test "wall gives virtual threads their own names and all of their time, and perf reads it" {
    need_perf
    start_java21 -Xmx128m -XX:+UseG1GC VtShop pool 120
    assert_pool
    perf script -F comm,tid -G -i perf.data >script.out 2>script.log
    grep -qE '^ *req-[0-9]+ +1[0-9]{9}' script.out
    refute grep -E '^ *:1[0-9]{9}' script.out
    refute grep -i 'warning\|out of order' script.log
    assert_untouched
}

@test "a pinned thread shows the frame that pins, and the others wait for a carrier" {
    need_perf
    start_java21 -Xmx128m -Djdk.virtualThreadScheduler.parallelism=2 VtShop pin 120
    "$PERF_JAVA" flame -e wall -d 1 -o out.folded "$PID"
    assert_all_requests_count_once
    if [ "$JDK" -ge 24 ]; then
        [ "$(count '^req-.*\[pinned by VtShop\.legacyQuery\]' out.folded)" = 0 ]
        share_at_least 80 'VtShop\.legacyQuery;.*VtShop\.query' '^req-' out.folded
    else
        assert_near 30 $((2 * $(recorded_time))) "$(count '^req-.*VtShop\.legacyQuery;.*\[pinned by VtShop\.legacyQuery\];' out.folded)"
        share_at_least 95 '\[waiting for a carrier\] ' '^req-' out.folded
        "$PERF_JAVA" summary -i perf.data | grep -q ' pinned$'
    fi
}

# bats test_tags=long,jdk:21
@test "lock shows a deadlock of virtual threads, who queues behind it, and for how long" {
    start_java21 -Xmx128m -XX:+UseG1GC VtShop deadlock 120
    assert_parked_deadlock
    "$PERF_JAVA" flame -i perf.data --longer-than 0.5s -o long.folded
    assert_near 3 "$(count '^req-' out.folded)" "$(count '^req-' long.folded)"
}

@test "a deadlock on monitors shows in wall and in its locks, pinned or not" {
    need_perf
    start_java21 -Xmx128m -Djdk.virtualThreadScheduler.parallelism=2 VtShop mdeadlock 120
    "$PERF_JAVA" flame -e wall -d 1 -o out.folded "$PID"
    assert_all_requests_count_once
    [ "$JDK" -ge 24 ] || share_at_least 99 '\[waiting for a carrier\] ' '^req-' out.folded
    "$PERF_JAVA" flame -e lock -i perf.data -o out.folded
    assert_deadlock transferSync 'VtShop\$Account'
    if [ "$JDK" -ge 24 ]; then
        assert_near 3 $((100 * $(recorded_time))) "$(count '^req-\d+;.*VtShop\.balanceSync;VtShop\$Account ' out.folded)"
        assert_holder '^req-' 'transfer-ab '
    else
        share_at_least 100 '\[pinned by VtShop\.transferSync\]' '^transfer-' out.folded
    fi
}

# bats test_tags=long,jdk:25
@test "an ordinary user gets the same of virtual threads under ZGC" {
    need_jdk 21
    need_sampling_for_users
    become_user
    start_java21 -Xmx128m -XX:+UseZGC VtShop pool 120
    assert_pool "${AS_USER[@]}" ./perf-java
    kill "$PID"
    start_java21 -Xmx128m -XX:+UseZGC VtShop deadlock 120
    assert_parked_deadlock
}

# bats test_tags=long,jdk:21
@test "a sample of many virtual threads has the weight of all, in each segment too, and untracked ones have no stack" {
    need_perf
    start_java21 -Xmx256m -Djdk.trackAllThreads=false VtCrowd 6000 120 mixed
    run "$PERF_JAVA" flame -e wall -d 1.5 -o out.folded "$PID"
    [[ $status = 0 && $output = *"up to 2000 virtual threads"*"-Djdk.trackAllThreads=false"* ]]
    assert_near 1 $((2000 * $(recorded_time))) "$(count '^\[virtual threads\];\[no stack\] ' out.folded)"
    assert_near 25 $((4000 * $(recorded_time))) "$(count '^crowd-\d+;.*VtCrowd\.descend' out.folded)"

    "$PERF_JAVA" record --keep 1h --segment 1 -e wall -d 2.5 -o kept "$PID" 2>record.log
    has_segments 2
    local segment
    for segment in $(segments | head -n 2); do
        "$PERF_JAVA" flame -e wall -i "$segment" -o out.folded
        assert_near 2 $((2000 * $(recorded_time "$segment"))) "$(count '^\[virtual threads\];\[no stack\] ' out.folded)"
        share_at_least 100 '^crowd-\d+;.*;VtCrowd\.live;VtCrowd\.descend;' '^crowd-|VtCrowd\.descend' out.folded
    done
}
