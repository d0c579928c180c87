#!/usr/bin/env bats
# The command line, and the agent's dealings with other copies of itself.

load ../helpers

@test "misuse exits 2 and names the mistake" {
    for line in "nosuch:nosuch" "map:which JVM" "map --nosuch 1:--nosuch" "map 1 two:two" "map --timeout soon 1:soon" \
        "map --options msig,nosuch 1:nosuch" "map -o:needs a value" "record --agent --no-agent 1:not both" "map --no-agent --options file=x 1:need the agent" "attach 1:a command"; do
        # shellcheck disable=SC2086 # the arguments are words
        run "$PERF_JAVA" ${line%%:*}
        [[ $status = 2 && $output = *"${line#*:}"* ]] || fail "$line: $status $output"
    done
}

@test "a target is a thread id, or the name of exactly one JVM" {
    printf 'Main-Class: Idle\n' >manifest
    "$TEST_JDK/bin/jar" cfm "app$$.jar" manifest -C classes Idle.class
    start_java -Xbatch -jar "$WORK/app$$.jar" 120
    local first=$PID threads=("/proc/$PID/task"/*)
    [ "$("$PERF_JAVA" map "${threads[-1]##*/}")" = "$MAP" ]
    [ "$("$PERF_JAVA" map "app$$.jar")" = "$MAP" ]
    start_java -jar "app$$.jar" 120
    fails_with "several JVMs" "$PERF_JAVA" map "app$$.jar"
    [[ $output = *" $first ("* && $output = *" $PID ("* ]]
    fails_with "no JVM has" "$PERF_JAVA" map "pp$$.jar"
}

@test "-o and file= move the map, and the agent's errors come in words" {
    start_idle
    [ "$("$PERF_JAVA" map -o here.map "$PID")" = here.map ]
    "$PERF_JAVA" map -o - "$PID" >piped.map
    [ "$("$PERF_JAVA" map --options "file=$WORK/%p.map" "$PID")" = "$WORK/$PID.map" ]
    for map in here.map piped.map "$PID.map"; do
        assert_well_formed "$map"
        grep -q Idle.work "$map"
    done
    [ ! -e "$MAP" ]
    fails_with "cannot write /no/such/map: No such file" "$PERF_JAVA" map --options file=/no/such/map "$PID"
}

@test "a pager that takes longer than --timeout still gets each line of the map once" {
    start_java "${MANY[@]}" Many 10000 120
    "$PERF_JAVA" map "$PID"
    local source readers=()
    for source in --agent --no-agent; do
        { "$PERF_JAVA" map $source --timeout 1.9 -o - "$PID" || echo failed; } | { sleep 3.5 && cat >"paged$source"; } &
        readers+=($!)
    done
    wait "${readers[@]}"
    for source in --agent --no-agent; do
        assert_well_formed "paged$source"
        [ "$(grep -c ' Many[^ ]*' "paged$source")" = "$(grep -c ' Many[^ ]*' "$MAP")" ]
    done
}

@test "at its memory cap the agent says what it dropped" {
    start_java "${MANY[@]}" Many 2000 120
    run "$PERF_JAVA" map --inline --options maxmem=100k "$PID"
    [[ $status = 0 && $output = *"dropped the inline ranges of "[1-9]*"names of "[1-9]*maxmem=* ]]
    [[ $output = *DebugNonSafepoints* ]]
    [ "$(agent_status memory)" -le 102400 ]
    assert_well_formed "$MAP"
}

writer_threads() {
    [ "$(cat "/proc/$PID"/task/*/comm | grep -c 'perfmap writer')" = "$1" ]
}

@test "a start-up agent of the same build serves the command itself" {
    start_idle "-agentpath:$AGENT=file=kept.map"
    assert_maps_idle
    [ "$(agent_status interval_ms)" = 1000 ]
    writer_threads 1
    "$PERF_JAVA" stop "$PID"
    await writer_threads 0
}

@test "an agent of another version is retired, and its standing orders go on" {
    start_java "${CHURN[@]}" "-agentpath:$BUILD/tests/other/libperfmap.so=interval=0.1,file=kept.map" Churn 120 200
    await test -s kept.map
    local old_thread
    old_thread=$(grep -l 'perfmap writer' "/proc/$PID"/task/*/comm)
    "$PERF_JAVA" map "$PID"
    await test ! -e "$old_thread"
    writer_threads 1
    assert_follows_churn kept.map
    grep -q ' LPhase[0-9]*;::' kept.map
}

@test "check names a stripped libjvm.so, a missing perf, and the kernel's settings" {
    need_root
    strip -o libjvm.so "$(find "$TEST_JDK/" -path '*server/libjvm.so')"
    contain -m "mount --bind libjvm.so $(find "$TEST_JDK/" -path '*server/libjvm.so')"
    start_idle
    echo 3 >three
    run unshare -m sh -c "mount --bind three /proc/sys/kernel/kptr_restrict; PATH=/nowhere '$PERF_JAVA' check $PID"
    [ "$status" = 0 ]
    for text in JVM_FindSignal "perf is not installed" "sysctl kernel.kptr_restrict=0" perf_event_paranoid \
        perf_event_max_stack -XX:+PreserveFramePointer -XX:+DebugNonSafepoints; do
        [[ $output = *"$text"* ]] || fail "no $text"
    done
}

@test "the agent exports only Agent_*, needs only libc, and imports no way to end the process" {
    [ -z "$(nm -D --defined-only "$AGENT" | awk '$3 !~ /^Agent_/')" ]
    [ -z "$(objdump -p "$AGENT" | awk '$1 == "NEEDED" && $2 !~ /^lib(c|dl|pthread)\.so/')" ]
    nm -D --undefined-only "$AGENT" >imports
    grep -q malloc imports
    refute grep -E ' (_?exit|abort|__assert_fail|signal|sigaction|raise|kill|stdout|printf|puts)(@|$)' imports
}
