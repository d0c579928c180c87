#!/usr/bin/env bats
# Remedies for sampling that is refused, and for a recording that is worse than it could be.

load ../helpers
load recording
load remedies

MAY_LOCK=(--inh-caps=+ipc_lock --ambient-caps=+ipc_lock)

assert_whole_stacks() {
    "$PERF_JAVA" flame -o out.folded
    grep -q ';Stacks\.main;.*;Stacks\.leaf' out.folded
}

@test "each capability that is named brings what was missing" {
    need_root
    need_paranoia
    [ "$(sysctl -n kernel.kptr_restrict)" -lt 2 ] || skip "needs a kernel.kptr_restrict below 2"
    start_busy
    local record=("$PERF_JAVA" record -d 0.1 "$PID")
    # A process may inspect another only if it has all of that one's capabilities, or this.
    local least=sys_ptrace
    warns "time in the kernel is missing" CAP_PERFMON with_only $least "${record[@]}"
    cured with_only $least,perfmon "${record[@]}"
    warns "each thread had its own clock" "CAP_PERFMON and CAP_BPF" with_only $least,perfmon "${record[@]}"
    cured with_only $least,perfmon,bpf "${record[@]}"
    warns "what happens in the kernel is missing" CAP_PERFMON with_only $least "${record[@]}" -e page-faults
    cured with_only $least,perfmon "${record[@]}" -e page-faults

    local row
    for row in sampling perf_event_paranoid kptr_restrict locked-memory; do
        says "warning: *CAP_" finding $row with_only $least prlimit --memlock=$((1 << 20)) "$PERF_JAVA"
        says "ok: " finding $row with_only "$least,$(named_capabilities)" prlimit --memlock=$((1 << 20)) "$PERF_JAVA"
    done
}

@test "only the real user, or root, may sample" {
    need_paranoia
    become_user
    start_busy
    fails_with "run as its user, or as root" setpriv --ruid 1234 --euid "$USER_ID" --regid "$USER_ID" --clear-groups ./perf-java record -d 0.1 "$PID"
    "${AS_USER[@]}" ./perf-java record -d 0.1 "$PID"
}

@test "a tracepoint needs root with CAP_PERFMON, and tracefs" {
    need_paranoia
    become_user
    start_busy
    local record=(./perf-java record -d 0.1 -e syscalls:sys_enter_write "$PID")
    local access=sys_ptrace,setuid,setgid,kill,dac_override
    # perf believes the list of mounts, so covering the host's would not do.
    spawn mounts.log unshare -m sh -c 'umount -a -l -t tracefs,debugfs; mount -t tmpfs tmpfs /sys/kernel/debug
        mount -t tmpfs tmpfs /sys/kernel/tracing; echo ready; exec sleep 120'
    await grep -qs ready mounts.log
    local there=(inside env -C "$WORK") container=(setpriv --inh-caps=-all "--bounding-set=-all,+${access//,/,+},+perfmon")
    fails_with "mount -t tracefs tracefs /sys/kernel/tracing" "${there[@]}" "${container[@]}" "${record[@]}"
    inside mount -t tracefs tracefs /sys/kernel/tracing
    fails_with "run as root (in a container, with CAP_PERFMON and a mounted /sys/kernel/tracing)" "${there[@]}" "${AS_USER[@]}" "${record[@]}"
    "${there[@]}" "${container[@]}" "${record[@]}"
}

@test "a user's limits on locked memory and threads" {
    need_paranoia
    become_user
    start_busy
    local record=(./perf-java record -d 0.1 -o other.data "$JVM")
    fails_with "raise \`ulimit -u\`" "${AS_USER[@]}" prlimit --nproc=1 "${record[@]}"
    "${AS_USER[@]}" prlimit --nproc=1000 "${record[@]}"

    local limited=(prlimit --memlock=0 "${AS_USER[@]}")
    spawn record.log "${limited[@]}" ./perf-java record "$JVM"
    await has_samples
    fails_with "end this user's other recordings, raise \`ulimit -l\`, or run as root (in a container, with CAP_IPC_LOCK)" "${limited[@]}" "${record[@]}"
    prlimit --memlock=$((8 << 20)) "${AS_USER[@]}" "${record[@]}"
    "${limited[@]}" "${MAY_LOCK[@]}" "${record[@]}"
    assert_obeys_sigterm
    "${limited[@]}" "${record[@]}"
}

@test "many threads need file descriptors, and with --per-thread memory" {
    need_perf
    need_paranoia
    become_user
    start_java -Xss256k Pool 120 1100
    local record=(./perf-java record -d 0.1 "$PID") enough=$((1500 * $(getconf _NPROCESSORS_ONLN)))
    warns "were left out" "raise \`ulimit -Hn\`" prlimit --nofile=200 "${AS_USER[@]}" "${record[@]}"
    cured prlimit --nofile=$enough "${AS_USER[@]}" "${record[@]}"
    says "error: *raise \`ulimit -Hn\`, or run as root" finding sampling prlimit --nofile=200 "${AS_USER[@]}" ./perf-java
    says "ok: " finding sampling prlimit --nofile=200 ./perf-java

    fails_with "leave out --per-thread, or lower --stack-size" "${record[@]}" -- --per-thread
    prlimit --as=2000000000 "${record[@]}" --stack-size 4k -- --per-thread
    "${record[@]}" -- --sample-cpu
}

@test "perf's own buffers, and its clock for each thread" {
    need_perf
    need_paranoia
    become_user
    start_java Pool 120 50
    local limited=(prlimit --memlock=0 "${AS_USER[@]}") record=(./perf-java record -d 0.1 -e cpu-clock "$PID")
    fails_with "leave out --per-thread, raise \`ulimit -l\`" "${limited[@]}" "${record[@]}" -- --per-thread
    "${limited[@]}" "${MAY_LOCK[@]}" "${record[@]}" -- --per-thread
    # Room for a buffer for each CPU is not room for one for each thread.
    limited[1]=--memlock=$((7 << 20))
    prlimit --as=2000000000 "${limited[@]}" "${record[@]}" --stack-size 4k -- --per-thread
    limited[1]=--memlock=0
    fails_with "leave out perf's -m and --per-thread, raise" "${limited[@]}" "${record[@]}" -- -m 2M
    "${limited[@]}" "${MAY_LOCK[@]}" "${record[@]}" -- -m 2M
    "${limited[@]}" "${record[@]}"
    fails_with "leave out overwrite" "$PERF_JAVA" record -d 0.1 -e cpu-clock/overwrite/ "$PID"

    warns "CPU time is missing" "leave out -e" "$PERF_JAVA" flame -d 2 -F 299 -e cpu-clock -o out.folded "$PID"
    "$PERF_JAVA" flame -d 2 -F 299 -o out.folded "$PID"
    [ "$(count '^request;' out.folded)" -gt $(($(count . out.folded) / 4)) ]
}

@test "stacks that are truncated, cut or broken, and a history at its limit" {
    local limit
    limit=$(sysctl -n kernel.perf_event_max_stack)
    [ "$limit" -le 1024 ] || skip "needs a kernel.perf_event_max_stack that a copied stack can outgrow"
    DEPTH=$((limit + 20)) start_busy -XX:+PreserveFramePointer
    local record=("$PERF_JAVA" record -d 0.3)
    warns "raise --stack-size" "" "${record[@]}" --stack-size 1k "$PID"
    cured "${record[@]}" --stack-size 60k "$PID"
    warns "use --stacks copy, or raise" "" "${record[@]}" --stacks fp "$PID"
    "${record[@]}" --stacks copy "$PID"
    assert_whole_stacks
    warns "precise event" "leave out its :p, or use --stacks fp" "${record[@]}" -e cpu-clock:p "$PID"
    cured "${record[@]}" -e cpu-clock "$PID"
    cured "${record[@]}" -e cpu-clock:p --stacks fp "$PID"
    warns "reached its size limit" "raise --max-history" "${record[@]}" --agent --max-history 8k "$PID"
    cured "${record[@]}" --max-history 8m "$PID"
    kill "$PID"

    start_busy
    warns "without -XX:+PreserveFramePointer" "use --stacks copy" "${record[@]}" --stacks fp "$PID"
    cured "${record[@]}" --stacks copy "$PID"
    assert_whole_stacks
}

@test "a stack of large frames, deeper than a copy, is whole with frame pointers" {
    need_perf
    echo "public class Wide { static void down(int depth) { long $(seq -s, -f 'a%g = 0' 250);
        if (depth > 0) down(depth - 1); else for (System.out.println(\"ready\");;); }
        public static void main(String[] args) { down(100); } }" >Wide.java
    "$TEST_JDK/bin/javac" -d classes Wide.java
    start_java -Xint -XX:+PreserveFramePointer Wide
    warns "deeper than can be read" "--stacks fp, and raise kernel.perf_event_max_stack" "$PERF_JAVA" record -d 0.3 "$PID"
    cured "$PERF_JAVA" flame -d 1 --stacks fp -o out.folded "$PID"
    share_at_least 90 call_stub Interpreter out.folded
}

@test "where frame pointers were no choice, broken stacks do not send the user back to copies" {
    need_root
    start_busy
    warns "using frame pointers" "broken stacks*start the JVM with -XX:+PreserveFramePointer" blind "$PERF_JAVA" record -d 0.3 "$PID"
    [[ $output != *"--stacks copy"* ]]
    kill "$PID"
    start_busy -XX:+PreserveFramePointer
    blind "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
    share_at_least 90 call_stub 'Stacks\.leaf' out.folded
}

@test "where stacks cannot be copied or walked, frame pointers do" {
    need_root
    start_java -XX:+PreserveFramePointer -Xint Stacks 120 1
    local blind="mount --bind /dev/null /proc/$PID/mem; '$PERF_JAVA' record -d 0.1 $PID --stacks"
    fails_with "use --stacks fp" unshare -m sh -c "$blind copy"
    unshare -m sh -c "$blind fp"
}

jvm_ticks() {
    awk '{ print $14 + $15 }' "/proc/$JVM/stat"
}

jvm_faults_by_500() {
    awk '{ print int($10 / 500) }' "/proc/$JVM/stat"
}

has_reached() {
    [ "$("$METER")" -ge "$1" ]
}

# record_with_pause OPTION...: the command stands still while METER rises by 50: half a second of the JVM's CPU time.
record_with_pause() {
    : "${METER:=jvm_ticks}"
    spawn record.log "$PERF_JAVA" record "$JVM" "$@"
    await test -s "perf.data.$PID.new"
    kill -STOP "$PID"
    await has_reached $(($("$METER") + 50))
    kill -CONT "$PID"
    await has_reached $(($("$METER") + 20))
    assert_obeys_sigterm
    output=$(<record.log)
}

@test "samples are no longer lost at a lower rate, or with a smaller copy" {
    need_root
    # On one CPU, so that one buffer takes them all.
    LAUNCHER=(taskset -c "$(allowed_cpu 0)")
    start_busy
    record_with_pause -F 2000
    [[ $(account 'lost by perf') -gt 0 && $output = *"lower -F or --stack-size"* ]]
    record_with_pause -F 10
    [ "$(account 'lost by perf')" = 0 ]
    record_with_pause -F 2000 --stack-size 256
    [ "$(account 'lost by perf')" = 0 ]
    kill "$JVM"

    # That buffer holds some 8,000 samples, and the pause lasts for 25,000 events.
    start_java Faults 120
    JVM=$PID METER=jvm_faults_by_500
    local faults=(-e page-faults --stack-size $((16384 / $(getconf _NPROCESSORS_ONLN))))
    record_with_pause "${faults[@]}"
    [[ $(account 'lost by perf') -gt 0 && $output = *"take fewer events with \`-- -c 10\`"* ]]
    record_with_pause "${faults[@]}" -- -c 10
    [ "$(account 'lost by perf')" = 0 ]
}

@test "an idle JVM gives no samples, and one under load does" {
    need_perf
    start_idle
    run "$PERF_JAVA" flame -d 0.05 -F 10 "$PID"
    [[ $status = 1 && $output = *"was idle, so record for longer or under load"*"holds no samples"* ]]
    start_busy
    says Stacks. "$PERF_JAVA" flame -d 0.5 -o - "$PID"
}

@test "a command that hides its JVM is recorded by pid, and one that leaves processes can be tidied after" {
    need_perf
    warns "started no JVM" "record it by pid" "$PERF_JAVA" record -- env -u JAVA_TOOL_OPTIONS "$JAVA" Idle 0
    LAUNCHER=(env -u JAVA_TOOL_OPTIONS)
    start_busy
    cured "$PERF_JAVA" record -d 0.3 "$PID"
    assert_whole_stacks

    # shellcheck disable=SC2016 # for the inner shell
    says "remove its directory when they have ended" "$PERF_JAVA" record -o other.data -- sh -c 'sleep 120 >/dev/null 2>&1 3>&- & echo $! >pid'
    STARTED+=("$(<pid)")
    kill "$(<pid)"
    await has_ended "$(<pid)"
    local library
    library=$(grep -oP 'name \K/[^;]*' <<<"$output")
    rm "$library"
    rmdir "${library%/*}"
}

@test "after a later map, report still names the interpreted frames" {
    need_perf
    start_java -Xint Stacks 120 1
    "$PERF_JAVA" record -d 0.2 "$PID"
    "$PERF_JAVA" map "$PID"
    warns " 0x01000000000" "" perf report --stdio -g none
    cured "$PERF_JAVA" report -- --stdio -g none
    [[ $output = *Stacks.descend* ]]
}

@test "plain perf's recordings, made again as the warnings say" {
    start_busy -XX:+PreserveFramePointer
    local plain=(perf record -q --no-bpf-event -B -e cpu-clock -F 999 -p "$PID")
    "${plain[@]}" --call-graph dwarf,512 -- sleep 0.1
    "$PERF_JAVA" map "$PID"
    warns "show no callers" "perf record -g" "$PERF_JAVA" flame -o -
    "${plain[@]}" -g -- sleep 0.2
    cured "$PERF_JAVA" flame -o -
    [[ $output = *call_stub*Stacks.* ]]
}
