# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read these variables
# What the tests of -e alloc share. Load helpers first.

# So that scalar() is compiled by the time that it says "ready", on any machine.
ALLOCS=(-Xbatch -XX:-TieredCompilation -Xmx128m Allocs)

# start_recording COMMAND...: in the background, until it samples. Sets RECORDER.
start_recording() {
    local jvm=$PID
    spawn recorder.log "$@"
    RECORDER=$PID PID=$jvm
    await compgen -G "perf.data.$RECORDER.new"
}

# Sets status and output, as run does.
end_recording() {
    await has_ended "$RECORDER"
    status=0
    wait "$RECORDER" || status=$?
    output=$(<recorder.log)
}

rival() {
    "$PERF_JAVA" attach "$PID" load "$BUILD/tests/librival.so" true "$1"
}

# within PERCENT PART WHOLE TOLERANCE
within() {
    echo "$2 of $3"
    awk "BEGIN { off = 100 * $2 / $3 - $1; exit !(off * off <= $4 * $4) }"
}

# assert_finds_allocs FOLDED_FILE
assert_finds_allocs() {
    grep -q '^main;Allocs.main;Allocs.round;Allocs.small;long\[\] ' "$1"
}
