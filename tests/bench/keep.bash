# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153,SC2154 # these share their variables with tests/bench/run and the helpers
# The benchmarks of record --all --keep.

# In microseconds, of all its threads.
recorder_time() {
    awk '{ sum += $1 } END { printf "%.0f\n", sum / 1000 }' "/proc/$RECORDER"/task/*/schedstat
}

# join COUNT JAVA_ARGUMENT...: that many more JVMs. They are stopped, so that the next ones start quickly.
join() {
    local i
    for ((i = 0; i < $1; i++)); do
        take_next_jdk
        start_java -Xmx256m -XX:+UseSerialGC "${@:2}"
        kill -STOP "$PID"
        CROWD+=("$PID")
    done
}

# Stopping a child of nsenter stops that too.
let_run() {
    kill -CONT "${STARTED[@]}" 2>/dev/null || true
}

disband() {
    disown -a
    kill -KILL "${CROWD[@]}"
    CROWD=()
}

# stay_on FILE SEGMENTS EVENTS: writes the CPU's microseconds for a second, and the most KiB, over whole segments.
stay_on() {
    local before most=0 memory end
    rm -rf kept
    let_run
    start_recorder "${INSIDE[@]}" "$PERF_JAVA" record --all --keep 1h -e "$3" -o kept
    sleep 10
    before=$(recorder_time) end=$((SECONDS + $2 * 60))
    while ((SECONDS < end)); do
        memory=$(recorder_memory)
        most=$((memory > most ? memory : most))
        sleep 1
    done
    echo "$((($(recorder_time) - before) / ($2 * 60))) $most" >"$1"
    stop_recorder
}

# report_crowd WORK FILE CPU_GOAL MEMORY_GOAL
report_crowd() {
    row "CPU of --all --keep / time, $1" "$(median "$2")" 1000000 µs "$3"
    row "Its most memory besides the rings" $(($(median "$2" 2) * 1024)) 1000000 bytes "$4"
}

# Sixty times the rate for a sixtieth of the time gives segments with a minute's samples each.
bench_hour() {
    rm -rf kept
    "${INSIDE[@]}" "$PERF_JAVA" record --all --keep 1h -e cpu --segment 1 -F $((49 * 60)) -d 60 -o kept 2>hour.log
    kill -STOP "${CROWD[@]}"
    for _ in {1..3}; do
        time_into last-10 "$PERF_JAVA" flame -i kept --from=-10
        time_into last-6 "$PERF_JAVA" flame -i kept --from=-6
        time_into last-60 "$PERF_JAVA" flame -i kept
    done
    row "The page of the last 10 of 60 segments, $(($(samples_in hour.log | tail -n 1) / 60)) samples each" "$(median last-10)" 1000 ms 2
    compare "The page of 60 / 6 segments" last-60 last-6 12
}

# From a JVM's launch to its first sample, in milliseconds.
bench_arrival() {
    local launched
    rm -rf kept
    start_recorder "${INSIDE[@]}" "$PERF_JAVA" record --all --keep 1h -e cpu -F 499 -o kept
    for _ in {1..5}; do
        launched=$(now_on_the_clock_of_samples)
        take_next_jdk
        start_java "${STEADY[@]}" Steady 2 1
        echo "$(inner_pid "$PID") $launched" >>launches
        await has_ended "$PID"
    done
    stop_recorder
    perf script -i "$(segments)" -G -F pid,time |
        awk 'NR == FNR { launched[$1] = $2; next } !seen[$1]++ { print ($2 - launched[$1]) * 1000 }' launches - | sort -gr >arrivals
    [ "$(wc -l <arrivals)" = 5 ]
    row "From a JVM's launch to its first sample, the longest of 5" "$(head -n 1 arrivals)" 1000 ms 1
}

bench_keep() {
    local java=$JAVA
    CROWD=()
    open_namespace
    bench_arrival

    join 2 "${STEADY[@]}" Steady 3600 1
    stay_on steady-2 1 cpu
    join 18 "${STEADY[@]}" Steady 3600 1
    stay_on steady-20 2 cpu
    report_crowd "20 JVMs of Steady, without waits" steady-20 0.005 64
    row "CPU, 20 / 2 JVMs" "$(median steady-20)" "$(median steady-2)" µs 12
    row "Memory, 20 / 2 JVMs" "$(median steady-20 2)" "$(median steady-2 2)" KiB 12
    disband

    join 20 Javac 3600
    stay_on javac-20 2 cpu,wall
    report_crowd "20 JVMs of Javac, warming up, with waits" javac-20 0.025 100
    bench_hour
    disband

    JAVA=$java LAUNCHER+=(taskset -c "$(allowed_cpu 0)")
    start_java Javac 3600
    rm -rf kept
    "${INSIDE[@]}" "$PERF_JAVA" record --all --keep 1h -e cpu -d 121 -o kept 2>/dev/null
    kill "$PID"
    local minute=0 segment
    for segment in $(segments | head -n 2); do
        row "On disk, minute $((++minute)) of Javac on one core" "$(du -scB1 "$segment"{,.java} | tail -n 1 | cut -f1)" 1000000 bytes 3
    done
    LAUNCHER=()
}
