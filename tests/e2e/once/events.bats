#!/usr/bin/env bats
# Events other than the clock.

load ../helpers
load recording

before_teardown() {
    [ -z "${PROBE:-}" ] || tracing perf probe -q -d "$PROBE" || true
}

# recipe WORD: the manual's commands that hold this word, for PID, and for a moment only.
recipe() {
    sed -n '/^### Recipes/,/^### /p' "$SOURCE/docs/profiling.md" | grep "^perf.*$1" |
        sed "s/ -d 10 / -d 2 -o out.folded /" >recipe.sh
    [ -s recipe.sh ]
    run tracing env PID="$PID" PATH="$BUILD:$PATH" bash -e recipe.sh
    [ "$status" = 0 ] || fail "$output"
}

assert_one_percent() {
    assert_bursts ';Faults\.many;' 1980 ';Faults\.few;' 20
    share_at_least 99 ';Faults\.main;' '^main;' out.folded
}

@test "the manual's recipes for system calls and page faults, and a probe, give true shares" {
    need_perf
    need_root
    # A probe belongs to a file, so the JVM gets a libc of its own.
    cp "$(ldd "$JAVA" | awk '$1 ~ /^libc\./ { print $3 }')" .
    LAUNCHER=(env LD_LIBRARY_PATH="$WORK")
    start_java Faults 120
    PROBE=perf_java_test_$PID:malloc
    recipe page-faults
    assert_one_percent
    tracing perf probe -x "$WORK"/libc.so* "$PROBE=malloc"
    tracing "$PERF_JAVA" flame -d 2 -o out.folded -e "$PROBE" "$PID"
    assert_one_percent
    recipe raw_syscalls
    share_at_least 95 ';Faults\.many;' ';Faults\.(few|many);' out.folded
    perf script -F comm,cpu,event,trace | grep -qE '^ *main +\[[0-9]+\] +raw_syscalls:sys_enter: NR [0-9]+'
}

@test "a period, or perf itself, gives the same weights" {
    need_perf
    need_root
    start_java Weights 120
    for options in "-c 7" "--sample-cpu"; do
        # shellcheck disable=SC2086 # the options are words
        run tracing "$PERF_JAVA" flame -d 3 -e syscalls:sys_enter_write --stack-size 4k -o out.folded "$PID" -- $options
        [[ $status = 0 && $output = *"counts are events of syscalls:sys_enter_write"* ]] || fail "$output"
        [ "$(account events)" = "$(count . out.folded)" ]
        assert_bursts ';Weights\.burst;' 2000 ';Weights\.steady;' 200
        share_at_least 97 ';Weights\.(burst|steady);' '^main;' out.folded
    done
    "$PERF_JAVA" flame
    grep -qF '"event":"syscalls:sys_enter_write","unit":"event"' flame.html
    tracing "$PERF_JAVA" record -d 0.1 -e cpu-clock:u,syscalls:sys_enter_write "$PID"
    perf evlist -F >rates
    grep -qxE 'cpu-clock:u: sample_freq=999?' rates
    grep -qx 'syscalls:sys_enter_write: sample_period=1' rates
}

@test "of several events, the first with samples is shown, and only a clock has a frequency" {
    start_busy
    run "$PERF_JAVA" flame -d 1 -e alignment-faults,cpu-clock -o out.folded "$PID"
    [[ $status = 0 && $output = *"counts are samples of cpu-clock"* ]]
    share_at_least 90 ';Stacks\.leaf' '^main;' out.folded
    perf evlist -F >rates
    grep -qx 'alignment-faults: sample_period=1' rates
    grep -qxE 'cpu-clock: sample_freq=999?' rates
}
