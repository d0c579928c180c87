#!/usr/bin/env bats
# Targets that must come to no harm, and files that must not be trusted.

load ../helpers
load cgroups

start_impostor() {
    spawn "${LOG:-jvm.log}" "$BUILD/tests/impostor" "$@"
    await grep -qs ready "${LOG:-jvm.log}"
}

@test "a process that is not a JVM is never signalled, even with libjvm.so loaded" {
    start_impostor
    fails_with "is not a JVM" "$PERF_JAVA" map --timeout 0.3 "$PID"
    assert_unharmed
    start_impostor map "$(find "$TEST_JDK/" -name libjvm.so | head -n 1)"
    fails_with "has not finished starting" "$PERF_JAVA" map --timeout 1 "$PID"
    assert_unharmed
    fails_with "no process 99999999" "$PERF_JAVA" map 99999999
}

@test "OpenJ9 is named as unsupported" {
    cp "$BUILD/tests/libguest.so" libj9vm29.so
    start_impostor map libj9vm29.so
    fails_with "OpenJ9 JVM, which is unsupported" "$PERF_JAVA" map "$PID"
    assert_unharmed
}

@test "a JVM of another ELF class or machine is not given the agent" {
    copy_jdk
    start_idle
    for offset in 18 4; do
        dd if="$TEST_JDK/lib/server/libjvm.so" of=jdk/lib/server/libjvm.so bs=64 count=1 conv=notrunc status=none
        printf '\001' | dd of=jdk/lib/server/libjvm.so bs=1 seek=$offset conv=notrunc status=none
        assert_maps_idle
        [[ $output = *"another ELF class or machine"* ]]
    done
    refute grep -q libperfmap "/proc/$PID/maps"
}

@test "nothing fires when a stopped JVM resumes" {
    start_idle
    for socket in closed open; do
        kill -STOP "$PID"
        await grep -q '^State:.T' "/proc/$PID/status"
        fails_with "is stopped" "$PERF_JAVA" map --agent "$PID"
        kill -CONT "$PID"
        "$PERF_JAVA" attach "$PID" jcmd VM.uptime
        [ ! -e "$MAP" ] || fail "a map appeared with the socket $socket"
    done
    assert_unharmed
}

@test "nothing fires when a frozen JVM thaws" {
    need_root
    start_idle
    freeze_jvm
    fails_with "frozen" "$PERF_JAVA" map --agent "$PID"
    assert_maps_from_outside frozen
    rm "$MAP"
    # From where its cgroup cannot be seen, the signal is sent, and must turn out harmless.
    fails_with "in time" unshare -m sh -c "mount -t tmpfs tmpfs /sys/fs/cgroup; '$PERF_JAVA' map --agent --timeout 0.3 $PID"
    echo 0 >"$CGROUP/cgroup.freeze"
    await test -S "/tmp/.java_pid$PID"
    [ ! -e "$MAP" ]
    assert_maps_idle --agent
}

@test "a request that timed out does nothing later" {
    start_idle
    assert_maps_idle
    rm "$MAP"
    fails_with "in time" "$PERF_JAVA" attach --timeout 0.2 "$PID" load "$BUILD/tests/libguest.so" true sleep
    fails_with "in time" "$PERF_JAVA" map --agent --timeout 0.2 "$PID"
    "$PERF_JAVA" attach "$PID" jcmd VM.uptime
    [ ! -e "$MAP" ]
    assert_maps_idle
    assert_no_litter
}

@test "a JVM that does not answer in time is read from outside" {
    start_idle
    fails_with "in time" "$PERF_JAVA" attach --timeout 0.2 "$PID" load "$BUILD/tests/libguest.so" true sleep
    assert_maps_from_outside "did not * in time" --timeout 0.1
}

@test "a JVM that dies mid-request" {
    start_idle
    fails_with "ended before it could answer" "$PERF_JAVA" attach "$PID" load "$BUILD/tests/libguest.so" true die
}

@test "DisableAttachMechanism in a file of options is seen without reading the JVM's memory" {
    need_root
    need_jdk 11
    printf '# a comment\r\n"-XX:+DisableAttachMechanism"\r\n' >options
    start_idle -XX:-UsePerfData @options
    fails_with DisableAttachMechanism blind "$PERF_JAVA" map "$PID"
    rm options
    fails_with "cannot tell" blind "$PERF_JAVA" map "$PID"
    assert_unharmed
}

@test "links and special files at our paths lead nowhere" {
    start_idle
    echo safe >victim
    for path in "$MAP" "/tmp/.java_pid$PID" "/tmp/.attach_pid$PID" ".attach_pid$PID"; do
        ln -s "$WORK/victim" "$path"
    done
    mkdir elsewhere
    ln -s "$WORK/elsewhere" "/tmp/.perf-java-$(id -u)-$PID"
    assert_maps_idle
    [[ $(cat victim) = safe && -z $(ls -A elsewhere) && ! -L $MAP ]]
    rm "$MAP"
    mkdir "$MAP"
    assert_maps_idle
    rm "$MAP"
    mkfifo "$MAP"
    assert_maps_idle
}

# In a directory of its own: a JVM opens each file there when it starts, and would hang on this one.
@test "a FIFO in place of hsperfdata is not waited for" {
    contain -m 'mkdir -p /tmp/hsperfdata_root; mount -t tmpfs -o mode=755 tmpfs /tmp/hsperfdata_root'
    start_idle
    local counters=/proc/$PID/root/tmp/hsperfdata_root/$PID
    rm "$counters"
    mkfifo "$counters"
    assert_maps_idle
}

@test "another user's trigger and library are not trusted" {
    need_root
    start_idle
    local planted=/tmp/.perf-java-0-$PID
    "${NOBODY[@]}" mkdir "$planted"
    cp "$BUILD/tests/libguest.so" "$planted/libperfmap-$(sha256sum <"$AGENT" | cut -c1-16).so"
    "${NOBODY[@]}" touch ".attach_pid$PID" "/tmp/.attach_pid$PID"
    assert_maps_idle
    refute grep -q guest jvm.log
}

@test "a socket of another process is refused, and a dead one is replaced" {
    start_idle
    local jvm=$PID
    LOG=impostor.log start_impostor listen "/tmp/.java_pid$jvm"
    fails_with "belongs to another process (pid $PID)" "$PERF_JAVA" map "$jvm"
    assert_obeys_sigterm
    PID=$jvm
    assert_maps_idle
}

@test "control characters from a JVM do not reach the terminal" {
    start_java "-Dx=$(printf '\033[2J')" Idle 120
    "$PERF_JAVA" attach "$PID" jcmd VM.command_line | grep -qF 'x=\x1b[2J'
    printf 'Main-Class: Idle\n' >manifest
    "$TEST_JDK/bin/jar" cfm app.jar manifest -C classes Idle.class
    mv app.jar "$(printf 'my \033app.jar')"
    start_java -jar "$WORK/$(printf 'my \033app.jar')" 120
    "$PERF_JAVA" list | grep -qF "$WORK/my \\x1bapp.jar"
}

@test "a file of options on which the JVM holds a lease stays closed, since opening it would send SIGIO" {
    need_jdk 11
    need_perf
    echo -Xmx64m >options
    start_idle "-agentpath:$BUILD/tests/liblease.so=options" -XX:VMOptionsFile=options
    "$PERF_JAVA" list | grep -E "^ *$PID .*Idle"
    "$PERF_JAVA" map "$PID"
    "$PERF_JAVA" record -d 0.1 "$PID"
    assert_unharmed
    dd if=options iflag=nonblock status=none || true
    await has_ended "$PID"
}
