#!/usr/bin/env bats
# JVMs at the limits that hazards.bats leaves out, and check's other predictions.

load ../helpers
load ../crowded
load remedies
load cgroups

# leave_address_space MIB
leave_address_space() {
    prlimit --pid "$PID" --as=$((($(awk '/^VmSize/ { print $2 }' "/proc/$PID/status") << 10) + ($1 << 20))):
}

@test "a JVM at its cgroup's limit on threads lives through every command" {
    need_root
    make_cgroup pids
    echo 60 >"$CGROUP/pids.max" || skip "needs the pids controller"
    LAUNCHER=(sh -c "echo \$\$ >$CGROUP/cgroup.procs; exec \"\$@\"" -)
    start_crowded
    lives_through_every_command "pids.max is 60"
    echo 100 >"$(grep -oP 'raise the limit: pids.max in \K\S+' <<<"$output")/pids.max"
    assert_takes_agent
}

@test "a JVM at its limit on address space lives through every command" {
    LAUNCHER=(env MALLOC_ARENA_MAX=1 prlimit --as=$((8 << 30)):)
    start_crowded -Xss256m
    leave_address_space 128
    lives_through_every_command "RLIMIT_AS is"
    # shellcheck disable=SC2086 # the remedy is a command
    ${output##*raise the limit: }
    assert_takes_agent
}

@test "with its listener running, a JVM at a limit is asked only for what it has room for" {
    become_user
    start_idle
    "$PERF_JAVA" map "$PID"
    "${AS_USER[@]}" prlimit --pid "$PID" --nproc=1:
    predicts dynamic-loading "no room for another thread"
    says "no room*comes from its memory" "$PERF_JAVA" map "$PID"
    "$PERF_JAVA" attach "$PID" jcmd VM.uptime
    "$PERF_JAVA" stop "$PID"

    LAUNCHER=()
    start_idle
    "$PERF_JAVA" map "$PID"
    # That would be enough for -e alloc.
    leave_address_space 120
    fails_with "nativemem needs the agent*no room for the agent" "$PERF_JAVA" record -e nativemem -d 0.1 "$PID"
    leave_address_space 1
    fails_with "no room for a request*raise the limit" "$PERF_JAVA" attach "$PID" inspectheap
    fails_with "no room for a request*cannot be told to stop; raise the limit" "$PERF_JAVA" stop "$PID"
    # shellcheck disable=SC2086 # the remedy is a command
    ${output##*raise the limit: }
    "$PERF_JAVA" stop "$PID"
    assert_unharmed
}

@test "stop refuses a start-up agent's JVM that has no room for a listener, and that agent's last map needs none" {
    become_user
    cp "$AGENT" .
    LAUNCHER+=(prlimit --nproc=60:)
    start_crowded "-agentpath:$WORK/libperfmap.so=javanames,interval=0,file=last.map"
    fails_with "no room for another thread*cannot be told to stop; raise the limit" "$PERF_JAVA" stop "$PID"
    refute grep -q Crowded.work last.map
    kill -QUIT "$PID"
    await grep -q Crowded.work last.map
}

# reads_from_outside FINDING CAUSE: as check predicts.
reads_from_outside() {
    predicts "$1" "$2"
    assert_maps_from_outside "$2" --timeout 0.5
}

@test "check predicts each map from outside, and fails only where there would be none" {
    need_perf
    need_jdk 11
    start_idle -XX:-EnableDynamicAgentLoading
    reads_from_outside dynamic-loading EnableDynamicAgentLoading
    start_idle -Xrs
    rm "/tmp/.java_pid$PID"
    reads_from_outside attach "does not catch SIGQUIT"
    contain -m "mount -t tmpfs -o ro tmpfs /tmp"
    start_idle
    reads_from_outside attach read-only
    contain -m "mount -t tmpfs tmpfs /tmp"
    start_idle -Xrs -XX:-UsePerfData
    inside mount -o remount,ro /tmp
    reads_from_outside map-file "no writable /tmp"
    says Idle.work "$PERF_JAVA" map --agent -o - "$PID"
    inside mount -o remount,rw /tmp
    assert_takes_agent

    LAUNCHER=()
    start_idle
    kill -STOP "$PID"
    await grep -q '^State:.T' "/proc/$PID/status"
    reads_from_outside attach "is stopped"

    start_idle -XX:+DisableAttachMechanism
    reads_from_outside attach DisableAttachMechanism
    says "ok: " finding memory "$PERF_JAVA"
    says "warning: the memory*run as root" finding memory blind "$PERF_JAVA"
    says "error: *DisableAttachMechanism" finding attach blind "$PERF_JAVA"
    refute blind "$PERF_JAVA" check "$PID"
    refute blind "$PERF_JAVA" map "$PID"
    assert_unharmed
}

@test "check predicts a frozen JVM's map" {
    need_root
    need_perf
    start_idle
    freeze_jvm
    reads_from_outside attach frozen
}

# Compiling that many takes too long for a test, and the counter is all that tells of them.
claim_compilations() {
    perl -e 'open F, "+<", $ARGV[0] or die; read F, $_, 1e6; $name = index $_, "sun.ci.totalCompiles\0";
        seek F, $name - 20 + unpack("l", substr $_, $name - 4), 0; print F pack "q", $ARGV[1]' /tmp/hsperfdata_*/"$PID" "$1"
}

@test "over 100,000 methods, only an agent that has its table is asked for a map" {
    need_perf
    start_idle
    says "ok: " finding replay "$PERF_JAVA"
    claim_compilations 100001
    reads_from_outside replay "would pause"
    refute has_agent
    "$PERF_JAVA" map --agent "$PID"
    assert_takes_agent
    says "ok: " finding replay "$PERF_JAVA"
    "$PERF_JAVA" stop "$PID"
    reads_from_outside replay "would pause"

    start_idle "-agentpath:$AGENT"
    claim_compilations 100001
    says "ok: " finding replay "$PERF_JAVA"
}
