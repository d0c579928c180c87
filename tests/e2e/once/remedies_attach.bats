#!/usr/bin/env bats
# Remedies for a JVM that cannot be found, reached or given the agent.

load ../helpers
load remedies

OWN_TMP='mount -t tmpfs tmpfs /tmp'

@test "the JVM is among those that list shows, or that the error names" {
    become_user
    local main=Idle$$.jar target
    printf 'Main-Class: Idle\n' >manifest
    "$TEST_JDK/bin/jar" cfm "$main" manifest -C classes Idle.class
    start_java -jar "$main" 120
    for target in 99999999 0 NoSuchMain $$; do
        fails_with "\`perf-java list\` shows" "$PERF_JAVA" map --timeout 0.1 "$target"
    done
    warns "only root sees" "" setpriv --reuid $((USER_ID + 5000000)) ./perf-java list
    cured "$PERF_JAVA" list
    "$PERF_JAVA" map "$(awk -v main="$main" '$NF == main { print $1 }' <<<"$output")"

    start_java -jar "$main" 120
    fails_with "give one of these pids" "$PERF_JAVA" map "$main"
    "$PERF_JAVA" map "$(grep -oP 'pids: \K\d+' <<<"$output")"
}

@test "a JVM that is still starting, busy with an earlier request, or behind another's socket" {
    spawn jvm.log "$JAVA" -Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile=paused Idle 120
    local jvm=$PID
    await test -e paused
    fails_with "try again when it has" "$PERF_JAVA" map --timeout 0.1 "$jvm"
    rm paused
    await grep -q ^ready jvm.log

    touch "/tmp/.attach_pid$jvm"
    fails_with "earlier request to attach; retry with a longer --timeout" "$PERF_JAVA" map --agent --timeout 0.1 "$jvm"
    "$PERF_JAVA" map --timeout 30 "$jvm"

    rm "/tmp/.java_pid$jvm"
    spawn impostor.log "$BUILD/tests/impostor" listen "/tmp/.java_pid$jvm"
    await grep -qs ready impostor.log
    fails_with "remove the socket and retry" "$PERF_JAVA" map "$jvm"
    rm "/tmp/.java_pid$jvm"
    PID=$jvm MAP=/tmp/perf-$jvm.map assert_maps_idle
}

@test "the user needs its group, and root in a container each capability that is named" {
    become_user
    start_idle
    fails_with "run with its group too, gid $USER_ID" setpriv --reuid "$USER_ID" --regid 1234 --clear-groups ./perf-java map --timeout 0.1 "$PID"
    touch "/tmp/.java_pid$PID"
    fails_with "remove it and retry" "${AS_USER[@]}" ./perf-java map "$PID"
    rm "/tmp/.java_pid$PID"
    "${AS_USER[@]}" ./perf-java map "$PID"

    fails_with "run as that user or as root" with_only "" ./perf-java map --timeout 0.1 "$PID"
    local all lacking rest
    all=$(named_capabilities)
    for lacking in sys_ptrace setuid setgid kill dac_override; do
        rm -f "/tmp/.java_pid$PID"
        rest=$(tr , '\n' <<<"$all" | grep -vx $lacking | paste -sd,)
        fails_with "CAP_${lacking^^}" with_only "$rest" ./perf-java map --timeout 0.5 "$PID"
        with_only "$all" ./perf-java map "$PID"
    done
    fails_with "cannot connect*CAP_SETUID" with_only sys_ptrace,dac_override ./perf-java map "$PID"
    says "warning: the memory" finding walking with_only sys_ptrace ./perf-java
    says "ok: " finding walking with_only "$(named_capabilities)" ./perf-java
    assert_unharmed
}

@test "a /tmp that is read-only, full or missing is mended under the running JVM" {
    contain -m "$OWN_TMP -o ro"
    start_idle
    fails_with "mount a writable /tmp" "$PERF_JAVA" map --agent "$PID"
    inside mount -t tmpfs -o nr_inodes=2 tmpfs /tmp
    fails_with "give it a /tmp with room" "$PERF_JAVA" map "$PID"
    inside mount -o remount,nr_inodes=100 /tmp
    assert_maps_idle

    contain_in_root
    start_idle
    fails_with "has no /tmp*give it a writable one" "$PERF_JAVA" map --agent "$PID"
    mkdir "/proc/$PID/root/tmp"
    assert_maps_idle
}

@test "where nothing may be executed, a new /tmp lets the agent in" {
    need_perf
    need_jdk 11
    contain -m "$OWN_TMP; mount -t tmpfs -o noexec tmpfs /dev/shm; mount -t tmpfs -o noexec tmpfs /run
        mount --bind -o noexec /var/tmp /var/tmp; cd /run"
    start_idle
    "$PERF_JAVA" map "$PID"
    inside mount -o remount,noexec /tmp
    local remedy="mount a writable /tmp without noexec"
    warns "mounted noexec" "the map comes from" "$PERF_JAVA" map "$PID"
    fails_with "$remedy" "$PERF_JAVA" stop "$PID"
    fails_with "use -o in its place" "$PERF_JAVA" map --options file=x "$PID"
    "$PERF_JAVA" map -o x "$PID"
    run blind "$PERF_JAVA" record -d 0.1 --jitdump "$PID"
    [[ $status = 1 && $output = *"leave out --jitdump" ]]
    says "its own list*$remedy" blind "$PERF_JAVA" record -d 0.1 "$PID"
    fails_with "$remedy*leave out --agent" "$PERF_JAVA" record -d 0.1 --agent "$PID"
    "$PERF_JAVA" record -d 0.1 --jitdump "$PID"
    # The command may lie under /tmp itself.
    local launch=(inside env -C "$WORK" /proc/self/fd/9 record -- true)
    fails_with "$remedy" "${launch[@]}" 9<"$PERF_JAVA"

    inside mount -t tmpfs tmpfs /tmp
    cured "$PERF_JAVA" map "$PID"
    cured blind "$PERF_JAVA" record -d 0.1 "$PID"
    "$PERF_JAVA" stop "$PID"
    "${launch[@]}" 9<"$PERF_JAVA"
}

@test "attach's remedies, and the agent's for its limits" {
    become_user
    cp "$AGENT" .
    start_java "${MANY[@]}" -XX:+UseSerialGC Many 2000 120
    fails_with "see \`perf-java attach --help\`" "$PERF_JAVA" attach "$PID" Thread.print.with.locks
    says threaddump "$PERF_JAVA" attach --help
    fails_with "shorten it" perl -e 'exec @ARGV, ("x" x 100000) x 3' "$PERF_JAVA" attach "$PID" jcmd help
    "$PERF_JAVA" attach "$PID" jcmd help

    warns "the agent dropped" "--options maxmem=" "$PERF_JAVA" map --options maxmem=64k "$PID"
    cured "$PERF_JAVA" map --options "$(grep -o 'maxmem=[0-9]*m' <<<"$output")" "$PID"
    "$PERF_JAVA" map --options maxmem=64k "$PID"
    says "warning: *raise its memory cap: perf-java map" finding agent "$PERF_JAVA"
    # shellcheck disable=SC2086 # the arguments are words
    "$PERF_JAVA" ${output##*perf-java }
    says "ok: " finding agent "$PERF_JAVA"

    "${AS_USER[@]}" prlimit --pid "$PID" --nproc=1:
    fails_with "no room for another thread*raise the limit" "$PERF_JAVA" map --agent --options interval=1 "$PID"
    refute "$PERF_JAVA" attach "$PID" load "$WORK/libperfmap.so" true interval=1
    grep -q "cannot start a thread.*raise the JVM's limit on threads" jvm.log
    "${AS_USER[@]}" prlimit --pid "$PID" --nproc=1000:
    "$PERF_JAVA" map --options interval=1 "$PID"
    refute "$PERF_JAVA" attach "$PID" load "$WORK/libperfmap.so" true history
    grep -q 'needs reply=; use perf-java record' jvm.log
    "$PERF_JAVA" record -d 0.1 "$PID"
}

has_recordings() {
    [ "$(PID=$JVM agent_status recordings)" = "$1" ]
}

@test "a ninth recording can begin when one has ended" {
    need_perf
    start_idle
    JVM=$PID
    for i in {1..8}; do spawn "$i.log" "$PERF_JAVA" record --agent --stacks none -o "$i.data" "$JVM"; done
    await has_recordings 8
    fails_with "end one first" "$PERF_JAVA" record --agent -d 0.1 "$JVM"
    assert_obeys_sigterm
    await has_recordings 7
    "$PERF_JAVA" record --agent -d 0.1 "$JVM"
}

@test "check's remedies for flags, and stop's" {
    need_jdk 11
    local row
    start_idle -XX:-EnableDynamicAgentLoading
    local flags=()
    for row in dynamic-loading frame-pointers inline-data; do
        says "warning: *start the JVM with -XX:" finding $row "$PERF_JAVA"
        mapfile -t -O ${#flags[@]} flags < <(grep -o -- '-XX:+[A-Za-z]*' <<<"${output##*start the JVM with}")
    done
    start_idle -XX:-EnableDynamicAgentLoading "-agentpath:$AGENT=interval=0"
    fails_with "restart the JVM without the agent" "$PERF_JAVA" stop "$PID"

    start_idle "${flags[@]}"
    for row in dynamic-loading frame-pointers inline-data; do says "ok: " finding $row "$PERF_JAVA"; done
    says "nothing to stop" "$PERF_JAVA" stop "$PID"
    [ "$("$PERF_JAVA" map --inline "$PID" 2>&1)" = "$MAP" ]
}

@test "debug symbols in a file of their own satisfy check" {
    copy_jdk
    objcopy --only-keep-debug "$LIBJVM" symbols
    strip "$LIBJVM"
    [ -d /usr/lib/debug ] || skip "needs /usr/lib/debug"
    mkdir debug
    contain -m "mount --bind debug /usr/lib/debug"
    start_idle
    says "warning: *install the JDK's debug symbols" finding libjvm-symbols inside "$PERF_JAVA"
    install -D symbols "debug/.build-id/$(readelf -n "$LIBJVM" | sed -n 's,.*Build ID: \(..\)\(.*\),\1/\2,p').debug"
    says "ok: " finding libjvm-symbols inside "$PERF_JAVA"
}

@test "a JDK that was upgraded under the JVM needs a capability, or a restart" {
    become_user
    copy_jdk
    echo -Xbatch >options
    start_java -XX:-UsePerfData @options Idle 120
    rm options
    cp --remove-destination "$TEST_JDK/lib/server/libjvm.so" "$LIBJVM"
    local row remedy="with CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN), or restart the JVM"
    local usual=sys_ptrace,setuid,setgid,kill,dac_override
    fails_with "cannot tell*$remedy" with_only $usual ./perf-java map "$PID"
    for row in libjvm-symbols walking; do
        says "warning: *libjvm.so*cannot be read*$remedy" finding $row with_only $usual ./perf-java
        says "ok: " finding $row with_only $usual,checkpoint_restore ./perf-java
    done
    with_only $usual,checkpoint_restore ./perf-java map "$PID"
    start_idle -XX:-UsePerfData
    for row in libjvm-symbols walking; do says "ok: " finding $row "${AS_USER[@]}" ./perf-java; done
}
