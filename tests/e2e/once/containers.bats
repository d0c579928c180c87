#!/usr/bin/env bats
# JVMs in other namespaces and of other users.

load ../helpers

OWN_TMP='mount -t tmpfs tmpfs /tmp'

@test "in a container the map is inside and outside, and perf finds it after the container has gone" {
    need_perf
    contain "-pfm --mount-proc" "$OWN_TMP"
    start_java "${STACKS[@]}" Stacks 120 1
    "$PERF_JAVA" list --json | jq -e ".[] | select(.pid == $PID) | .inner_pid == 1 and .container and .main == \"Stacks\""
    perf record -q --no-bpf-event -e cpu-clock -o perf.data -p "$PID" -- sleep 0.3
    [ "$("$PERF_JAVA" map "$PID")" = "$MAP" ]
    cmp "$MAP" "/proc/$PID/root/tmp/perf-1.map"
    assert_no_litter 1
    kill -KILL "$PID"
    await has_ended "$PID"
    perf report -i perf.data --stdio | grep -q Stacks.leaf
}

@test "only the pid namespace differs" {
    contain -pf true
    LITTER+=(/tmp/perf-1.map /tmp/.java_pid1 /tmp/hsperfdata_root/1)
    start_idle
    assert_maps_idle
    cmp "$MAP" /tmp/perf-1.map
}

@test "only the mount namespace differs" {
    contain -m "$OWN_TMP"
    start_idle
    assert_maps_idle
    cmp "$MAP" "/proc/$PID/root$MAP"
    assert_maps_idle --no-agent
    cmp "$MAP" "/proc/$PID/root$MAP"
}

@test "only the root differs, and its /tmp is a link that must be followed inside it" {
    mkdir outside
    contain_in_root "mkdir -p .$WORK/outside; ln -s $WORK/outside tmp"
    start_idle
    nsenter -m -t "$PID" "$PERF_JAVA" map "$PID"
    grep -q Idle.work "$MAP"
    cmp "$MAP" "/proc/$PID/root$WORK/outside/perf-$PID.map"
    [ -z "$(ls -A outside)" ]
    assert_unharmed
}

@test "from a sidecar that shares only the pid namespace" {
    contain "-pfm --mount-proc" "$OWN_TMP"
    start_idle
    nsenter -p -t "$PID" unshare -m --mount-proc sh -ec "exec 9<'$PERF_JAVA'; $OWN_TMP; /proc/self/fd/9 map Idle; cp /tmp/perf-1.map ."
    grep -q Idle.work perf-1.map
    assert_unharmed
}

@test "the same user needs no root, and another is told so" {
    need_root
    cp "$PERF_JAVA" .
    LAUNCHER=("${NOBODY[@]}")
    start_idle
    "${NOBODY[@]}" ./perf-java map "$PID"
    grep -q Idle.work "$MAP"
    fails_with "run as that user or as root" setpriv --reuid 1234 --regid 1234 --clear-groups ./perf-java map --timeout 1 "$PID"
}

@test "a rootless container, from its user and from root" {
    contain "-Urpfm --mount-proc" "$OWN_TMP"
    "${NOBODY[@]}" unshare -Ur true || skip "users cannot make user namespaces here"
    LAUNCHER=("${NOBODY[@]}" "${LAUNCHER[@]}")
    cp "$PERF_JAVA" .
    start_idle
    "${NOBODY[@]}" ./perf-java map "$PID"
    grep -q Idle.work "$MAP"
    rm "/proc/$PID/root/tmp/.java_pid1"
    assert_maps_idle
}

@test "a noexec /tmp sends the agent elsewhere, and noexec everywhere still gives a map" {
    contain -m "$OWN_TMP -o noexec"
    start_idle
    assert_maps_idle
    grep -q '/var/tmp/.*libperfmap-[0-9a-f]\{16\}\.so' "/proc/$PID/maps"
    assert_no_litter

    need_jdk 11
    contain -m "$OWN_TMP -o noexec; mount -t tmpfs -o noexec tmpfs /dev/shm; mount -t tmpfs -o noexec tmpfs /run
        mount --bind -o noexec /var/tmp /var/tmp; cd /tmp"
    start_idle
    assert_maps_from_outside "/tmp: mounted noexec"
}

@test "a full /tmp keeps the old map, and -o still works" {
    contain -m "$OWN_TMP -o size=2m"
    start_idle
    assert_maps_idle
    cp "$MAP" old.map
    fails_with "No space left" cp /dev/zero "/proc/$PID/root/tmp/filler"
    fails_with "No space left on device; free some space" "$PERF_JAVA" map --inline "$PID"
    cmp old.map "/proc/$PID/root$MAP"
    "$PERF_JAVA" map -o new.map "$PID"
    grep -q Idle.work new.map
    assert_no_litter
    assert_unharmed
}

@test "a /tmp that is read-only or out of inodes gets no signal" {
    contain -m "$OWN_TMP -o ro"
    start_idle
    assert_maps_from_outside read-only
    assert_untouched
    contain -m "$OWN_TMP -o nr_inodes=2"
    start_idle -XX:-UsePerfData
    fails_with "No space left" "$PERF_JAVA" map "$PID"
    assert_unharmed
}
