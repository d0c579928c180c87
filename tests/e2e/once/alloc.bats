#!/usr/bin/env bats
# -e alloc beside other agents, under bad treatment, and where it is refused.

load ../helpers
load ../alloc
load remedies

setup_allocs() {
    need_jdk 11
    start_java "$@" "${ALLOCS[@]}" 120
}

record_briefly() {
    "$@" flame -e alloc -d 0.2 -o out.folded "$PID"
    assert_finds_allocs out.folded
}

@test "-e alloc needs no perf events and no table, and goes through report and --base" {
    setup_allocs
    "$PERF_JAVA" map --no-agent "$PID"
    cp "$MAP" before.map
    record_briefly "$BUILD/tests/no_sampling" "$PERF_JAVA"
    cmp "$MAP" before.map
    [ "$(agent_status methods)" = 0 ]
    says "Allocs.small" "$PERF_JAVA" report -- --stdio --children --sort sym
    [[ $output = *"long[]"* && $output = *"event 'alloc'"* ]]
    says "main*long??" "$PERF_JAVA" report --no-inline -- --stdio --no-children --sort comm,sym
    "$PERF_JAVA" flame -e alloc --interval 2m -d 0.2 --base perf.data -o change.folded "$PID"
    grep -qP 'Allocs.small;long\[\] [1-9]\d* [1-9]\d*$' change.folded
    assert_unharmed
}

@test "-e alloc says when another agent or recording has the capability, and gives it back however it ends" {
    need_jdk 11
    start_idle "-agentpath:$BUILD/tests/librival.so=take"
    fails_with "another agent samples its allocations*stop that agent" "$PERF_JAVA" record -e alloc "$PID"
    rival give
    says "0 samples" "$PERF_JAVA" record -e alloc --interval 1g -d 0.01 "$PID"
    rival probe

    start_recording "$PERF_JAVA" record -e alloc "$PID"
    refute rival probe
    fails_with "running already; end that one first" "$PERF_JAVA" record -e alloc -o second.data "$PID"
    kill -KILL "$RECORDER"
    await rival probe
    await has_no_agent_thread

    start_recording "$PERF_JAVA" record -e alloc "$PID"
    "$PERF_JAVA" stop "$PID"
    end_recording
    [[ $status = 1 && $output = *"ended early"*"perf-java stop"* ]]
    rival probe
    assert_unharmed
}

@test "a launched JVM's own agent gets the capability first" {
    need_jdk 11
    run "$PERF_JAVA" record -e alloc -- "$JAVA" "-agentpath:$BUILD/tests/librival.so=take" -version
    [[ $status = 1 && $output = *"64-Bit Server VM"*"another agent samples"* ]]
}

@test "-e alloc leaves the table of another version's agent alone" {
    setup_allocs "-agentpath:$BUILD/tests/other/libperfmap.so=interval=0"
    record_briefly "$PERF_JAVA"
    grep -q 'perfmap writer' "/proc/$PID"/task/*/comm
    [ "$(agent_status methods)" -gt 0 ]
}

@test "-e alloc counts what a reader that stands still has lost, and a longer interval loses nothing" {
    need_jdk 11
    for interval in 1k 512k; do
        rm -f go
        start_java -Xmx128m -Drounds=6 Allocs 0 go
        start_recording "$PERF_JAVA" record -e alloc --interval $interval "$PID"
        kill -STOP "$RECORDER"
        touch go
        await grep -q ^allocated jvm.log
        kill -CONT "$RECORDER"
        end_recording
        [ $interval != 1k ] || [[ $output = *"lost by the agent"*"raise --interval"* ]]
    done
    [ "$(account 'lost by the agent')" = 0 ]
}

@test "-e alloc works in a container, and for an ordinary user" {
    contain "-pfm --mount-proc" 'mount -t tmpfs tmpfs /tmp'
    setup_allocs
    record_briefly "$PERF_JAVA"
    assert_no_litter 1
    kill -KILL "$PID"
    rm -r perf.data* out.folded
    become_user
    setup_allocs
    record_briefly "${AS_USER[@]}" ./perf-java
}

@test "-e alloc refuses where the agent would kill or cannot come" {
    need_jdk 11
    start_idle -XX:+DisableAttachMechanism
    fails_with "needs the agent, but*DisableAttachMechanism; restart it" "$PERF_JAVA" record -e alloc "$PID"
    assert_untouched

    become_user
    start_idle
    "${AS_USER[@]}" prlimit --pid "$PID" --nproc=1:
    fails_with "needs the agent, but*no room for another thread*raise the limit" "$PERF_JAVA" record -e alloc "$PID"
    assert_untouched
    "${AS_USER[@]}" prlimit --pid "$PID" --nproc=1000:
    "$PERF_JAVA" record -e alloc -d 0.01 "$PID"
}

@test "options that do not go with -e alloc are misuse" {
    local wrong
    for wrong in "alloc --no-agent:leave out --no-agent" "alloc -F 99:give --interval" "alloc --stacks fp:leave out --stacks" \
        "alloc --interval 10:--interval" "cpu --interval 1m:is for -e alloc"; do
        # shellcheck disable=SC2086 # the options are words
        run "$PERF_JAVA" record -e ${wrong%:*} -- true
        [[ $status = 2 && $output = *"${wrong#*:}"* ]] || fail "status $status: $output"
    done
}
