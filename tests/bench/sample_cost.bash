# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153,SC2154 # these share their variables with tests/bench/run and the helpers
# Our own CPU for a sample, beside what the kernel takes from the sampled thread to make it. Load keep.bash first.

SAMPLE_COST_RATE=4999

# rounds_meanwhile SECONDS: prints the median of Steady's rounds a second, which it reports twice a second.
rounds_meanwhile() {
    sleep "$1"
    tail -n $((2 * $1 - 1)) jvm.log >rounds
    median rounds
}

# The worker has a CPU to itself, so each second has SAMPLE_COST_RATE samples, and the rounds that it lacks are their
# cost. Ours is the CPU time of the whole command, with its start and finish, as in the group "cost".
bench_sample_cost() {
    local seconds=${SAMPLE_COST_SECONDS:-20} before sampled after command
    LAUNCHER=(nice -n -20 taskset -c "$(allowed_cpu 0)")
    start_java "${STEADY[@]}" Steady 600 1
    LAUNCHER=()
    after=$(rounds_meanwhile 3)
    for _ in {1..5}; do
        before=$after
        cost_into ours taskset -c "$(allowed_cpu 1)" "$PERF_JAVA" record -d "$seconds" -F $SAMPLE_COST_RATE "$PID" &
        command=$!
        sampled=$(rounds_meanwhile "$seconds")
        wait $command
        after=$(rounds_meanwhile 3)
        awk "BEGIN { printf \"%.0f\n\", (1 - 2 * $sampled / ($before + $after)) * 1e9 / $SAMPLE_COST_RATE }" >>theirs
    done
    end_jvm
    row "Our CPU for a sample of Steady / what taking it costs the sampled thread" "$(median ours)" "$(median theirs)" ns 0.6
}
