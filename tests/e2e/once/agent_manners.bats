#!/usr/bin/env bats
# The agent under a file that hangs, under another name, and when it gives its memory back.

load ../helpers
load remedies

# start_stalling ARGUMENT...: its map's writes hang while the file "dead" exists.
start_stalling() {
    LAUNCHER=(env "LD_PRELOAD=$BUILD/tests/libstall.so")
    start_java "$@"
}

has_no_temporary_file() {
    [ -z "$(find . -maxdepth 1 -name '*.tmp')" ]
}

@test "a write that hangs holds up neither SIGQUIT, nor stop, nor the exit" {
    start_stalling -Xbatch "-agentpath:$AGENT=javanames,interval=0,file=kept.map" Idle 120
    cp kept.map whole.map
    touch dead
    kill -QUIT "$PID"
    await grep -q 'a write hangs' jvm.log
    fails_with "still writing an earlier map; check that file's disk, or*-o FILE" "$PERF_JAVA" map "$PID"
    says Idle.work "$PERF_JAVA" map -o - "$PID"
    "$PERF_JAVA" stop "$PID"
    says Idle.main "$PERF_JAVA" attach "$PID" threaddump
    # When it goes on, the table has gone from under it.
    rm dead
    await has_no_temporary_file
    cmp kept.map whole.map

    "$PERF_JAVA" map --options interval=100,file=kept.map "$PID"
    touch dead
    kill -QUIT "$PID"
    await refute has_no_temporary_file
    assert_obeys_sigterm
}

@test "a write that first hangs for a request, or at the exit, is given up" {
    start_stalling -Xbatch Idle 120
    touch dead
    fails_with "writing the map hangs" "$PERF_JAVA" map --options file=asked.map "$PID"
    "$PERF_JAVA" attach "$PID" jcmd VM.uptime
    rm dead
    await test -e asked.map
    await has_no_agent_thread
    "$PERF_JAVA" map --options interval=100,file=asked.map "$PID"
    touch dead
    assert_obeys_sigterm
    [ "$(grep -c 'a write hangs' jvm.log)" = 2 ]
    grep -q Idle.work asked.map
}

@test "stop and record know the agent under any name" {
    need_perf
    local name
    for name in acme-perfmap.so libacme.so; do
        cp "$AGENT" $name
        start_java "${STACKS[@]}" "-agentpath:$WORK/$name=msig,interval=0.05" Stacks 120 1
        says "kept by the JVM's agent" "$PERF_JAVA" record -d 0.1 "$PID"
        says "ok: " finding inline-data "$PERF_JAVA"
        [ "$(agent_status interval_ms)" = 50 ]
        "$PERF_JAVA" stop "$PID"
        [ "$(agent_status active)" = false ]
        await has_no_agent_thread
        kill "$PID"
    done
}

@test "stop gives the table's memory back to the system" {
    start_java "${MANY[@]}" -XX:+UseSerialGC Many 10000 120
    "$PERF_JAVA" map --options msig,sourcepos "$PID"
    local table before
    table=$(agent_status memory)
    before=$(anonymous_memory)
    "$PERF_JAVA" stop "$PID"
    at_least 75 $((before - $(anonymous_memory))) "$table"
}
