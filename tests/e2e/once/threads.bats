#!/usr/bin/env bats
# `perf-java threads`: its text, a real server, and what it does with fewer rights.

load ../helpers
load ../threads
load cgroups

@test "threads agrees with jstack on a real Tomcat" {
    start_tomcat Shop
    assert_agrees_with_jstack 18
    [ "$(jq '[.groups[] | select(.lock.owner.name == "main") | .threads[]] | length' dump.json)" = 12 ]
}

names_in_dump() {
    "$PERF_JAVA" threads --json "$@" "$PID" | jq -r '[.groups[].threads[].name] | sort | join(" ")'
}

@test "the text groups 2,000 equal stacks, and puts a deadlock first, with attach turned off" {
    start_java -XX:+DisableAttachMechanism Stuck 120 2000
    timeout 20 "$PERF_JAVA" threads "$PID" >dump.txt
    head -n 1 dump.txt | grep -E "^JVM $PID: 20[0-9]{2} threads in [0-9]{2} groups, [0-9]+ running, 2 in DEADLOCK$"
    [[ $(sed -n 3,4p dump.txt) = '"holds-left" tid='*' daemon'$'\n''  WAITING, parked for '*', held by "holds-right" tid='*': DEADLOCK' ]]
    [[ $(grep -A 4 '^2000 threads:' dump.txt | tail -n 1) = '... and 1997 more of idle-worker-of-the-pool-*' ]]
    [ "$(wc -l <dump.txt)" -lt 150 ]
    refute grep -E 'call_stub|start_thread|pthread_cond' dump.txt
    grep -E '^  "VM Thread" tid=[0-9]+ +[^ ]' dump.txt
    "$PERF_JAVA" threads --full "$PID" >full.txt
    [[ $(grep -A 11 '^2000 threads:' full.txt | tail -n 1) = '"idle-worker-of-the-pool-10" '* ]]
    grep -q call_stub full.txt
    [ "$(names_in_dump --thread '^(holds-right|notified)$')" = 'holds-left holds-right notified' ]
    "$PERF_JAVA" threads --thread '^notified$' "$PID" >chosen.txt
    [[ $(cat chosen.txt) = "JVM $PID: 1 of 20"*', 2 in DEADLOCK'*'held by "notifier" tid='* ]]
    [ "$(names_in_dump --java-only --thread '^(main|VM Thread|Signal Dispatcher)$')" = main ]
    [ "$("$PERF_JAVA" threads --json --java-only "$PID" | jq -c '[.groups[].frames[].kind] - ["marker"] | unique')" = '["java"]' ]
    fails_with "has a name that matches 'nobody'" "$PERF_JAVA" threads --thread nobody "$PID"
    grep -qF "    at Stuck.outer(Stuck.java:$(grep -n '^ *middle(lock)' "$SOURCE/tests/java/Stuck.java" | cut -d: -f1))" dump.txt
    assert_unharmed
}

# A signal to continue wakes each thread. They then wait for the cgroup's next second, or for several.
dump_while_throttled() {
    limit_cpu 1000000
    kill -STOP "$PID"
    await refute grep -q '^State:.[^T]' "/proc/$PID"/task/*/status
    limit_cpu 1000
    sleep 0.1
    kill -CONT "$PID"
    take_dump
    limit_cpu 1000000
    [[ $(stack_of compiled) = 'marker:[unknown native frames];'* ]]
}

@test "blocked threads that have woken, and wait for a CPU, keep their locks" {
    need_root
    make_cgroup cpu
    start_java Stuck 120 0
    echo "$PID" >"$CGROUP/cgroup.procs"
    spawn hog.log sh -c "echo \$\$ >$CGROUP/cgroup.procs; exec sha1sum /dev/zero"
    PID=${STARTED[0]}
    await dump_while_throttled
    assert_locks_of_stuck
    [[ $(stack_of compiled) = *java:Stuck.inner\;java:Stuck.middle\;java:Stuck.outer\;* ]]
}

@test "in a container, threads have the host's ids and their own, kernel frames, and names that stay text" {
    contain "-pfm --mount-proc" true
    start_java Named 120
    take_dump
    [[ $(of_thread main '.threads[] | select(.name == "main") | .inner_tid') -lt 9 ]]
    [ -d "/proc/$PID/task/$(of_thread main '.threads[] | select(.name == "main") | .tid')" ]
    [[ $(stack_of Finalizer) = kernel:*futex*native*java:java.lang.Object.wait* ]]
    "$PERF_JAVA" threads --full "$PID" >dump.txt
    grep -qF '"café 世界 😀 a;b\x0a\x1b[31m<i>" tid=' dump.txt
    grep -qF '"[unnamed thread]" tid=' dump.txt
}

@test "a JVM that is stopped in the interpreter, a stub or compiled code has whole stacks" {
    for program in "-Xint Pool 120 0" "Javac 120"; do
        # shellcheck disable=SC2086 # words
        start_java $program
        for _ in {1..12}; do
            kill -STOP "$PID"
            await refute grep -q '^State:.[^T]' "/proc/$PID"/task/*/status
            take_dump
            knows_where_threads_wait || skip "this kernel cannot safely be asked where a thread has stopped"
            kill -CONT "$PID"
            stack_of main
            sleep 0.02
        done
        kill "$PID"
    done >stacks
    [ "$(grep -c 'java:\(Pool\|Javac\).main;stub:call_stub;.*native:JavaMain;' stacks)" -ge 21 ] || fail "$(cat stacks)"
}

@test "an ordinary user gets stacks without the kernel's part; without sampling, all but the running ones" {
    need_perf
    need_root
    need_sampling_for_users
    LAUNCHER=("${NOBODY[@]}")
    start_java Stuck 120 0 spin
    cp "$PERF_JAVA" "$BUILD/tests/no_sampling" .
    take_dump "${NOBODY[@]}" ./perf-java 2>notes
    sed -i '/native frames of waiting/d' notes
    [[ $(cat notes) = "perf-java: the kernel frames of waiting threads are missing; run as root"* && $(wc -l <notes) = 1 ]]
    [ -z "$("${NOBODY[@]}" ./perf-java threads --java-only "$PID" 2>&1 >/dev/null)" ]
    [[ $(stack_of spinner) = java:Stuck.spin\;* ]]
    take_dump ./no_sampling ./perf-java 2>notes
    sed -i '/native frames of waiting/d' notes
    [[ $(cat notes) = *"running threads are missing"*"seccomp filter forbids"* && $(wc -l <notes) = 1 ]]
    [[ $(stack_of spinner) = 'marker:[not caught];' && $(jq '.notes | map(select(test("running threads"))) | length' dump.json) = 1 ]]
    assert_locks_of_stuck
}

@test "threads says why it cannot read another user's JVM" {
    need_root
    start_idle
    cp "$PERF_JAVA" .
    fails_with "run as that user or as root" "${NOBODY[@]}" ./perf-java threads "$PID"
}
