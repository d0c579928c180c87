#!/usr/bin/env bats
# JVMs that are hard to reach, and the rights with which they are reached.

load ../helpers
load recording
load remedies

MAY_BIND=(--inh-caps=+net_bind_service --ambient-caps=+net_bind_service)

@test "root reads a JVM's files with that JVM's groups, not with its own" {
    become_user
    need_jdk 11
    local group
    for group in 4321 5432; do
        LAUNCHER=(setpriv --reuid "$USER_ID" --regid "$USER_ID" --groups 5432)
        echo -XX:+DisableAttachMechanism >options
        chmod 644 options
        start_idle -XX:-UsePerfData @options
        chgrp $group options
        chmod 640 options
        run blind setpriv --groups 4321 "$PERF_JAVA" attach "$PID" properties
        [[ $output = *"$([ $group = 5432 ] && echo "runs with -XX:+Disable" || echo "cannot tell")"* ]]
    done
}

# A user without a name gets no hsperfdata.
become_nobody() {
    become_user
    AS_USER=("${NOBODY[@]}")
    LAUNCHER=("${NOBODY[@]}")
}

# is_reached_by_its_user: the kernel hides it from that user.
is_reached_by_its_user() {
    local own=("${AS_USER[@]}" ./perf-java)
    refute "${AS_USER[@]}" cat "/proc/$PID/maps"
    "${own[@]}" list --json | jq -e ".[] | select(.pid == $PID) | .main == \"Idle\" and (.jdk | test(\"^(1.)?$JDK\"))"
    says "ok: " finding attach "${own[@]}"
    [ "$("${own[@]}" map "$PID")" = "$MAP" ]
    grep -q ' Idle\.work$' "$MAP"
    "${own[@]}" stop "$PID"
    [ "$(agent_status active)" = false ]
    says "warning: *holds a capability*; run as root" finding memory "${own[@]}"
    says "ok: " finding memory "$PERF_JAVA"
    fails_with "may not sample that process: it holds a capability*; run as root" "${own[@]}" record -d 0.1 --stacks none "$PID"
    assert_unharmed
    assert_no_litter
}

@test "a JVM that holds a capability is reached by its own user" {
    need_paranoia
    become_nobody
    LAUNCHER+=("${MAY_BIND[@]}")
    start_idle
    is_reached_by_its_user
}

@test "a JVM that has changed its user, as under jsvc, is reached by its own user" {
    need_paranoia
    become_nobody
    cp "$BUILD/tests/libundumpable.so" .
    LAUNCHER+=(env "LD_PRELOAD=$WORK/libundumpable.so")
    start_idle
    is_reached_by_its_user
}

@test "a hidden process gets no signal on a guess" {
    become_nobody
    LAUNCHER+=("${MAY_BIND[@]}")
    local attach=("${AS_USER[@]}" ./perf-java attach)
    start_idle -XX:+DisableAttachMechanism
    fails_with DisableAttachMechanism "${attach[@]}" "$PID" properties
    assert_unharmed
    JAVA_TOOL_OPTIONS=-XX:+DisableAttachMechanism start_idle -XX:-UsePerfData
    fails_with "cannot tell*run as root" "${attach[@]}" --timeout 5 "$PID" properties
    assert_unharmed

    contain -m "mount -t tmpfs tmpfs /tmp"
    LAUNCHER+=("${AS_USER[@]}" "${MAY_BIND[@]}")
    start_idle
    fails_with "holds a capability*; run as root" "${attach[@]}" --timeout 0.3 "$PID" properties
    assert_maps_idle
}

@test "a hidden process is no JVM for the counters that another has left under its pid" {
    need_jdk 11
    become_nobody
    cp "$BUILD/tests/impostor" .
    spawn impostor.log "${AS_USER[@]}" "${MAY_BIND[@]}" ./impostor thread a thread b thread c
    local impostor=$PID counters
    await grep -qs ready impostor.log
    start_idle
    counters=$(echo /tmp/hsperfdata_*/"$PID")
    cp -p "$counters" "${counters%/*}/$impostor"
    "${AS_USER[@]}" ./perf-java list --json | jq -e "any(.pid == $PID) and all(.pid != $impostor)"
}

@test "another user's trigger in a sticky /tmp is passed over" {
    become_user
    mkdir -m 755 closed
    LAUNCHER+=(env -C closed)
    start_idle
    "${NOBODY[@]}" touch "/tmp/.attach_pid$PID"
    local map=("${AS_USER[@]}" ./perf-java map --agent "$PID")
    fails_with "in the way*working directory takes no other; have its owner or root remove it" "${map[@]}"
    chmod 777 closed
    "${map[@]}"
    grep -q ' Idle\.work$' "$MAP"
    [ -z "$(ls -A closed)" ]

    chmod 755 closed
    rm "/tmp/.java_pid$PID" "/tmp/.attach_pid$PID"
    "${map[@]}"
    assert_unharmed
}

@test "the socket is sought where -XX:AltTempDir has put it, and only if it has" {
    local flags=(-XX:+IgnoreUnrecognizedVMOptions -XX:AltTempDir=/run)
    contain -m "mount -t tmpfs tmpfs /run"
    start_idle "${flags[@]}" -XX:-UsePerfData
    fails_with "cannot tell*AltTempDir*run as root" blind "$PERF_JAVA" attach "$PID" properties
    assert_maps_idle --agent

    # Before JDK 28, the directory is a constant.
    copy_jdk
    [ "$JDK" -ge 28 ] || perl -0777 -pi -e 's,/tmp\0,/run\0,g' "$LIBJVM"
    start_idle "${flags[@]}"
    blind "$PERF_JAVA" map --agent "$PID"
    grep -q ' Idle\.work$' "$MAP"
    [ -S "/proc/$PID/root/run/.java_pid$PID" ]
    assert_unharmed
}

@test "a JVM that takes no attach or no agent, but has one from its start, gives a whole profile" {
    need_jdk 11
    local flag
    for flag in -XX:+DisableAttachMechanism -XX:-EnableDynamicAgentLoading; do
        start_busy $flag "-agentpath:$AGENT=javanames"
        run "$PERF_JAVA" record -d 1 "$PID"
        [[ $status = 0 && $output != *"frame pointers"* ]]
        "$PERF_JAVA" flame -o out.folded
        share_at_least 99 ';Stacks\.main;.*;Stacks\.leaf' 'Stacks\.leaf' out.folded
        says "$MAP" "$PERF_JAVA" map "$PID"
        await grep -q ' Stacks\.leaf$' "$MAP"
        says "warning  *takes the one that its agent keeps" "$PERF_JAVA" check "$PID"
        [[ $output != *-agentpath* ]]
        fails_with "cannot be told to stop; *start" "$PERF_JAVA" stop "$PID"
        assert_unharmed
        kill "$PID"
    done
}
