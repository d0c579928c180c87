#!/usr/bin/env bats
# `make soak`: the agent can stay in a busy JVM. SOAK_CALLS and SOAK_CLASSES set the size, SOAK_SEED the mix.

load ../e2e/helpers
load soak

SOAK_CALLS=${SOAK_CALLS:-5000}
SOAK_CLASSES=${SOAK_CLASSES:-100000}
# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=$((600 + SOAK_CALLS / 5 + SOAK_CLASSES / 200))

# under_each_collector SOAK_FUNCTION: with half of the calls between them.
under_each_collector() {
    local all collector
    mapfile -t all < <(collectors)
    [ ${#all[@]} -ge 2 ] || fail "this JDK starts only with: ${all[*]}"
    for collector in "${all[@]}"; do
        "$1" $((SOAK_CALLS / 2 / ${#all[@]} + 1)) "$collector"
    done
}

@test "mixed calls do Javac no harm" {
    under_each_collector soak_javac
}

@test "mixed calls do Churn no harm" {
    under_each_collector soak_churn
}

# The table keeps a name until its address is used again, so it levels off once the code cache has gone round.
@test "the agent's memory stays flat while classes come and go" {
    local step=0 compiled=0 early=0 late=0 memory sizes=()
    # HotSpot raises its thresholds as the compiler's queue and the code cache fill, unless told not to.
    # With a smaller cache, JDK 8's sweeper falls behind, and compiling stops for seconds.
    start_java -Xbatch -XX:TieredStopAtLevel=1 -XX:Tier3LoadFeedback=1000 -XX:IncreaseFirstTierCompileThresholdAt=99 \
        -XX:+PrintCompilation -XX:+UseSerialGC -Xmx64m -XX:ReservedCodeCacheSize=6m Turnover 5000
    "$PERF_JAVA" map --inline --options msig,sourcepos "$PID"
    while ((compiled < SOAK_CLASSES)); do
        step=$((step + 1))
        ((step * 5000 <= 2 * SOAK_CLASSES)) || fail "the JVM compiled only $compiled classes"
        touch go-$step
        await test -e done-$step
        compiled=$(grep -o 'Passing[0-9_]*::applyAsLong' jvm.log | sort -u | wc -l)
        await maps_step $step
        memory=$(agent_status memory)
        sizes+=($((memory / 1024)))
        if ((compiled <= SOAK_CLASSES / 2)); then
            early=$((memory > early ? memory : early))
        else
            late=$((memory > late ? memory : late))
        fi
    done
    echo "# JDK $JDK: $compiled classes compiled; the agent's KiB after each 5,000: ${sizes[*]}" >&3
    ((early > 0 && late <= early * 5 / 4)) || fail "the agent grew from $early to $late bytes"
    [ "$(agent_status dropped_names)" = 0 ]
    assert_unharmed
}

maps_step() {
    "$PERF_JAVA" map "$PID" >/dev/null && grep -q " Passing$1_" "$MAP"
}

# The agent's own count cannot show what it forgets to give back to malloc or to the JVM. The process's memory does,
# once the JVM has stopped growing by itself.
STILL=(-XX:+UseSerialGC -Xms128m -Xmx128m -XX:+AlwaysPreTouch)

# assert_leaves_nothing COMMAND: after 40 calls to settle, ten more leave under 64 KiB, in the median of nine such rounds.
# A leak shows in each round, while malloc takes a large step in one now and then.
assert_leaves_nothing() {
    local round call now last steps=() median
    for round in $(seq 13); do
        for call in $(seq 10); do
            "$1" &>call.log || fail "call $call of round $round failed"
            await has_no_agent_thread
            anonymous_memory >>readings
        done
        now=$(tail -n 5 readings | sort -n | head -n 1)
        ((round <= 4)) || steps+=($(((now - last) / 1024)))
        last=$now
    done
    echo "# JDK $JDK: the JVM's growth in KiB, for each ten calls: ${steps[*]}" >&3
    median=$(printf '%s\n' "${steps[@]}" | sort -n | sed -n 5p)
    ((median < 64)) || fail "the JVM grows by $median KiB in ten calls"
    assert_unharmed
}

replay_twice() {
    "$PERF_JAVA" map --inline --options msig,sourcepos "$PID" && "$PERF_JAVA" stop "$PID" &&
        "$PERF_JAVA" record --agent -d 0.1 "$PID"
}

@test "replays leave nothing in the JVM's memory" {
    need_perf
    start_java "${STILL[@]}" Javac 5 600
    await grep -q ^rounds jvm.log
    assert_leaves_nothing replay_twice
}

sample_allocations() {
    "$PERF_JAVA" record -e alloc --interval 16k -d 0.1 "$PID"
}

@test "samples of allocations leave nothing in the JVM's memory" {
    need_jdk 11
    start_java "${STILL[@]}" Allocs 600
    assert_leaves_nothing sample_allocations
}
