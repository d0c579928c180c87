#!/usr/bin/env bats
# Where the samples come from: any number of threads, any user, and nobody else's.

load ../helpers
load recording

# The JVM and the command, both as an ordinary user.
become_nobody() {
    need_root
    [ "$(sysctl -n kernel.perf_event_paranoid)" = 2 ] || skip "needs a kernel.perf_event_paranoid of 2"
    cp "$PERF_JAVA" .
    LAUNCHER=("${NOBODY[@]}")
    AS_NOBODY=("${NOBODY[@]}" ./perf-java)
}

# The capabilities on the rows of the manual's table that a recording needs.
documented_capabilities() {
    grep -E '^\| .(map|record).,' "$SOURCE/docs/containers.md" | sed 's/([^)]*)//g' | grep -oP 'CAP_\K\w+' | tr '[:upper:]' '[:lower:]' | sed 's/^/+/' | paste -sd,
}

finding() {
    jq -r ".findings[] | select(.id == \"$1\") | \"\(.level): \(.finding); \(.remedy)\"" <<<"$output"
}

@test "10,000 idle threads are no obstacle, for our clock, for perf's events, or for an ordinary user" {
    need_perf
    become_nobody
    start_java -Xss256k Pool 170 10000
    "$PERF_JAVA" flame -d 2 -F 1999 -o out.folded "$PID"
    share_at_least 90 ';Pool\.main;' '^main;' out.folded
    "$PERF_JAVA" flame -d 2 -F 1999 -e cpu-clock -o out.folded "$PID"
    share_at_least 90 ';Pool\.main;' '^main;' out.folded
    rm -r perf.data* out.folded
    run prlimit --nofile=1000 "${AS_NOBODY[@]}" flame -d 2 -F 1999 -o out.folded "$PID"
    [[ $status = 0 && $output = *"threads that had used the least CPU were left out"* ]]
    share_at_least 90 ';Pool\.main;' '^main;' out.folded
}

# It would leave another test's JVM too few samples.
# bats test_tags=alone
@test "no sample is lost to 64 busy threads, and the samples add up to the JVM's CPU time" {
    need_root
    start_java "${STEADY[@]}" Steady 120 64
    run "$PERF_JAVA" flame -d 2 -o out.folded "$PID"
    [[ $status = 0 && $(account 'lost by perf') = 0 && $output =~ "of the JVM's "([0-9]+) ]]
    at_least 90 "$(account 'CPU ms sampled')" "${BASH_REMATCH[1]}"
    at_least 90 "${BASH_REMATCH[1]}" "$(account 'CPU ms sampled')"
    share_at_least 99 '^worker-\d+;.*Thread\.run;' ';Steady\.down' out.folded
}

# The kernel counts locked memory for each user, so another test's recording can take all of root's.
# bats test_tags=alone
@test "with exactly the capabilities in the manual, Docker's limit on locked memory and no perf, stacks are whole" {
    become_nobody
    start_busy
    run prlimit --memlock=65536 setpriv --inh-caps=-all --bounding-set="-all,$(documented_capabilities)" \
        env PATH=/nowhere "$PERF_JAVA" flame -d 1 -F 499 -o out.folded "$PID"
    [[ $status = 0 && $output != *"its own clock"* && $output != *missing* ]]
    share_at_least 99 '^main;.*JavaCalls::call_helper;call_stub[^;]*;Stacks\.main;' ';Stacks\.leaf' out.folded
}

@test "an ordinary user gets whole stacks, and hears what they lack" {
    need_perf
    become_nobody
    start_java Pool 120 0
    run "${AS_NOBODY[@]}" flame -d 5 -F 199 -o out.folded "$PID"
    [[ $status = 0 && $output = *"time in the kernel is missing"*"CPU time is missing"*"threads that live briefly"* ]]
    share_at_least 97 ';Pool\.main;' '^main;' out.folded
    run "${AS_NOBODY[@]}" record -d 0.3 -e context-switches -o switches.data "$PID"
    [[ $output = *"0 samples"*"did not happen outside the kernel"* && $output != *idle* ]]
    run "${AS_NOBODY[@]}" check --json "$PID"
    [[ $status = 0 && $(finding sampling) = warning:*CAP_BPF* && $(finding perf_event_paranoid) = warning:* ]]
}

assert_only_jvm_recorded() {
    perf script -i perf.data -G --show-mmap-events --show-task-events -F pid | awk '$1 != -1 { print $1 }' | sort -u >pids
    [ "$(cat pids)" = "$1" ]
    share_at_least 90 ';Stacks\.leaf' . out.folded
}

@test "nothing of another process is recorded, from the host or from a container beside the JVM" {
    need_perf
    spawn neighbour.log sh -c 'while :; do /bin/true; done'
    need_root
    LAUNCHER=(unshare -pfm --mount-proc)
    start_busy
    run "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
    [[ $status = 0 && $output != *"its own clock"* ]]
    assert_only_jvm_recorded "$PID"
    LITTER+=(/tmp/perf-1.map /tmp/.java_pid1)
    run nsenter -t "$PID" -p -m -w sh -c "timeout 3 sh -c 'while :; do /bin/true; done' & '$PERF_JAVA' flame -d 1 -o out.folded 1"
    [[ $status = 0 && $output != *"its own clock"* ]]
    assert_only_jvm_recorded 1
    grep -q '^main;' out.folded
}

@test "a launched command's other processes are sampled and named too" {
    need_perf
    "$PERF_JAVA" flame -o out.folded -- sh -c 'head -c 300M /dev/zero | md5sum; true'
    share_at_least 90 '^md5sum;.*__libc_start' '^md5sum;' out.folded
}

@test "a library that is loaded during the recording is named, and stays so after it has been replaced" {
    need_perf
    start_java Native 120 "$WORK/libspin.so"
    JVM=$PID
    start_recording
    cp "$BUILD/tests/libspin.so" new.so
    mv new.so libspin.so
    await grep -q loaded jvm.log
    sleep 0.5
    kill -INT "$PID"
    wait "$PID"
    kill -KILL "$JVM"
    cp --remove-destination "$BUILD/tests/libguest.so" libspin.so
    PATH=/nowhere "$PERF_JAVA" flame -o out.folded
    share_at_least 97 ';Native\.main;Native\.spin;Java_Native_spin;spin_natively' ';Native\.spin|spin_natively|libspin' out.folded
}

@test "our native and kernel names are perf's, the records are in order, and perf finds the sample times" {
    need_perf
    need_root
    spawn jvm.log "$JAVA" Javac 120
    "$PERF_JAVA" flame -d 2 -o ours.folded "$PID"
    kill "$PID"
    perf report -D -i perf.data --disable-order | awk '/PERF_RECORD_SAMPLE/ { print $1 }' >stored
    at_least 99 "$(awk '$1 >= last; { last = $1 }' stored | wc -l)" "$(wc -l <stored)"
    "$PERF_JAVA" report -- --stdio -g none --time 43%-50% | grep -q 'time slices'
    perf buildid-list -i perf.data | grep -q 'libjvm\.so'

    rm perf.data.java/native.names
    "$PERF_JAVA" flame -o perf.folded
    # Of a function's several names, perf may choose another.
    at_least 95 "$(count . <(grep -xFf perf.folded ours.folded | grep '::'))" "$(count :: ours.folded)"
    [ "$(count ';asm_' ours.folded)" = "$(count ';asm_' perf.folded)" ]
}

@test "kill -9 costs at most the last second" {
    start_busy
    spawn record.log "$PERF_JAVA" record -F 49 "$JVM"
    await compgen -G 'perf.data.*.new'
    local used
    used=$(cpu_ticks)
    sleep 3.5
    kill -KILL "$PID"
    used=$(($(cpu_ticks) - used))
    "$PERF_JAVA" flame -i "perf.data.$PID.new" -o out.folded
    [ "$(count 'call_helper;.*;Stacks\.leaf' out.folded)" -ge $(((used - 100) * 49 / 100)) ]
}

cpu_ticks() {
    awk '{ print $14 + $15 }' "/proc/$JVM/stat"
}

@test "if perf is killed the status is 1, and an empty recording displaces nothing" {
    start_busy
    for signal in KILL TERM; do
        start_recording -e cpu-clock
        kill -$signal "$(pgrep -P "$PID")"
        refute wait "$PID"
        grep -q 'ended early: perf record was ended by signal' record.log
        assert_good_recording
    done
    cp perf.data good.data
    run "$PERF_JAVA" record -d 0.1 -e alignment-faults "$JVM"
    [[ $status = 0 && $output = *"still the earlier recording"* ]]
    run "$PERF_JAVA" flame -d 0.1 -e alignment-faults "$JVM"
    [[ $status = 1 && ! -e flame.html ]]
    cmp perf.data good.data
    refute compgen -G 'perf.data.*.new*'
}

@test "while the command is suspended, perf's data takes a bounded amount of memory" {
    start_busy
    start_recording -e cpu-clock -F 10000
    local perf
    perf=$(pgrep -P "$PID")
    kill -STOP "$PID"
    await has_ended "$perf"
    [ "$(stat -L -c %b "$(find "/proc/$PID/fd" -lname '*records*' | head -n 1)")" -le $((257 * 2048)) ]
    kill -CONT "$PID"
    refute wait "$PID"
    grep -q 'were not read for too long' record.log
}

# fake_perf SHELL_COMMANDS: the next perf on PATH.
fake_perf() {
    printf '#!/bin/sh\n%s\n' "$1" >perf
    chmod +x perf
    PATH=$WORK:$PATH
}

@test "damaged output from perf, and a perf that is too old, are named as such" {
    start_busy
    cp "$SOURCE/tests/recordings/v1/perf.data" damaged
    dd if=/dev/zero of=damaged bs=1k seek=20 count=8 conv=notrunc status=none
    fake_perf 'cat damaged >&4; echo >&3; read -r line; exit 0'
    run "$PERF_JAVA" record -d 0.3 -e page-faults "$JVM"
    [[ $status = 1 && $output = *"wrote something that cannot be read"* ]]
    # shellcheck disable=SC2016 # for the fake
    fake_perf '[ "$1" != --version ] || exec echo perf version 4.19.0; echo --event --pid; exit 129'
    fails_with "4.19.0 is too old; install perf 5.3" "$PERF_JAVA" record -e page-faults "$JVM"
}

@test "perf's own buffers stay within the bound, and those that it overwrites are refused" {
    need_perf
    need_root
    start_java Pool 120 300
    JVM=$PID
    spawn record.log prlimit --as=2000000000 "$PERF_JAVA" record "$JVM" -- --per-thread
    await has_samples
    [ "$(perl -ne '$sum += hex($2) - hex($1) if /^(\w+)-(\w+).*perf_event/; END { print $sum >> 20 }' "/proc/$(pgrep -P "$PID")/maps")" -le 256 ]
    fails_with "would overwrite" "$PERF_JAVA" record -o other.data -e cpu-clock/overwrite/ "$JVM"
    run "$PERF_JAVA" record "$JVM" -- --overwrite
    [[ $status = 2 && $output = *--overwrite* ]]
    start_java -Xss256k Pool 120 2000
    fails_with "leave out --per-thread" prlimit --as=2000000000 "$PERF_JAVA" record -o other.data "$PID" -- --per-thread
}

@test "a shifted clock, the JVM's or ours, changes no name" {
    need_root
    [ -e /proc/self/timens_offsets ] || skip "needs time namespaces"
    LAUNCHER=(unshare -fT --monotonic 100000)
    start_java "${CHURN[@]}" Churn 120 200
    for mode in --no-agent --agent; do
        for shift in 0 500; do
            run unshare -fT --monotonic $shift "$PERF_JAVA" record -d 1.5 $mode "$PID"
            assert_churn_named "$(account 'of those, named')" "$(account 'in generated code')"
        done
    done
}

@test "check finds out by trying what stands in the way of sampling" {
    need_root
    start_java Pool 120 300
    run "$PERF_JAVA" check --json "$PID"
    [[ $status = 0 && $(finding sampling) = ok:* && $(finding perf) = ok:* ]]
    run "$BUILD/tests/no_sampling" "$PERF_JAVA" check --json "$PID"
    [[ $status = 1 && $(finding sampling) = error:*seccomp*PERFMON* ]]
    fails_with seccomp "$BUILD/tests/no_sampling" "$PERF_JAVA" record "$PID"

    local lesser=(setpriv --inh-caps=-all "--bounding-set=-perfmon,-sys_admin,-bpf,-sys_resource,-ipc_lock")
    run prlimit --memlock=65536 "${lesser[@]}" "$PERF_JAVA" check --json "$PID"
    [[ $(finding sampling) != ok:* && $(finding locked-memory) != ok:* ]]
    run prlimit --nofile=100 "${lesser[@]}" "$PERF_JAVA" check --json "$PID"
    [[ $status = 1 && $(finding sampling) = error:* ]]
}

has_late_copies() {
    "$PERF_JAVA" flame -i perf.data.*.new -o out.folded &>flame.log &&
        [ "$(count ';Gaps\.main;.*;Gaps\.buffered;' out.folded)" -gt 20 ]
}

# bats test_tags=alone
@test "a real-time thread that never leaves its CPU does not keep a recording with late copies from ending" {
    need_root
    [ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
    chrt -f 2 true 2>/dev/null || skip "needs the right to real-time priority"
    LAUNCHER=(taskset -c "$(allowed_cpu 0)")
    start_java "-Dlibrary=$BUILD/tests/libgaps.so" -Xint Gaps 60 buffered
    local jvm=$PID
    spawn spinner.log taskset -c "$(allowed_cpu 1)" chrt -f 2 perl -e 'alarm 30; 1 while 1'
    local spinner=$PID
    # The recorder can itself be stuck behind the spinner for a while, before it has begun the late copies.
    spawn record.log "$PERF_JAVA" record "$jvm"
    await has_late_copies
    kill "$PID"
    await has_ended "$PID"
    wait "$PID"
    refute has_ended "$spinner"
    kill "$spinner"
}
