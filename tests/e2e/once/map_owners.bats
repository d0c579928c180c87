#!/usr/bin/env bats
# No command takes a map, or a history, that is not its own.

load ../helpers
load recording

@test "an older recording's directory is ignored, and leaves the map alone" {
    start_busy
    for clock in "" --clockid=mono; do
        "$PERF_JAVA" record -d 0.3 "$JVM"
        perf record --no-bpf-event -B $clock -e cpu-clock -p "$JVM" -- sleep 0.3
        "$PERF_JAVA" map --options msig "$JVM"
        cp "$MAP" before.map
        run "$PERF_JAVA" report -- --stdio
        [[ $status = 0 && $output = *"belongs to another recording"*"Stacks."*"("* ]]
        cmp before.map "$MAP"
    done
}

@test "record leaves alone a map that an agent keeps, to the JVM's end, or that another tool wrote" {
    start_busy "-agentpath:$AGENT=unfoldall,msig"
    await grep -qF '::leaf(' "$MAP"
    run "$PERF_JAVA" record -d 0.3 "$JVM"
    [[ $status = 0 && $output = *"$MAP is kept by the JVM's agent"* ]]
    grep -qF '::leaf(' "$MAP"
    local map=$MAP
    start_recording
    kill "$JVM"
    wait "$PID"
    grep -qF '::leaf(' "$map"

    start_busy
    echo '1000 10 foreign' >"$MAP"
    chmod 644 "$MAP"
    run "$PERF_JAVA" record -d 0.3 "$JVM"
    [[ $status = 0 && $output = *"another tool"* && $(cat "$MAP") = '1000 10 foreign' ]]
    touch -d yesterday "$MAP"
    "$PERF_JAVA" record -d 0.3 "$JVM"
    grep -qF Stacks. "$MAP"
}

# borrows_map NAME [OPTION...]: top shows a name that fits this pattern, and then ends.
borrows_map() {
    spawn top.log "$PERF_JAVA" top "${@:2}" "$JVM" -- --stdio -d 1 -F 500
    await grep -qE "$1" top.log
    kill "$PID"
    wait "$PID"
}

@test "top names the innermost method, and gives the map back; report does not touch it" {
    start_busy "${EXACT[@]}"
    "$PERF_JAVA" record -d 0.3 "$JVM"
    echo '1000 10 foreign' >"$MAP"
    "$PERF_JAVA" report -- --stdio --no-children -g none | grep -qE 'Stacks\.(divide|shift)'
    borrows_map '\] Stacks\.(divide|shift)'
    borrows_map '\] Stacks\.leaf' --no-inline
    refute grep -E 'divide|shift' top.log
    [ "$(cat "$MAP"*)" = '1000 10 foreign' ]
    kill "$JVM"

    start_busy "-agentpath:$AGENT=unfoldall,msig,interval=0.05"
    borrows_map '\] Stacks\.(divide|shift)'
    grep -qF '::leaf(DI)D->LStacks;::shift(' "$MAP"
    refute grep -F Stacks.shift "$MAP"
}
