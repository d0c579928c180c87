# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the tests and helpers.bash share these variables
# What the tests of recordings share.

start_busy() {
    need_perf
    start_java "${STACKS[@]}" "$@" Stacks 120 "${DEPTH:-3}"
    JVM=$PID
}

# start_recording [OPTION...]: sets PID to the command's.
start_recording() {
    spawn record.log "$PERF_JAVA" record "$@" "$JVM"
    await has_samples
}

has_samples() {
    [ -n "$(find . -maxdepth 1 -name 'perf.data.*.new' -size +100k)" ]
}

assert_good_recording() {
    "$PERF_JAVA" flame -i "${1:-perf.data}" -o out.folded 2>flame.log
    refute grep -v "the counts are samples of" flame.log
    share_at_least 90 ';Stacks\.main;.*;Stacks\.leaf' '^main;' out.folded
}
