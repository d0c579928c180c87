#!/usr/bin/env bats
# What JFR files hold, as the JDK's parser reads them. tests/e2e/jfr.bats has the tool of each JDK.

load ../helpers

# to_jfr NAME OPTION...: writes NAME.jfr.
to_jfr() {
    "$PERF_JAVA" flame -o "$1.jfr" "${@:2}" >/dev/null
}

read_all_jfr() {
    "$JAVA" -XX:TieredStopAtLevel=1 "$SOURCE/tests/e2e/fixtures/FoldJfr.java" ./*.jfr
}

# Drops FoldJfr's notes on threads and frames, and sums equal stacks.
plain_stacks() {
    perl -ne 's/<virtual>|<[\w+ ]+ \([^>]*>//g; /(.*) (\d+)$/; $sum{$1} += $2; END { print "$_ $sum{$_}\n" for sort keys %sum }'
}

# assert_holds NAME TYPE_PATTERN OPTION...: those events in NAME.jfr have the stacks and weights that flame gives.
assert_holds() {
    "$PERF_JAVA" flame --lines "${@:3}" -o - 2>flame.log | plain_stacks >wanted
    [ -s wanted ]
    grep -oP "^(?:$2) \K.*" "$1.jfr.txt" | plain_stacks | diff - wanted
}

@test "JFR has each event of a stored recording of each version, with its stacks and weights, also of a selection" {
    need_jdk 11
    need_perf
    cp -r "$SOURCE"/tests/recordings/* .
    LITTER+=("/tmp/perf-$(basename v1/perf.data.java/*.history .history).map")
    local input range=(--from 0.9 --to 2.6) jvm
    for input in v*/*.data v*/kept v5/paused; do to_jfr "${input/\//-}" -i "$input"; done
    jvm=$(jq '.jvms[] | select(.main == "Allocs").pid' v5/combined.data.java/about.json)
    to_jfr range -i v5/paused "${range[@]}"
    to_jfr jvm -i v5/combined.data --jvm "$jvm"
    to_jfr signatures -i v5/overloads.data --signatures
    to_jfr event -i v5/combined.data -e alloc
    # These threads have no sample of cpu, which comes first.
    to_jfr thread -i v5/combined.data --thread ledger
    to_jfr resting -i v5/paused --thread Finalizer
    read_all_jfr

    for input in v{1,2,3,4,5}/perf.data v{4,5}/kept v5/{paused,combined.data,leaks.data,overloads.data}; do
        assert_holds "${input/\//-}" jdk.ExecutionSample -e cpu -i "$input"
    done
    for input in v3/wall.data v5/{paused,combined.data}; do
        assert_holds "${input/\//-}" perfjava.WallSample -e wall -i "$input"
    done
    for input in v3/lock.data v5/combined.data; do
        assert_holds "${input/\//-}" perfjava.LockSample -e lock -i "$input"
        assert_holds "${input/\//-}" 'jdk.JavaMonitorEnter(?=.*Stock )|jdk.ThreadPark(?=.*Lock )' -e lock -i "$input"
    done
    for input in v3/alloc.data v5/combined.data; do
        assert_holds "${input/\//-}" jdk.ObjectAllocationSample -e alloc -i "$input"
    done
    assert_holds v5-leaks.data perfjava.LiveObjectSample -e live -i v5/leaks.data
    assert_holds v5-leaks.data perfjava.NativeMemorySample -e nativemem -i v5/leaks.data
    assert_holds v5-virtual.data 'jdk.ThreadPark(?= transfer.*Lock )' -e lock -i v5/virtual.data --thread transfer
    grep -q '^perfjava.WallSample req-1<virtual>;' v5-virtual.data.jfr.txt
    grep -qP '^jdk.ThreadSleep main;.*;java.lang.Thread.sleep0<[^>]*> \d+$' v5-virtual.data.jfr.txt
    [ "$(count '^jdk.ThreadSleep ' v5-paused.jfr.txt)" = "$(count 'Thread\.sleep_' v5/paused.wall.lines)" ]
    grep -q '^jdk.JavaMonitorWait Finalizer;' v5-virtual.data.jfr.txt

    assert_holds range jdk.ExecutionSample -e cpu -i v5/paused "${range[@]}"
    assert_holds range perfjava.WallSample -e wall -i v5/paused "${range[@]}"
    assert_holds jvm perfjava.WallSample -e wall -i v5/combined.data --jvm "$jvm"
    cmp signatures.jfr.txt v5-overloads.data.jfr.txt
    assert_holds event '\S+' -e alloc -i v5/combined.data
    assert_holds thread perfjava.WallSample -e wall -i v5/combined.data --thread ledger
    assert_holds resting perfjava.WallSample -e wall -i v5/paused --thread Finalizer

    local frame
    for frame in 'Waits.inventory:57<Interpreted ' 'Allocs.round:\d+<JIT compiled ' '<Inlined ' 'start_thread<Native ' \
        'JavaCalls::call_helper<C\+\+ ' 'do_futex<Kernel ' '<C1 compiled ' 'Visit.guard:\d+<[\w ]+ \(\)V>' \
        'Visit.visit[:\d]*<[\w ]+ \(LVisit.Call;I\)V>' 'Visit.visit[:\d]*<[\w ]+ \(LVisit.Literal;I\)V>'; do
        grep -qP "$frame" v5-*.jfr.txt || fail "no $frame"
    done
}

@test "a new recording becomes JFR with descriptors, and neither perf's events nor a second clock count as execution" {
    need_jdk 11
    need_perf
    start_java Visit more
    to_jfr new -e cpu-clock,task-clock,cs -d 0.5 "$PID"
    read_all_jfr
    assert_holds new jdk.ExecutionSample -e cpu-clock
    assert_holds new 'perfjava.PerfSample:task-clock\S*' -e task-clock
    assert_holds new 'perfjava.PerfSample:cs\S*' -e cs
    grep -qP 'Visit.main[:\d]*<[\w ]+ \(\[Ljava/lang/String;\)V>' new.jfr.txt
    grep -qP 'Visit.pause:\d+<[\w ]+ \(J\)V>' new.jfr.txt
}

@test "what cannot become JFR is refused, and the earlier file stays" {
    cp -r "$SOURCE"/tests/recordings/v5/{paused,kept.lines} .
    echo earlier >out.jfr
    fails_with "kept.lines is no recording, so it cannot become JFR" "$PERF_JAVA" flame -i kept.lines -o out.jfr
    fails_with "no sample of paused is in that selection" "$PERF_JAVA" flame -i paused --thread nobody -o out.jfr
    fails_with "cannot write nowhere/out.jfr" "$PERF_JAVA" flame -i paused -o nowhere/out.jfr
    fails_with "cannot write out.jfr: File too large" \
        bash -c 'trap "" XFSZ; ulimit -f 20; exec "$@"' - "$PERF_JAVA" flame -i paused -o out.jfr
    run "$PERF_JAVA" flame -i paused --base paused -o out.jfr
    [[ $status = 2 && $output = *"a JFR file holds no comparison"* ]]
    [[ $(echo out.jfr*) = out.jfr && $(cat out.jfr) = earlier ]]
}
