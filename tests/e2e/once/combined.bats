#!/usr/bin/env bats
# Several of our events in one recording.
# shellcheck disable=SC2016 # Java's names hold dollars

load ../helpers
load ../alloc
load remedies

# view EVENT [RECORDING]: into EVENT.folded.
view() {
    "$PERF_JAVA" flame -i "${2:-perf.data}" -e "$1" -o "$1.folded" >/dev/null
}

# samples_by_stock_perf EVENT
samples_by_stock_perf() {
    perf script -i perf.data -F event 2>perf.log | grep -c "^ *$1"
}

@test "each event of a combined recording gives the answers of Waits, and stock perf reads them all" {
    need_perf
    need_jdk 11
    start_java Waits 120 timed
    run "$PERF_JAVA" record -e cpu,wall -e alloc --interval 4k -d 3 "$PID"
    [[ $status = 0 && $output = *"of cpu-clock"*"of wall"* && $output != *"going on without"* ]]
    local event sleeper
    for event in cpu wall lock; do view $event; done
    for sleeper in ledger backend idle; do
        assert_near 1 "$(recorded_time)" "$(count "^order-service-worker-$sleeper;.*;Waits\.$sleeper;" wall.folded)"
    done
    assert_near 10 "$(recorded_time)" "$(count '^order-service-worker-mixed;' wall.folded)"
    assert_near 1 "$(recorded_time)" "$(count '^order-service-worker-ledger;.*;Waits\.ledger;.*ReentrantLock ' lock.folded)"
    [ "$(count '^order-service-worker-(backend|idle|mixed);' lock.folded)" = 0 ]
    share_at_least 90 ';Waits\.compute' '^order-service-worker-mixed;' cpu.folded
    [ "$(count ';Waits\.(ledger|backend|idle);' cpu.folded)" = 0 ]
    [[ $(samples_by_stock_perf cpu-clock) = "$(count . cpu.folded)" && $(samples_by_stock_perf wall) -gt 100 && ! -s perf.log ]]
    perf report -i perf.data --stdio --no-children -g none >report.txt
    grep -q 'Waits\$Stock' report.txt
}

assert_answers_of_allocs() {
    local event all
    for event in alloc cpu wall; do view $event; done
    all=$(count '^main;Allocs.main;Allocs.round;' alloc.folded)
    within 75 "$(count '^main;Allocs.main;Allocs.round;Allocs.small;long\[\] ' alloc.folded)" "$all" 3
    within 25 "$(count '^main;Allocs.main;Allocs.round;Allocs.large;byte\[\] ' alloc.folded)" "$all" 3
    share_at_least 80 ';Allocs\.round' '^main;.*;Allocs\.main' cpu.folded
    [ "$(count '^main;.*;Allocs\.round' wall.folded)" -gt 100 ]
}

@test "each event of a combined recording gives the answers of Allocs" {
    need_perf
    need_jdk 11
    start_java "${ALLOCS[@]}" 0 go
    start_recording "$PERF_JAVA" record -e alloc,cpu,wall "$PID"
    touch go
    end_recording
    [ "$status" = 0 ]
    assert_answers_of_allocs
    within 100 "$(count . alloc.folded)" "$(sed -n 's/^allocated //p' jvm.log)" 5
    [[ $(samples_by_stock_perf alloc) -gt 100 && ! -s perf.log ]]
}

@test "so does that of a launched JVM, whose agent sends both its code and its allocations" {
    need_perf
    need_jdk 11
    touch go
    "$PERF_JAVA" record -e wall,alloc,cpu -- "$JAVA" "${ALLOCS[@]}" 0 go
    LITTER+=("/tmp/perf-$(basename perf.data.java/*.history .history).map")
    [ "$(jq '.jvms | length' perf.data.java/about.json)" = 1 ]
    assert_answers_of_allocs
}

@test "an event that cannot start says why, and the others go on; with none left, it is an error" {
    start_java -XX:+DisableAttachMechanism Waits 120
    says "going on without -e cpu,wall: a seccomp filter forbids" "$BUILD/tests/no_sampling" "$PERF_JAVA" record -e cpu,wall,lock,alloc -d 0.5 "$PID"
    [[ $output = *"going on without -e alloc: "* ]]
    "$PERF_JAVA" flame -o out.folded
    assert_near 0 "$(recorded_time)" "$(count '^order-service-worker-ledger;.*ReentrantLock ' out.folded)"
    "$PERF_JAVA" summary | grep -q 'Caveat.*going on without -e alloc'
    run "$BUILD/tests/no_sampling" "$PERF_JAVA" record -e alloc,wall -d 0.5 -o none.data "$PID"
    [[ $status = 1 && ${lines[-1]} = *"seccomp filter forbids"* && $output != *"going on"* && ! -e none.data ]]
}

@test "a launched command keeps its limits, whatever the event" {
    need_perf
    local event
    ulimit -Sn 512
    for event in cpu wall lock alloc; do
        "$PERF_JAVA" record -e $event -- sh -c 'ulimit -Sn >limit' || true
        [ "$(cat limit)" = 512 ]
        rm limit
    done
}

@test "an event that ends early says why, and the others go on" {
    need_jdk 11
    start_java Waits 120
    start_recording "$PERF_JAVA" record -e alloc,lock "$PID"
    "$PERF_JAVA" stop "$PID"
    sleep 1
    kill "$RECORDER"
    end_recording
    [[ $status = 0 && $output = *"-e alloc ended early"*"perf-java stop"* && $(recorded_time) -ge 1000 ]]
    view lock
    assert_near 1 "$(recorded_time)" "$(count '^order-service-worker-ledger;' lock.folded)"
}

@test "segments hold several events" {
    need_perf
    start_java Waits 120 timed
    "$PERF_JAVA" record -e cpu,wall --keep 1m --segment 1s -d 2.5 -o kept "$PID"
    view cpu kept
    view lock kept
    [[ $(count ';Waits\.compute' cpu.folded) -gt 0 && $(count ';Waits\.ledger;' cpu.folded) = 0 ]]
    assert_near 2 "$(recorded_time kept/*.data)" "$(count '^order-service-worker-ledger;' lock.folded)"
}

@test "our own events do not mix with perf's" {
    start_idle
    run "$PERF_JAVA" record -e cpu,page-faults "$PID"
    [[ $status = 2 && $output = *"'page-faults' is none"*"write cpu-clock for cpu"* ]]
}
