#!/usr/bin/env bats
# `symbolize` and `tidy`, and other tools' use of our names.

load ../helpers

@test "tidy replaces its own input, and keeps it private" {
    printf '0x2000\t0x10\tsecond\r\n\r\n1000 100 first\n1010 1A later\n3000 0 empty' >in.map
    chmod 600 in.map
    run "$PERF_JAVA" tidy -o in.map in.map
    [[ $status = 0 && $output = *"size is 0: 1" ]]
    diff in.map <(printf '1000 10 first\n1010 1a later\n102a d6 first\n2000 10 second\n')
    [ "$(stat -c %a in.map)" = 600 ]
    diff in.map <(tac in.map | "$PERF_JAVA" tidy -)
}

@test "an unreadable line is reported by number, and nothing is written" {
    printf '1000 10 good\n\n2000 oops\n' | tee before >in.map
    fails_with "in.map, line 3" "$PERF_JAVA" tidy -o in.map in.map
    cmp before in.map
    fails_with "in.map, line 3" "$PERF_JAVA" symbolize --map in.map before
    fails_with "cannot read nosuch" "$PERF_JAVA" tidy nosuch
}

@test "--lenient, which the error names, skips and counts unreadable lines" {
    printf '1000 10 good\nstray\n2000 oops\n3000 10 last\n' >in.map
    fails_with "--lenient" "$PERF_JAVA" tidy in.map
    "$PERF_JAVA" tidy --lenient in.map >out.map 2>log
    diff out.map <(printf '1000 10 good\n3000 10 last\n')
    grep -q 'skipped.*: 2, from line 2 on' log
    [ "$(echo 0x3001 | "$PERF_JAVA" symbolize --lenient --map in.map)" = '0x3001 <last>' ]
}

@test "an output that is a FIFO is written to, and stays one" {
    mkfifo out.map
    timeout 10 cat out.map >got &
    local reader=$!
    echo '1000 10 good' | timeout 10 "$PERF_JAVA" tidy -o out.map -
    wait $reader
    [[ -p out.map && $(cat got) = '1000 10 good' ]]
}

@test "waiting for a FIFO's reader ends on a signal" {
    start_idle
    mkfifo out.map
    run timeout -k 10 2 "$PERF_JAVA" map -o out.map "$PID"
    [[ $status = 124 && $output = *"start the reader"* && -p out.map ]]
}

@test "tidy copes with a million overlapping lines" {
    perl -e 'printf "%x 60 method%d\n", 0x7f0000000000 + $_ * 7919 % 1000000 * 64, $_ for 1 .. 1000000' >in.map
    timeout 20 "$PERF_JAVA" tidy -o out.map in.map
    [ "$(wc -l <out.map)" = 1000000 ]
    head -n 50000 out.map >head.map
    assert_well_formed head.map
}

@test "symbolize and tidy explain misuse" {
    for line in "tidy:which map" "symbolize:which JVM" "symbolize --map m 1 text:either" "symbolize --map m -p 1:place of a JVM" \
        "symbolize --map -:both" "symbolize --options interval=1 $$:writes no map"; do
        # shellcheck disable=SC2086 # the arguments are words
        run "$PERF_JAVA" ${line%%:*}
        [[ $status = 2 && $output = *"${line#*:}"* ]] || fail "$line: $status $output"
    done
}

@test "symbolize leaves all other bytes as they are" {
    echo '7f0000001000 10 A.b' >in.map
    text() {
        perl -e 'print map(chr, 0 .. 255), "\0000x7f0000001000$ARGV[0]\r\n0x7f0000001010\r", "f" x 20e6, "\xff7f000000100f$ARGV[0]"' "$1"
    }
    text '' | "$PERF_JAVA" symbolize --map in.map >out
    cmp out <(text ' <A.b>')
    echo text >in.txt
    # shellcheck disable=SC2016 # for sh to expand
    fails_with "No space left" sh -c '"$0" symbolize --map in.map in.txt >/dev/full' "$PERF_JAVA"
}

@test "symbolize answers each line as it arrives, outlives --timeout, and ends on a signal" {
    start_idle "${EXACT[@]}"
    local address
    address=$("$PERF_JAVA" map -o - "$PID" | awk '$3 == "Idle.work" { print $1; exit }')
    mkfifo text
    exec 7<>text
    spawn out.log "$PERF_JAVA" symbolize --timeout 1.9 "$PID" text
    echo "first 0x$address" >&7
    await grep -qx "first 0x$address <Idle.work>" out.log
    sleep 3.2
    echo second >&7
    await grep -qx second out.log
    [ ! -e "$MAP" ]
    assert_obeys_sigterm
}

gdb_stops_in_inlined_code() {
    timeout 60 gdb -nx -p "$PID" -batch -readnever -ex 'thread apply all bt' >gdb.log 2>&1
    "$PERF_JAVA" symbolize "$PID" gdb.log >named.log
    grep -E '^#0 +0x[0-9a-f]+ <Stacks\.leaf->Stacks\.(divide|shift)> in \?\?' named.log
}

@test "symbolize names the frames of a gdb backtrace, inlined ones too" {
    command -v gdb >/dev/null || skip "needs gdb"
    start_java -Xbatch "${EXACT[@]}" "${STACKS[@]}" Stacks 120 1
    [[ $EUID = 0 ]] || ! grep -qs '[23]' /proc/sys/kernel/yama/ptrace_scope || skip "gdb may not attach; see kernel.yama.ptrace_scope"
    await gdb_stops_in_inlined_code
    cmp gdb.log <(perl -pe 's/(0x[0-9a-f]+) <.*> (in \?\?)/$1 $2/' named.log)
    assert_unharmed
}

@test "symbolize names the callers in a gperftools heap profile" {
    command -v google-pprof >/dev/null || skip "needs google-perftools"
    LAUNCHER=(env LD_PRELOAD=libtcmalloc.so.4 HEAPPROFILE="$WORK/app" HEAPPROFILESIGNAL=10)
    start_java -Xbatch -XX:TieredStopAtLevel=1 -XX:+PreserveFramePointer "${EXACT[@]}" Leak 120
    kill -USR1 "$PID"
    await grep -qs '\[stack\]' app.0001.heap
    "$PERF_JAVA" symbolize "$PID" app.0001.heap >named.heap
    grep -E '^ *[0-9]{4}: .*Unsafe\.allocateMemory.*Leak\.grab' named.heap
    google-pprof --text --cum --addresses "$JAVA" app.0001.heap | "$PERF_JAVA" symbolize "$PID" | grep 'Leak\.grab'
}

@test "bpftrace's ustack names Java frames from the map" {
    command -v bpftrace >/dev/null || skip "needs bpftrace"
    start_java -Xbatch -XX:+PreserveFramePointer "${STACKS[@]}" Stacks 120 1
    timeout 30 bpftrace -e "profile:hz:99 /pid == $PID/ { @ = count(); } interval:ms:200 { exit(); }" >probe.log 2>&1 ||
        skip "bpftrace cannot sample here: $(tail -n 1 probe.log)"
    grep -q '^@: [1-9]' probe.log || skip "bpftrace does not see this pid; it needs the kernel's first pid namespace"
    "$PERF_JAVA" map "$PID"
    timeout 30 bpftrace -e "profile:hz:99 /pid == $PID/ { @[ustack] = count(); } interval:s:1 { exit(); }" >stacks.log
    grep -A 1 'Stacks\.leaf+' stacks.log | grep 'Stacks\.descend+'
}
