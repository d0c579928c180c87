#!/usr/bin/env bats
# Several JVMs in one recording, and all that are in sight.

load ../helpers
load ../crowd

start_stacks() {
    start_java "${STACKS[@]}" Stacks 120 3
}

start_steady() {
    start_java "${STEADY[@]}" Steady 120 1
}

# The first frames of out.folded.
jvms_shown() {
    cut -d';' -f1 out.folded | sort -u
}

record_all() {
    start_recorder "${INSIDE[@]}" "$@" "$PERF_JAVA" record --all --keep 1h -F 499 -o kept
}

# The next process in the namespace gets this pid.
give_pid() {
    "${INSIDE[@]}" sh -c "echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid"
}

# hand_pid_to_stranger INNER_PID: stops the recorder, kills the JVM, and has another program run with its pid.
hand_pid_to_stranger() {
    kill -STOP "$RECORDER"
    kill -KILL "$PID"
    await test ! -e "/proc/$PID"
    give_pid "$1"
    [ "$("${INSIDE[@]}" perl -e '1 while (times)[0] < 0.1; print $$')" = "$1" ]
}

@test "several targets share a recording, in which every view tells them apart" {
    need_perf
    start_stacks
    local deep=$PID
    start_steady
    run "$PERF_JAVA" flame -d 1.5 -o out.folded "$deep" "$PID" "$deep"
    [ "$status" = 0 ]
    diff <(jvms_shown) <(printf '%s\n' "Stacks ($deep)" "Steady ($PID)")
    share_at_least 90 ';Stacks\.main;.*;Stacks\.leaf' '^Stacks [^;]*;main;' out.folded
    share_at_least 90 ';Steady\.down' '^Steady [^;]*;worker-1;' out.folded
    at_least 80 "$(account 'CPU ms sampled')" "$(grep -oP "of the JVM's \K\d+" <<<"$output")"
    "$PERF_JAVA" summary | sed -n '/^Busiest JVMs/,/^$/p' >jvms.txt
    grep -qE "% +$(count '^Steady' out.folded)  Steady \($PID\)$" jvms.txt
    refute grep worker jvms.txt
    "$PERF_JAVA" flame --jvm "$deep" -o out.folded
    [ "$(jvms_shown)" = "Stacks ($deep)" ]
    assert_untouched
}

@test "several targets take every kind of event, and the agent" {
    need_perf
    need_jdk 11
    start_java Allocs 120
    local first=$PID options
    start_java Allocs 120
    for options in '-e wall' '-e alloc' '-e task-clock' --agent; do
        # shellcheck disable=SC2086 # the options are words
        "$PERF_JAVA" flame -d 1 $options -o out.folded "$first" "$PID"
        [[ $(count "^Allocs \\($first\\);main;.*Allocs\\.main" out.folded) -gt 0 ]]
        [[ $(count "^Allocs \\($PID\\);main;.*Allocs\\.main" out.folded) -gt 0 ]]
    done
}

@test "a recording of several ends with the last of them, and not at all if one is missing" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 3
    local first=$PID
    fails_with "no JVM has the main class or jar 'Missing'" "$PERF_JAVA" record --agent "$first" Missing
    assert_untouched
    start_stacks
    start_recorder "$PERF_JAVA" record --keep 1h -F 499 -o kept "$first" "$PID"
    await shows 20 "\\($first\\)"
    kill -KILL "$first"
    await has_ended "$first"
    await shows $(($(count "\\($PID\\)" out.folded) + 400)) "\\($PID\\)"
    kill "$PID"
    assert_recorder_ends
}

@test "--all takes the JVMs that run and those that come, in containers too, and nothing else" {
    need_perf
    open_namespace
    start_stacks
    local deep=$PID
    spawn stranger.log "${INSIDE[@]}" nice -n 5 perl -e '1 while 1'
    record_all
    # As a container's entry point does, long after its start.
    LAUNCHER=("${INSIDE[@]}" env HOSTNAME=pod-7 unshare -pf --mount-proc sh -c 'sleep 1; exec "$@"' -)
    STEADY+=(-XX:+UnlockDiagnosticVMOptions -XX:+SafepointALot -XX:GuaranteedSafepointInterval=50)
    start_steady
    await shows 200 '^Steady [^;]*;worker-1;'
    await shows 200 '^Stacks [^;]*;main;'
    stop_recorder
    diff <(jvms_shown) <(printf '%s\n' "Stacks ($(inner_pid "$deep"))" "Steady ($(inner_pid "$PID")) in pod-7")
    share_at_least 90 ';Stacks\.main;.*;Stacks\.leaf' '^Stacks [^;]*;main;' out.folded
    share_at_least 90 ';Steady\.down' '^Steady [^;]*;worker-1;' out.folded
    diff <(perf script -i "$(segments)" -F pid | tr -d ' ' | sort -un) <(inner_pid "$deep"; inner_pid "$PID")
    "$PERF_JAVA" summary -i kept | grep -qE '^  JVM +Steady, pid [0-9]+, JDK .*, in pod-7$'
    "$BUILD/tests/list_pauses" "$(segments)" >pauses
    [ "$(grep -cP '\t(None|SafepointALot)\t' pauses)" -ge 3 ]
    assert_untouched
    PID=$deep assert_untouched

    "${INSIDE[@]}" "$PERF_JAVA" flame --all -d 1 -o out.folded
    [ "$(jvms_shown | wc -l)" = 2 ]
}

@test "--all goes on past a JVM that dies, one that is stopped and one that cannot be read" {
    open_namespace
    start_idle
    kill -STOP "$PID"
    start_idle
    local blind
    blind=$(inner_pid "$PID")
    "${INSIDE[@]}" mount --bind /dev/null "/proc/$blind/mem"
    start_stacks
    local dying=$PID
    start_steady
    record_all
    await shows 100 '^Stacks'
    kill -KILL "$dying"
    await shows $(($(count ';worker-1;' out.folded) + 500)) ';worker-1;'
    stop_recorder
    share_at_least 95 ';Steady\.down' '^Steady [^;]*;worker-1;' out.folded
    [ "$(grep -c "a JVM is left out: the memory of JVM $blind cannot be read; run as root" record.log)" = 1 ]
    "$PERF_JAVA" summary -i kept | grep -q "Caveat .*JVM $blind cannot be read"
}

@test "a pid that comes round again is another JVM, or else not sampled" {
    open_namespace
    give_pid 500
    start_stacks
    record_all
    await shows 100 ';Stacks\.main;'
    hand_pid_to_stranger 500
    kill -CONT "$RECORDER" "$RECORDER_JOB" # nsenter stops with its child
    give_pid 500
    start_steady
    [ "$(inner_pid "$PID")" = 500 ]
    await shows 200 '^Steady \(500\);worker-1;'

    # This time it is told to end before it hears of the death.
    hand_pid_to_stranger 500
    kill "$RECORDER"
    kill -CONT "$RECORDER" "$RECORDER_JOB"
    assert_recorder_ends
    shows 1 .
    diff <(jvms_shown) <(printf '%s\n' 'Stacks (500)' 'Steady (500)')
    refute grep -E '^Stacks.*Steady|^Steady.*Stacks|;perl' out.folded
    share_at_least 95 ';Stacks\.main;' '^Stacks [^;]*;main;' out.folded
    share_at_least 95 ';Steady\.down' '^Steady [^;]*;worker-1;' out.folded
    "$PERF_JAVA" report -i "$(segments)" -- --stdio --no-children -g none --sort sym -n >rows
    grep -qE " $(count ';Steady\.down \d+$' out.folded) +\[\.\] Steady\.down" rows
}

@test "an ordinary user's --all has their own JVMs, and says so" {
    need_sampling_for_users
    open_namespace
    cp "$PERF_JAVA" .
    start_stacks
    PERF_JAVA=$WORK/perf-java record_all "${NOBODY[@]}"
    LAUNCHER+=("${NOBODY[@]}")
    start_java -XX:-UsePerfData "${STEADY[@]}" Steady 120 1
    await shows 200 '^worker-1;'
    stop_recorder
    [ "$(count Stacks out.folded)" = 0 ]
    share_at_least 90 ';Steady\.down' '^worker-1;' out.folded
    grep -q "only this user's JVMs are visible" record.log
}

@test "the service's command, with just its capabilities, records another user's JVM whole" {
    open_namespace
    cp "$PERF_JAVA" .
    start_stacks
    local unit=$SOURCE/bin/perf-java.service capabilities command
    capabilities=$(sed -n 's/^AmbientCapabilities=//p' "$unit" | tr 'A-Z ' 'a-z,' | sed 's/cap_/+/g')
    read -ra command < <(sed -n "s|^ExecStart=[^ ]*|$WORK/perf-java|; s|%S/perf-java|kept|p" "$unit")
    start_recorder "${INSIDE[@]}" prlimit --memlock=65536 setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs \
        "--bounding-set=-all,$capabilities" "--inh-caps=$capabilities" "--ambient-caps=$capabilities" "${command[@]}"
    await shows 100 '^main;'
    stop_recorder
    share_at_least 95 'start_thread;.*;Stacks\.main;' '^main;' out.folded
    refute grep -vE 'recording into|samples in' record.log
}

@test "--all with no JVM in sight says so" {
    open_namespace
    run "${INSIDE[@]}" "$PERF_JAVA" record --all -d 0.2
    [[ $status = 0 && $output = *"no JVM was found"* ]]
}

@test "list --cpu has the busiest first, with its container" {
    open_namespace
    start_idle
    LAUNCHER+=(env $'HOSTNAME=pod\e[2J' unshare -pf --mount-proc)
    start_steady
    "${INSIDE[@]}" "$PERF_JAVA" list --cpu --json >list.json
    jq -e '[.[].main] == ["Steady", "Idle"] and .[0].cpu > 5 * .[1].cpu and .[0].cpu < 150 and .[1].container_name == null' list.json
    run "${INSIDE[@]}" "$PERF_JAVA" list --cpu
    [[ ${lines[0]} = *'CPU% CONTAINER'* && ${lines[1]} =~ [0-9]\.[0-9]\ pod\\x1b\[2J\ +Steady$ && ${lines[2]} =~ \ -\ +Idle$ ]]
}
