# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153,SC2154 # these share their variables with tests/bench/run and the helpers
# What it costs to leave the waits on. Load keep.bash first. Each group takes up to a minute and a half:
# make bench ONLY="incident fleet idle_waits"

# The recorder's first seconds go to reading symbols, which one that stays on does only once.
SETTLING_SECONDS=3

# watch_recorder SECONDS: sets SPENT, its CPU's microseconds in that time, and ELAPSED.
watch_recorder() {
    local before began
    sleep $SETTLING_SECONDS
    before=$(recorder_time) began=${EPOCHREALTIME/[.,]/}
    sleep "$1"
    SPENT=$(($(recorder_time) - before)) ELAPSED=$((${EPOCHREALTIME/[.,]/} - began))
}

# Both record from the JVM's start to its end. The script of Incident lasts 29 seconds.
bench_incident() {
    local jfr=(-XX:StartFlightRecording=filename=peer.jfr) whole
    [ "$JDK" -ge 11 ] || jfr=()
    rm -rf kept
    start_java -Xmx400m -XX:+UseG1GC "${jfr[@]}" Incident
    start_recorder "$PERF_JAVA" record --keep 1h -o kept "$PID"
    watch_recorder 25
    whole=$(recorder_time)
    assert_recorder_ends
    await has_ended "$PID"
    row "CPU of --keep on Incident / time, once it runs" "$SPENT" "$ELAPSED" µs 0.01
    row "The same with its start" "$whole" $((ELAPSED + SETTLING_SECONDS * 1000000)) µs ""
    [ "$JDK" -ge 11 ] || { echo "| Its bytes / JFR's | needs JDK 11 or later | | | |" && return; }
    row "The bytes of all its files / of JFR's default recording" "$(find kept -type f -exec cat {} + | wc -c)" "$(stat -c %s peer.jfr)" bytes 0.5
}

# One segment, of the default length, ends in the time that is measured.
bench_fleet() {
    local java=$JAVA seconds=${FLEET_SECONDS:-60} before began own=0 memory
    CROWD=()
    open_namespace
    join 20 Incident calm:6,lock:4,calm:3,io:4,calm:3,gc:4,cpu:3,calm:2 1000 20000
    rm -rf kept
    let_run
    start_recorder "${INSIDE[@]}" "$PERF_JAVA" record --all --keep 1h --segment "$seconds" -o kept
    sleep $((2 * SETTLING_SECONDS))
    before=$(recorder_time) began=${EPOCHREALTIME/[.,]/}
    while ((${EPOCHREALTIME/[.,]/} - began < seconds * 1000000)); do
        memory=$(recorder_memory)
        own=$((memory > own ? memory : own))
        sleep 1
    done
    row "CPU of --all --keep / time, 20 JVMs of Incident, segments of $seconds s" $(($(recorder_time) - before)) \
        $((${EPOCHREALTIME/[.,]/} - began)) µs 0.025
    row "Its most memory besides the rings" $((own * 1024)) 1000000 bytes 100
    row "The same with the rings of $(nproc --all) CPUs" $(((own + $(ring_memory)) * 1024)) 1000000 bytes ""
    stop_recorder
    [ "$(jq '.jvms | length' "$(segments | head -n 1).java/about.json")" = 20 ]
    disband
    JAVA=$java LAUNCHER=()
}

# In KiB.
ring_memory() {
    awk '/^[0-9a-f]+-/ { is_ring = /perf_event/ } /^Size:/ && is_ring { sum += $2 } END { print sum + 0 }' "/proc/$RECORDER/smaps"
}

bench_idle_waits() {
    start_java Crowd 600 2000 0
    local jvm=$PID whole
    spawn record.log "$PERF_JAVA" record -e wall "$jvm"
    RECORDER=$PID RECORDER_JOB=$PID PID=$jvm
    watch_recorder 20
    whole=$(recorder_time)
    stop_recorder
    row "CPU of -e wall on 2,000 idle threads / time, once it runs" "$SPENT" "$ELAPSED" µs 0.01
    row "The same with its start" "$whole" $((ELAPSED + SETTLING_SECONDS * 1000000)) µs ""
    end_jvm
}
