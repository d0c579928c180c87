#!/usr/bin/env bats
# A mount that hangs under one JVM holds up nothing but that JVM's native names.

load ../helpers
load ../crowd

# mount_hanging DIRECTORY MOUNT_POINT: inside the namespace. It hangs while the file "hang" exists.
mount_hanging() {
    [ -c /dev/fuse ] || skip "needs /dev/fuse"
    rm -f mount.log
    spawn mount.log "${INSIDE[@]}" "$BUILD/tests/hanging_mount" "$@" "$WORK/hang"
    await grep -qs . mount.log
    grep -qx mounted mount.log
}

before_teardown() {
    rm -f "$WORK/hang"
}

# Sets SPINNER to its pid inside.
start_on_hanging_library() {
    open_namespace
    mkdir files mounted
    cp "$BUILD/tests/libspin.so" files/
    mount_hanging files "$WORK/mounted"
    echo -Xmx64m >files/options
    local options=()
    [ "$JDK" -lt 11 ] || options=("@$WORK/mounted/options")
    # With critical natives, the JVM opens the library again when it compiles the call, and would hang itself.
    [ "$JDK" -gt 15 ] || options+=(-XX:-CriticalJNINatives)
    start_java "${options[@]}" Native 170 "$WORK/mounted/libspin.so"
    await grep -q loaded jvm.log
    SPINNER=$(inner_pid "$PID")
}

start_bystander() {
    start_java "${STACKS[@]}" Stacks 170 3
}

keep_all() {
    start_recorder "${INSIDE[@]}" "$PERF_JAVA" record --all --keep 1h --segment 1 -F 199 -o kept "$@"
}

assert_bystander_whole() {
    await shows 200 ';Stacks\.main;'
    share_at_least 95 'start_thread;.*JavaMain;' ';Stacks\.main;' out.folded
    refute grep 'lost' record.log
}

@test "a library that hangs costs only its own names, which come once it answers" {
    start_on_hanging_library
    start_bystander
    touch hang
    keep_all --on-segment echo
    await grep -q 'libspin.so does not answer' record.log
    assert_bystander_whole
    await shows 50 '^Native .*;Native\.spin;.*\[libspin\.so\] \d+$'
    await grep -q "^$WORK/kept/.*data$" record.log

    rm hang
    await shows 50 ';JavaMain;.*;Native\.spin;Java_Native_spin;spin_natively'

    # The recorder holds none of those files, so it does not wait to close them.
    touch hang
    stop_recorder
}

@test "a recording of a JVM whose library and /tmp hang ends on time, and at an interrupt" {
    start_on_hanging_library
    "${INSIDE[@]}" "$PERF_JAVA" map --agent -o first.map "$SPINNER" # record would ask an agent that is there
    LITTER+=("/tmp/.java_pid$SPINNER")
    mkdir empty
    mount_hanging empty /tmp
    cp "$PERF_JAVA" .
    touch hang
    local began=$SECONDS
    # The pipe ends only if no process that hangs holds it.
    run "${INSIDE[@]}" ./perf-java flame -d 1 -F 2999 -o out.folded "$SPINNER"
    [[ $status = 0 && $output = *'libspin.so does not answer'*'its /tmp does not answer'* ]]
    [[ $((SECONDS - began)) -lt 20 && $(recorded_time) -lt 2000 && $(account 'lost by perf') = 0 ]]
    share_at_least 90 ';\[libspin\.so\] \d+$' '^main;' out.folded
    "${INSIDE[@]}" ./perf-java list | grep -q Native

    start_recorder "${INSIDE[@]}" ./perf-java record --keep 1h --segment 1 -o kept Native
    await grep -q 'libspin.so does not answer' record.log
    stop_recorder
}

@test "a JVM whose libjvm.so hangs is taken in once that answers, and the others at once" {
    open_namespace
    start_bystander
    copy_jdk
    mkdir files
    mv "$LIBJVM" files/
    mount_hanging files "${LIBJVM%/*}"
    "${INSIDE[@]}" cat "$LIBJVM" >/dev/null # so that the JVM itself goes on running
    start_java Native 170 "$BUILD/tests/libspin.so"
    await grep -q loaded jvm.log
    touch hang
    fails_with 'libjvm.so of JVM * does not answer; check' "${INSIDE[@]}" "$PERF_JAVA" record --timeout 1 "$(inner_pid "$PID")"
    keep_all
    await grep -q 'left out for now: the libjvm.so of JVM .* does not answer' record.log
    assert_bystander_whole
    [ "$(pgrep -c -P "$RECORDER")" -le 6 ]
    rm hang
    await shows 50 ';JavaMain;.*;Native\.spin;Java_Native_spin;spin_natively'
    stop_recorder
    [ "$(grep -c 'left out' record.log)" = 1 ]
}

@test "a JDK that hangs later holds up no reading of the JVM's memory" {
    open_namespace
    start_bystander
    copy_jdk
    mkdir files
    mv "$LIBJVM" files/
    mount_hanging files "${LIBJVM%/*}"
    start_java "${STACKS[@]}" Stacks 170 5
    keep_all
    await shows 100 '(;Stacks\.descend){5}'
    # The JVM is stopped, and so touches none of its pages. The recorder needs some of them for each segment.
    kill -STOP "$PID"
    touch hang
    # pidfd_open, and process_madvise with MADV_PAGEOUT.
    perl -e 'my $pidfd = syscall(434, 0 + shift, 0);
        /^(\w+)-(\w+) .*libjvm/ and syscall(440, $pidfd, my $range = pack("QQ", hex $1, hex($2) - hex $1), 1, 21, 0) while <>' \
        "$PID" "/proc/$PID/maps"
    await has_segments $(($(segments | wc -l) + 3))
    assert_bystander_whole
    stop_recorder
}
