# shellcheck shell=bash
# shellcheck disable=SC2153,SC2154 # these share their variables with tests/bench/run and the helpers
# What recording its safepoints costs a JVM that has many. Load always_on.bash first.

# safepoint_second FILE: appends the next second's safepoints, and the VM thread's nanoseconds for each.
safepoint_second() {
    local thread count spent
    thread=$(dirname "$(grep -l '^VM Thread$' "/proc/$PID"/task/*/comm)")
    count=$(grep -c 'Total' jvm.log) spent=$(cut -d' ' -f1 "$thread/schedstat")
    sleep 1
    count=$(($(grep -c 'Total' jvm.log) - count)) spent=$(($(cut -d' ' -f1 "$thread/schedstat") - spent))
    echo "$count $((spent / count))" >>"$1"
}

bench_safepoints() {
    [ "$JDK" -ge 11 ] || { echo "| The cost of a safepoint | needs JDK 11 or later | | | |" && return; }
    start_java -Xmx256m -XX:+UseSerialGC -Xlog:safepoint Safepoints 600
    for _ in 1 2 3; do safepoint_second unwatched; done
    rm -rf kept
    start_recorder "$PERF_JAVA" record --keep 1h -o kept "$PID"
    for _ in 1 2 3; do safepoint_second watched; done
    watch_recorder 3
    stop_recorder
    end_jvm
    row "The VM thread's CPU for a safepoint, with --keep / without" "$(median watched 2)" "$(median unwatched 2)" ns ""
    row "CPU of --keep / time, at $(median watched) safepoints a second" "$SPENT" "$ELAPSED" µs 0.01
}
