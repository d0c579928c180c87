#!/usr/bin/env bats
# Each recording has readings of the gauges, which agree with what the JVM says of itself.

load helpers

# has_readings COUNT: of each JVM, in the segment that is being written.
has_readings() {
    "$BUILD/tests/list_readings" kept/*.data 2>/dev/null >readings.json &&
        jq -es "group_by(.pid) | length == ${#PIDS[@]} and all(length >= $1)" readings.json >/dev/null
}

# told PID NAME: the JVM's own last word on it.
told() {
    awk -v name="$2" '$1 == name { value = $2 } END { print value }' "${LOGS[$1]}"
}

# holds PID CONDITION: in jq, on the array of that JVM's readings.
holds() {
    jq -es "def near(\$wanted; \$slack): (. - \$wanted | fabs) <= \$slack;
        def pool(\$name): [.[].pools[] | select(.pool == \$name)];
        map(select(.pid == $1)) | $2" readings.json >/dev/null ||
        fail "${LOGS[$1]}: not $2 in $(grep "\"pid\":$1," readings.json)"
}

# bats test_tags=long,jdk:8,jdk:25
@test "gauges agree with the JVM on every collector, and with its counters hidden or off" {
    need_perf
    local setups=(UseSerialGC UseParallelGC "UseG1GC -XX:+PerfDisableSharedMem" "UseG1GC -XX:-UsePerfData") setup pid
    [ "$JDK" -gt 11 ] || setups+=(UseConcMarkSweepGC)
    [ "$JDK" -lt 11 ] || setups+=(UseZGC UseEpsilonGC)
    [ "$JDK" -lt 17 ] || setups+=(UseShenandoahGC)
    [ "$JDK" != 21 ] || setups+=("UseZGC -XX:+ZGenerational")
    PIDS=() LOGS=()
    for setup in "${setups[@]}"; do
        # shellcheck disable=SC2086 # it can be two options
        spawn "$setup.log" "$JAVA" -Xmx256m -XX:+UnlockExperimentalVMOptions -XX:+$setup Gauges
        PIDS+=("$PID") LOGS[PID]=$setup.log
    done
    for pid in "${PIDS[@]}"; do await grep -q ^ready "${LOGS[pid]}"; done
    spawn recorder.log "$PERF_JAVA" record --keep 1h -e cpu -o kept "${PIDS[@]}"
    await has_readings 1
    touch go
    for pid in "${PIDS[@]}"; do await grep -q ^heap "${LOGS[pid]}"; done
    await has_readings 1
    await has_readings "$(jq -s 'group_by(.pid) | map(length) | max + 1' readings.json)"
    sleep 0.2
    assert_obeys_sigterm
    has_readings 2

    for pid in "${PIDS[@]}"; do
        holds "$pid" "pool(\"burst\") | map(.bytes) | add | near($(told "$pid" burst); 1e6)"
        holds "$pid" "pool(\"steady-*\") | map(.bytes) | add | near($(told "$pid" steady); 1e6)"
        holds "$pid" 'pool("steady-*") | any(.thread == "steady-2")'
        holds "$pid" ".[0].allocated == null and (map(.allocated) | add | near($(told "$pid" all); 5e6))"
        holds "$pid" "last | (.heap | near($(told "$pid" heap); 12e6)) and .heap_max == 256 * 1048576"
        holds "$pid" "last | .rss | near($(awk '/^VmRSS/ { print 1024 * $2 }' "/proc/$pid/status"); . / 5)"
        holds "$pid" "last | .threads | near($(awk '/^Threads/ { print $2 }' "/proc/$pid/status"); 3)"
        if [[ ${LOGS[pid]} = *-UsePerfData* ]]; then
            holds "$pid" 'all(.compile_time == null)'
        else
            holds "$pid" 'map(.compile_time) | add | . > 1e5 and . < 6e10'
        fi
    done
}
