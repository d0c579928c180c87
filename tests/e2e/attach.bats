#!/usr/bin/env bats
# `attach`, `check` and the ways to a map without the agent, which all differ between JDKs.

load helpers

GUEST=$BUILD/tests/libguest.so

@test "attach gives jattach's replies" {
    start_idle
    "$PERF_JAVA" attach "$PID" properties >/dev/null # sets user.timezone
    for command in "printflag MaxHeapSize" "jcmd VM.version" "jcmd VM.flags" properties agentProperties; do
        # shellcheck disable=SC2086 # the commands are words
        diff <("$PERF_JAVA" attach "$PID" $command | grep '^[^#]' | sort) <(jattach "$PID" $command | tail -n +3 | grep '^[^#]' | sort)
    done
    "$PERF_JAVA" attach "$PID" printflag MaxHeapSize | grep -q '^-XX:MaxHeapSize=[0-9]'
    "$PERF_JAVA" attach "$PID" jcmd help GC.run | grep -q 'Syntax: GC.run'
    "$PERF_JAVA" attach -p "$PID" threaddump -l | grep -q 'Idle.main'
    "$PERF_JAVA" attach "$PID" inspectheap -all | grep -q java.lang.String
    assert_unharmed
}

@test "attach has a truthful exit status" {
    start_idle
    "$PERF_JAVA" attach "$PID" load "$GUEST" true 0
    "$PERF_JAVA" attach "$PID" setflag HeapDumpOnOutOfMemoryError 1
    "$PERF_JAVA" attach "$PID" dumpheap "$WORK/heap"
    [ -s heap ]
    for command in "load $GUEST true 7" "load /no/such.so true" "dumpheap /no/such/heap" "setflag MaxHeapSize 1" \
        "printflag NoSuchFlag" "jcmd No.such" "jcmd VM.set_flag NoSuchFlag 1" nosuchcommand; do
        # shellcheck disable=SC2086 # the commands are words
        run "$PERF_JAVA" attach "$PID" $command
        [ "$status" = 1 ] || fail "$command gave $status"
    done
}

@test "attach loads a Java agent" {
    echo 'Agent-Class: Idle' >manifest
    "$TEST_JDK/bin/jar" cfm agent.jar manifest -C classes Idle.class
    start_idle
    "$PERF_JAVA" attach "$PID" load instrument false "$WORK/agent.jar=a=b" c
    grep -q 'java agent got a=b c' jvm.log
}

@test "a long argument uses version 2 of the protocol, or is refused" {
    start_idle
    "$PERF_JAVA" attach "$PID" load "$GUEST" true "$(printf %01024d 0)"
    if [ "$JDK" -ge 25 ]; then
        "$PERF_JAVA" attach "$PID" load "$GUEST" true "$(printf %05000d 0)"
        grep -q 'guest got 5000 bytes' jvm.log
    else
        fails_with "takes at most 1024" "$PERF_JAVA" attach "$PID" load "$GUEST" true "$(printf %01025d 0)"
    fi
}

@test "--no-agent sends nothing and follows no link; if the memory is closed, it takes the JVM's own list" {
    start_idle
    echo safe >victim
    ln -s "$WORK/victim" "$MAP"
    assert_maps_idle --no-agent
    [[ $output = "$MAP" && $(cat victim) = safe ]]
    assert_untouched
    need_root
    if [ "$JDK" = 8 ]; then
        fails_with "memory*cannot be read*JDK 8 cannot list its code" blind "$PERF_JAVA" map --no-agent "$PID"
        return
    fi
    cp "$MAP" outside.map
    ln -sf "$WORK/victim" "$MAP"
    run blind "$PERF_JAVA" map --no-agent "$PID"
    [[ $status = 0 && $output = *"lacks inline ranges"* && $(cat victim) = safe ]]
    refute grep -q libperfmap "/proc/$PID/maps"
    assert_no_litter
    diff <(grep ' Idle\.work' "$MAP" | cut -d' ' -f1 | tail -n 1) <(grep ' Idle\.work' outside.map | cut -d' ' -f1 | tail -n 1)
}

@test "without dynamic loading, the map comes from a start-up agent or else from outside" {
    need_jdk 11
    start_idle -XX:-EnableDynamicAgentLoading
    assert_maps_from_outside EnableDynamicAgentLoading
    "$PERF_JAVA" check "$PID" | grep -q 'fix: .*-XX:+EnableDynamicAgentLoading'

    start_idle -XX:-EnableDynamicAgentLoading "-agentpath:$AGENT=javanames,interval=0,file=moved.map"
    assert_maps_idle
    [[ $output = *"start-up agent"* ]]
    "$PERF_JAVA" map -o - "$PID" >piped.map
    cmp piped.map moved.map
    [ ! -e ./- ]
}

@test "another user's JVM, as root" {
    need_root
    "${NOBODY[@]}" test -x "$JAVA" || skip "other users cannot run this JDK"
    LAUNCHER=("${NOBODY[@]}")
    start_idle
    echo "root's, as perf-map-agent leaves it" >"$MAP"
    assert_maps_idle
    assert_no_litter
}

@test "a JVM that has only just started, and twenty commands at once" {
    spawn jvm.log "$JAVA" -Xbatch Idle 120
    local commands=()
    for i in {1..20}; do
        "$PERF_JAVA" map --timeout 60 "$PID" >"$i.log" 2>&1 3>&- &
        commands+=($!)
    done
    for command in "${commands[@]}"; do wait "$command"; done
    assert_well_formed "/tmp/perf-$PID.map"
    assert_unharmed
    assert_no_litter
}

@test "a socket that a cleaner removed, and junk in its place" {
    start_idle
    assert_maps_idle
    rm "/tmp/.java_pid$PID"
    assert_maps_idle
    rm "/tmp/.java_pid$PID"
    mkfifo "/tmp/.java_pid$PID"
    assert_maps_idle
}

@test "DisableAttachMechanism is seen, however it is set" {
    start_idle -XX:+DisableAttachMechanism
    fails_with "DisableAttachMechanism*leave out --agent" "$PERF_JAVA" map --agent "$PID"
    assert_maps_from_outside DisableAttachMechanism
    JAVA_TOOL_OPTIONS=-XX:+DisableAttachMechanism start_idle -XX:-UsePerfData
    assert_maps_from_outside DisableAttachMechanism
    run "$PERF_JAVA" check "$PID"
    [[ $output = *"warning  JVM"*DisableAttachMechanism*"reads it from outside"* ]]
    assert_unharmed
}

@test "-Xrs works through its socket, and is never signalled" {
    start_idle -Xrs
    assert_maps_idle
    rm "/tmp/.java_pid$PID"
    assert_maps_from_outside "does not catch SIGQUIT"
}

@test "list and check read a JVM without hsperfdata, and attach to nothing" {
    start_idle -XX:-UsePerfData -XX:+PreserveFramePointer "${EXACT[@]}"
    "$PERF_JAVA" check --json "$PID" >check.json || [ $? = 1 ] # where this user may not run perf
    [ "$(jq -r '[.findings[] | select(.id | test("attach|frame-pointers|inline-data")) | .level] | join(",")' check.json)" = ok,ok,ok ]
    "$PERF_JAVA" list --json | jq -e ".[] | select(.pid == $PID) | .main == \"Idle\" and (.jdk | test(\"^(1.)?$JDK\"))"
    [ ! -e "/tmp/.java_pid$PID" ]
    assert_maps_idle
}

@test "a JDK 8 with known crashes gets no agent unless forced" {
    [ "$JDK" = 8 ] || skip "needs JDK 8"
    cp -rL "$TEST_JDK/jre" old
    perl -0777 -pi -e 's/25\.\d\d\d-b/25.372-b/g' old/lib/*/server/libjvm.so
    JAVA=$WORK/old/bin/java start_idle
    fails_with "before 8u382" "$PERF_JAVA" map --agent "$PID"
    assert_maps_from_outside "before 8u382"
    "$PERF_JAVA" check "$PID" | grep '^warning .*before 8u382.*reads it from outside'
    assert_untouched
    assert_maps_idle --force
    [ "$(agent_status active)" = true ]
}
