# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the tests and helpers.bash share these variables
# A pid namespace of the test's own, in which --all sees only what the test starts. Load helpers.bash first.

# Sets INSIDE, which goes before a command, and has the next JVMs start there.
open_namespace() {
    need_root
    mkdir -p /tmp/hsperfdata_root
    spawn namespace.log unshare -pf --kill-child --mount-proc \
        sh -ec 'mount -t tmpfs -o mode=755 tmpfs /tmp/hsperfdata_root; touch namespace.open; exec sleep 86400'
    await test -e namespace.open
    INSIDE=(nsenter -p -m "--wd=$WORK" -t "$(pgrep -P "$PID")")
    LAUNCHER=("${INSIDE[@]}")
}

# inner_pid PID: as that namespace has it.
inner_pid() {
    awk '/^NSpid:/ { print $3 }' "/proc/$1/status"
}

# start_recorder COMMAND...: until it says that it records. Sets RECORDER to perf-java's pid, and RECORDER_JOB.
start_recorder() {
    local jvm=${PID:-}
    rm -f record.log
    spawn record.log "$@"
    RECORDER=$PID RECORDER_JOB=$PID PID=$jvm
    await is_recording_or_ended
    grep -q 'recording into' record.log
    while [ "$(cat "/proc/$RECORDER/comm")" != perf-java ]; do RECORDER=$(pgrep -P "$RECORDER") || return; done
    STARTED+=("$RECORDER")
}

is_recording_or_ended() {
    grep -qs 'recording into' record.log || has_ended "$RECORDER"
}

assert_recorder_ends() {
    await has_ended "$RECORDER"
    wait "$RECORDER_JOB"
}

stop_recorder() {
    kill "$RECORDER"
    assert_recorder_ends
}

segments() {
    find "${1:-kept}" -maxdepth 1 -name '[0-9]*Z-*.data' | sort
}

has_segments() {
    [ "$(segments "${2:-kept}" | wc -l)" -ge "$1" ]
}

# shows COUNT PATTERN [OPTION...]: kept/ has that many samples that match, which stay in out.folded.
shows() {
    "$PERF_JAVA" flame -i kept -o out.folded "${@:3}" &>flame.log && [ "$(count "$2" out.folded)" -ge "$1" ]
}

# The next JVM is of the next of TEST_JDKS.
take_next_jdk() {
    local jdks
    read -ra jdks <<<"${TEST_JDKS:-$TEST_JDK}"
    JAVA=${jdks[${JDK_TURN:=0} % ${#jdks[@]}]}/bin/java
    JDK_TURN=$((JDK_TURN + 1))
}

# In KiB, without the kernel's rings.
recorder_memory() {
    awk '/^[0-9a-f]+-/ { is_ring = /perf_event/ } /^Rss:/ && !is_ring { sum += $2 } END { print sum }' "/proc/$RECORDER/smaps"
}

now_on_the_clock_of_samples() {
    perl -MTime::HiRes=clock_gettime,CLOCK_MONOTONIC -e 'print clock_gettime(CLOCK_MONOTONIC)'
}
