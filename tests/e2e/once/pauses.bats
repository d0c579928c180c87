#!/usr/bin/env bats
# Safepoints where something is missing or goes wrong.

load ../helpers
load ../pauses
load ../crowd

# has_logged COUNT: that many safepoints.
has_logged() {
    [ "$(logged_pauses | wc -l)" -ge "$1" ]
}

await_safepoints() {
    await has_logged $(($(logged_pauses | wc -l) + $1))
}

# assert_accounts_for FIRST LAST: the pauses stand for at least the log's safepoints in that range, and for no more than all
# of them, in number and in time.
assert_accounts_for() {
    logged_pauses >logged
    awk -F '\t' -v first="$1" -v last="$2" '
        NR == FNR { all += $2; count++; if (NR > first && NR <= last) some += $2; next }
        { time += $2; found += $6 }
        END {
            print found " safepoints of " last - first " to " count ", " time " ns of " some " to " all
            exit !(found >= last - first && found <= count + 1 && time >= 0.95 * some && time <= 1.05 * all)
        }' logged pauses
}

@test "an ordinary user gets the exact pauses of a launched JVM, in a recording without a clock" {
    need_root
    need_sampling_for_users
    need_breakpoints
    cp "$PERF_JAVA" perf-java
    setpriv --reuid 65534 --regid 65534 --clear-groups ./perf-java record -e alloc -- \
        "$JAVA" -Xmx64m -Xmn8m "${LOG_SAFEPOINTS[@]}" Safepoints 5000 150 >jvm.log
    list_pauses
    assert_agrees_with_log
}

# burst COUNT: has SafepointBursts take that many safepoints.
burst() {
    echo "$1" >burst.new
    mv burst.new burst
    await test ! -e burst
}

lacks_breakpoints() {
    ! has_breakpoints "$RECORDER"
}

@test "the counters stand in during a storm and for a stopped recorder, and each safepoint counts once" {
    need_perf
    need_breakpoints
    start_java -Xmx256m -Xmn128m -XX:+UnlockDiagnosticVMOptions -XX:GuaranteedSafepointInterval=0 "${LOG_SAFEPOINTS[@]}" \
        SafepointBursts "$PWD/burst"
    local jvm=$PID first
    spawn killed.log "$PERF_JAVA" record -o killed.data "$jvm"
    await has_breakpoints "$PID"
    kill -KILL "$PID"
    wait "$PID" || true

    spawn record.log "$PERF_JAVA" record -F 19 "$jvm"
    RECORDER=$PID PID=$jvm
    await has_breakpoints "$RECORDER"
    first=$(logged_pauses | wc -l)
    # In portions that the ring has room for, so that it is the cost that ends the breakpoints.
    until lacks_breakpoints; do
        burst 100
        [ "$(wc -l <jvm.log)" -lt 10000 ] || fail "the breakpoints outlast the storm"
    done
    burst 1000
    await has_breakpoints "$RECORDER"
    kill -STOP "$RECORDER"
    burst 3000
    kill -CONT "$RECORDER"
    await lacks_breakpoints
    await has_breakpoints "$RECORDER"
    burst 10
    kill -INT "$RECORDER"
    wait "$RECORDER"

    list_pauses
    cut -f 5 pauses | uniq -c
    [ "$(tail -n 10 pauses | grep -cP '\tFindDeadlocks\t\texact\t')" = 10 ]
    grep -q 'some pauses .* are coarser: it had so many' perf.data.java/about.json
    grep -q 'some pauses .* are coarser: the recorder fell behind' perf.data.java/about.json
    assert_accounts_for "$first" "$(logged_pauses | wc -l)"
    [ "$(awk -F '\t' '{ sum += $6 } END { print sum }' pauses)" = $(($(logged_pauses | wc -l) - first)) ]
    assert_unharmed
}

@test "without symbols, each segment has coarse pauses and says so, and ZGC's cycles are none" {
    need_jdk 15
    need_perf
    copy_jdk
    strip "$LIBJVM"
    start_java -Xmx256m -XX:+UseZGC "${LOG_SAFEPOINTS[@]}" Safepoints 2000
    local first last segment
    start_recorder "$PERF_JAVA" record --keep 1h --segment 1 -o kept "$PID"
    await_safepoints 20
    first=$(logged_pauses | wc -l)
    await has_segments 3
    last=$(logged_pauses | wc -l)
    stop_recorder
    for segment in $(segments | head -n 2); do
        grep -q 'are coarser: its libjvm.so has no symbol table' "$segment.java/about.json"
    done
    for segment in $(segments); do "$BUILD/tests/list_pauses" "$segment"; done >pauses
    refute grep -vP '^\d+\t\d+\t\t\tcoarse\t' pauses
    assert_accounts_for "$first" "$last"
}
