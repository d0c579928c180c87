# shellcheck shell=bash
# shellcheck disable=SC2034 # start_java reads LAUNCHER
# The soak of -e nativemem and -e live, for its full form and its short one. Load tests/e2e/helpers.bash and soak.bash first.

is_answered() {
    [ ! -e ask ] || has_ended "$PID"
}

# Prints the number of hooks, once each of the load's threads has shown that it still runs.
hook_count() {
    touch ask
    await is_answered
    [ ! -e ask ] && tail -n 1 jvm.log | sed -n 's/^hooks //p'
}

has_hooks() {
    [ "$(hook_count)" -gt 0 ]
}

# memory_rounds COUNT SEED: of each event that this JDK has, side by side. Then nothing of ours is left.
memory_rounds() {
    local event lanes=() lane failed='' before
    before=$(descriptors)
    for event in "${EVENTS[@]}"; do
        SOAK_TARGET=$WORK "$SOURCE/tests/soak/memory_rounds" "$PID" "$event" "$1" $(($2 + ${#lanes[@]})) >>outcomes 3>&- &
        lanes+=($!)
    done
    for lane in "${lanes[@]}"; do wait "$lane" || failed=1; done
    if [ -n "$failed" ]; then
        head -n 60 hs_err_pid* 2>/dev/null
        fail "with SOAK_SEED=$SOAK_SEED" || return
    fi
    await no_strays
    await holds_nothing_of_ours "$before"
    [ "$(hook_count)" = 0 ] || fail "hooks are left in, or the JVM has ended: $(tail -n 1 jvm.log)"
}

# What the JVM holds, as "KIB MAPPINGS DESCRIPTORS THREADS". The load's own come and go, so each is the least of ten readings.
holdings() {
    for _ in {1..10}; do
        echo $(($(anonymous_memory) / 1024)) "$(wc -l <"/proc/$PID/maps")" "$(find "/proc/$PID/fd" -mindepth 1 | wc -l)" \
            "$(sed -n 's/^Threads:\s*//p' "/proc/$PID/status")"
    done | awk '{ for (i = 1; i <= 4; i++) if (NR == 1 || $i < least[i]) least[i] = $i } END { print least[1], least[2], least[3], least[4] }'
}

# soak_memory ROUNDS: so many recordings in all. The first fifth let the JVM settle.
soak_memory() {
    local began=$SECONDS recorder jvm each early late
    EVENTS=(nativemem)
    [ "$JDK" -lt 11 ] || EVENTS+=(live)
    each=$((($1 - 1) / ${#EVENTS[@]} + 1))
    LAUNCHER=(env MALLOC_ARENA_MAX=2)
    start_java -Xcheck:jni -XX:+UseSerialGC -Xms32m -Xmx32m -XX:+AlwaysPreTouch -XX:TieredStopAtLevel=1 NativeLoad "$BUILD/tests"

    # The count must be able to tell, and a kill with the hooks in must not be left to chance.
    jvm=$PID
    spawn recorder.log "$PERF_JAVA" record -e nativemem "$jvm"
    recorder=$PID PID=$jvm
    await has_hooks
    kill -KILL "$recorder"
    await has_no_agent_thread

    memory_rounds $((each / 5)) "$SOAK_SEED"
    read -ra early < <(holdings)
    memory_rounds $((each - each / 5)) $((SOAK_SEED + 1000))
    read -ra late < <(holdings)
    echo "# JDK $JDK, ${EVENTS[*]}: $(sort outcomes | uniq -c | xargs), $((SECONDS - began)) s;" \
        "KiB, mappings, descriptors and threads went from ${early[*]} to ${late[*]}" >&3
    ((late[0] <= early[0] + 8192 && late[1] <= early[1] + 40 && late[2] <= early[2] + 2 && late[3] <= early[3] + 2)) ||
        fail "the JVM has grown"
    assert_unharmed
    refute grep -E '^(Exception in thread|libperfmap:)' jvm.log

    # The JVM ends in good order with the hooks in.
    spawn recorder.log "$PERF_JAVA" record -e "$(IFS=, && echo "${EVENTS[*]}")" "$jvm"
    recorder=$PID PID=$jvm
    await has_hooks
    await test -e "perf.data.$recorder.new.java/about.json"
    local status=0
    assert_obeys_sigterm
    wait "$PID" || status=$?
    [ $status = 143 ] || fail "the JVM ended with status $status"
    await has_ended "$recorder"
    wait "$recorder"
}
