# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # it shares its variables with tests/bench/run and the helpers
# `memory` on a large heap, beside reading smaps: make bench ONLY=memory

# longest_remap NAME COMMAND...: appends the command's time to NAME-time, and the JVM's longest mmap and munmap meanwhile to NAME.
longest_remap() {
    local lines
    lines=$(wc -l <jvm.log)
    time_into "$1-time" "${@:2}"
    sleep 0.1
    tail -n +$((lines + 1)) jvm.log | awk '$1 > most { most = $1 } END { print most / 1000 }' >>"$1"
}

# The newest kernels lock only one mapping for smaps. For smaps_rollup they still take the lock that older ones take for both.
bench_memory() {
    local LAUNCHER=(nice -n -20) # so that waits for a CPU do not count as waits for the lock
    start_java -Xms4g -Xmx4g -XX:+AlwaysPreTouch -XX:+UseG1GC Remaps 600
    for _ in {1..9}; do
        longest_remap remap-alone sleep 0.3
        longest_remap remap-smaps cat "/proc/$PID/smaps"
        longest_remap remap-rollup cat "/proc/$PID/smaps_rollup"
        longest_remap remap-memory "$PERF_JAVA" memory "$PID"
    done
    "$PERF_JAVA" memory --json "$PID" | jq -e '.parts.heap == 4096 * 1048576' >/dev/null
    compare "Longest mmap and munmap of a JVM with 4 GiB of heap, during memory / reading smaps" remap-memory remap-smaps ""
    compare "The same / reading smaps_rollup" remap-memory remap-rollup 0.1
    compare "The same / left alone" remap-memory remap-alone ""
    compare "The time of memory / reading smaps" remap-memory-time remap-smaps-time ""
    end_jvm
}
