# shellcheck shell=dash
# shellcheck disable=SC2154 # checks.sh sets jvm
# bin/perf-java.service under systemd, on Linux 5.10. That kernel counts BPF maps as locked memory, and has the CFS scheduler.
UNITS=/etc/systemd/system
KEPT=/var/lib/perf-java

# restart_service [LINE...]: with those lines added to the unit.
restart_service() {
    systemctl stop perf-java
    rm -rf "${KEPT:?}"/*
    printf '%s\n' '[Service]' "$@" >$UNITS/perf-java.service.d/test.conf
    systemctl daemon-reload
    logged=$(journalctl -q -o cat -t perf-java | wc -l)
    systemctl start perf-java
}

# says PATTERN: since that start.
says() {
    journalctl -q -o cat -t perf-java | tail -n +$((logged + 1)) >said
    grep -qE "$1" said
}

has_whole_stacks() {
    sleep 3
    perf-java flame -i $KEPT -o out.folded >/dev/null 2>&1 || return
    whole=$(count 'main;.*call_helper;call_stub;Pool\.main') all=$(count 'main;(\[broken|\[truncated|(.*;)?Pool\.)')
    [ "$all" -ge 100 ] && [ $((whole * 100)) -ge $((all * 90)) ] && [ "$(count do_syscall_64)" -gt 0 ]
}

# service_records [LINE...]: it warns of nothing but lost samples, which a busy host can cost the emulator.
service_records() {
    restart_service "$@"
    await 60 says . && says 'recording into' && await 120 has_whole_stacks
    local recorded=$?
    systemctl stop perf-java
    says . && cat said
    [ $recorded = 0 ] && ! grep -vE 'recording into|samples in|samples were lost' said &&
        [ "$(systemctl show -P NRestarts perf-java) $(systemctl show -P Result perf-java)" = '0 success' ]
}

runs_with_debians_remedy() {
    restart_service
    await 60 says 'CAP_SYS_ADMIN.*perf_event_paranoid=2' &&
        service_records AmbientCapabilities=CAP_SYS_ADMIN CapabilityBoundingSet=CAP_SYS_ADMIN
}

service_names_the_limit() {
    restart_service LimitMEMLOCK=64K
    await 60 says .
    systemctl stop perf-java
    cat said
    grep -q LimitMEMLOCK=infinity said && ! grep -E 'CAP_(BPF|PERFMON)' said
}

# with_capabilities 'NAME...' LIMIT ARGUMENT...: perf-java as a container would run it.
with_capabilities() {
    local capabilities="$1" limit="$2"
    shift 2
    printf '%s\n' '[Service]' Type=oneshot User=nobody "AmbientCapabilities=$capabilities" "LimitMEMLOCK=$limit" \
        WorkingDirectory=/tmp StandardOutput=truncate:/tmp/said "ExecStart=-/test/build/perf-java $*" >$UNITS/command.service
    systemctl daemon-reload
    systemctl start command
    cat said
}

commands_name_what_is_missing() {
    with_capabilities 'CAP_PERFMON CAP_BPF CAP_IPC_LOCK' 64K record -d 1 "$jvm"
    grep -q 'its own clock.*ulimit -l unlimited' said && ! grep CAP_BPF said || return
    with_capabilities 'CAP_PERFMON CAP_BPF CAP_IPC_LOCK' 64K check "$jvm"
    grep -q 'ulimit -l unlimited' said && ! grep CAP_BPF said || return
    with_capabilities 'CAP_PERFMON CAP_IPC_LOCK' 64K record -d 1 "$jvm"
    grep -q 'its own clock.*CAP_BPF' said || return
    with_capabilities 'CAP_PERFMON CAP_BPF CAP_IPC_LOCK CAP_SYS_RESOURCE' 64K record -d 1 "$jvm"
    grep -q 'samples in' said && ! grep 'its own clock' said
}

threads_has_native_frames() {
    perf-java threads --full "$jvm" >dump 2>&1
    grep -q 'Parker::park' dump && ! grep 'native frames of waiting threads' dump
}

waits_name_their_system_call() {
    as_nobody "cd /tmp && /test/build/perf-java flame -e wall -d 2 --timeout 200 -o - $jvm" >out.folded
    [ "$(count 'Parker::park.*;sys_futex ')" -gt 0 ]
}

# The default of Debian 11's systemd, which came with this kernel.
echo DefaultLimitMEMLOCK=64K >>/etc/systemd/system.conf
mkdir -p /usr/local/bin $UNITS/perf-java.service.d
cp /test/build/perf-java /usr/local/bin
cp /test/bin/perf-java.service $UNITS

start_java as_nobody Pool 1400 2
check "the service runs with the remedy for Debian's kernel" runs_with_debians_remedy
echo 2 >/proc/sys/kernel/perf_event_paranoid
check "the service runs as it comes, and has whole stacks of another user's JVM" service_records
check "the service names the limit on locked memory if that is low" service_names_the_limit
check "record and check tell that limit from a missing capability" commands_name_what_is_missing
check "threads has the native frames of waiting threads" threads_has_native_frames
check "an ordinary user's waits end in their system call, as this kernel tells no function" waits_name_their_system_call
stop_java
