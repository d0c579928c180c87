#!/usr/bin/env bats
# perf-java why, on programs whose headers give the right answers.

load ../helpers
load ../why
load cgroups

# On a full machine the looks cost more, and their budget leaves too few for phases of a few seconds.
# bats test_tags=alone
@test "why finds an incident's phases in what is left on by default, and nothing in its calm" {
    start_java -Xmx400m -XX:+UseG1GC Incident calm:4,lock:3,calm:2,io:4,calm:2,gc:5,calm:1
    "$PERF_JAVA" record --keep 1h --segment 10 -o "it's kept" "$PID" 2>record.log
    grep -F "flame -i 'it'\\''s kept' --from" record.log
    ask_why -i "it's kept"
    assert_finding '' lock Incident.readConfig config-reload Incident.reloadConfig
    assert_finding '' network Incident.callBackend
    assert_finding '' gc Incident.cleanUp janitor Incident.cleanUp
    jq -e '.findings[] | select(.id == "lock") | .from >= 2 and .from <= 5 and .to >= 6 and .to <= 9' why.json
    jq -e '.findings | all(.pool == "http-exec-*")' why.json
    jq -e '.pools[] | select(.name == "idle-pool-*") | .threads == 40 and .ms.idle > 100 * .ms.running' why.json
    assert_next_commands_work

    ask_why -i "it's kept" -e lock
    assert_finding '' lock Incident.readConfig

    # Times count from the directory's start, whatever the range.
    ask_why -i "it's kept" --from 13
    jq -e '[.pauses[] | select(.cause == "System.gc()")] | length > 0 and all(.at > 12)' why.json
    # Other work on the machine can make the threads queue for a CPU, which is a true finding.
    for end in 3 2; do
        ask_why -i "it's kept" --to $end
        refute grep -v ^cpu_queue findings.log
    done
    "$PERF_JAVA" why -i "it's kept" --to 2 | tee why.txt
    grep -E '^ +8 .*% .* http-exec-\*$' why.txt
}

@test "why records first, judges several JVMs apart, and names the thread that is late for safepoints" {
    start_idle
    local idle=$PID
    start_java -Xmx128m -Xmn16m -XX:+UseParallelGC Ttsp 120 500
    ask_why -d 4 "$idle" "$PID"
    assert_finding 0 safepoint Ttsp.checksum audit Ttsp.checksum
    jq -e --argjson pid "$PID" '(.jvms | length) == 2 and (.findings | all(.pid == $pid))' why.json
    assert_next_commands_work
}

@test "why blames long collections on the thread whose objects survive" {
    start_java -Xmx512m -XX:+UseG1GC GcSpikes 120
    ask_why -d 11 "$PID"
    assert_finding 0 gc GcSpikes.reloadCatalog catalog-refresh GcSpikes.reloadCatalog
    assert_next_commands_work
}

@test "why names a quota" {
    need_root
    start_java Quota 120
    make_cgroup cpu
    limit_cpu 200000
    echo "$PID" >"$CGROUP/cgroup.procs"
    ask_why -d 3 "$PID"
    assert_finding 0 throttled Quota.work
    assert_next_commands_work
}

@test "why says what it cannot judge in older recordings, in single events, and in folded stacks" {
    cp -r "$SOURCE"/tests/recordings/v{2,3,4,5} .
    "$PERF_JAVA" why -i v2/perf.data | grep 'Locks, deadlocks.*lacks wall'
    "$PERF_JAVA" why -i v3/wall.data | grep 'an earlier release'
    "$PERF_JAVA" why -i v3/lock.data | grep 'The use of the CPU'
    "$PERF_JAVA" why -i v4/kept | grep 'other pauses: the recording does not have them'
    "$PERF_JAVA" why -i v5/combined.data -e cpu | grep 'lacks wall'
    echo 'a;b 1' >in.folded
    fails_with 'nothing can be judged' "$PERF_JAVA" why -i in.folded
}
