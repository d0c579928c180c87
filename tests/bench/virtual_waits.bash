# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153,SC2154 # these share their variables with tests/bench/run and the helpers
# What it costs to count virtual threads. Load always_on.bash first.
# shellcheck source=tests/e2e/virtual.bash
. "$SOURCE/tests/e2e/virtual.bash"

# watch_wall COUNT: as watch_recorder, for -e wall on so many virtual threads.
watch_wall() {
    start_java21 -Xms3g -Xmx3g -XX:+UseParallelGC VtCrowd "$1" 600
    local jvm=$PID
    spawn record.log "$PERF_JAVA" record -e wall "$jvm"
    RECORDER=$PID RECORDER_JOB=$PID PID=$jvm
    watch_recorder "${VIRTUAL_SECONDS:-20}"
    stop_recorder
    end_jvm
}

bench_virtual_waits() {
    [ "$JDK" -ge 21 ] || { echo "| -e wall on virtual threads | needs JDK 21 or later | | | |" && return; }
    local few few_bytes
    watch_wall 1000
    few=$SPENT few_bytes=$(stat -c %s perf.data)
    watch_wall 1000000
    row "CPU of -e wall, a million virtual threads / a thousand" "$SPENT" "$few" µs 2
    row "The same for a million / time" "$SPENT" "$ELAPSED" µs ""
    row "Its perf.data, a million / a thousand" "$(stat -c %s perf.data)" "$few_bytes" bytes ""

    rm -rf kept
    start_java21 -Xmx256m VtShop pool 600
    start_recorder "$PERF_JAVA" record --keep 1h -o kept "$PID"
    watch_recorder "${VIRTUAL_SECONDS:-20}"
    stop_recorder
    row "CPU of --keep on VtShop / time, once it runs" "$SPENT" "$ELAPSED" µs 0.01
    row "The bytes of its samples / seconds" "$(cat kept/*.data | wc -c)" $((ELAPSED / 1000000 + SETTLING_SECONDS)) bytes ""
    end_jvm
}
