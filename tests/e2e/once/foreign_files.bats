#!/usr/bin/env bats
# Files that `flame` exchanges with other tools: folded stacks, and what plain perf writes.

load ../helpers
load recording

@test "folded output is text that flamegraph.pl accepts, whatever the names" {
    need_perf
    start_java -Xbatch Names 120
    "$PERF_JAVA" flame -d 0.5 -o out.folded "$PID"
    grep -qF ';names.line\x0affff0000 10 Forged.m0' out.folded
    local script=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
    [ -e $script ] || script=$(command -v flamegraph.pl) || skip "needs flamegraph.pl, from libdevel-nytprof-perl"
    perl "$script" out.folded >out.svg 2>errors
    [ ! -s errors ]
    grep -q 'names.計算.m0' out.svg
}

@test "folded files are read as users save them, and compared by share" {
    printf '\357\273\277t;a;b 1\r\n\r\nt;a_[j]\t3 \r\nt;a;b 1' >before.folded
    printf 't;a;b 9\nt;c 1\n' >after.folded
    [ "$("$PERF_JAVA" flame -i before.folded -o -)" = $'t;a 3\nt;a;b 2' ]
    [ "$("$PERF_JAVA" flame --base before.folded -i after.folded -o -)" = $'t;a 6 0\nt;a;b 4 9\nt;c 0 1' ]
    printf 't;a 1\nt;b\n' >bad.folded
    fails_with "bad.folded, line 2" "$PERF_JAVA" flame -i bad.folded
}

@test "a comparison that flame wrote reads as one, with its marks" {
    printf 't;a_[j];b_[i] 3\nt;c_[k] 1\n' >before.folded
    printf 't;a_[j];b_[i] 1\nt;c_[k] 3\n' >after.folded
    "$PERF_JAVA" flame --marks --base before.folded -i after.folded -o change.folded
    diff change.folded <(printf 't;a_[j];b_[i] 3 1\nt;c_[k] 1 3\n')
    diff change.folded <("$PERF_JAVA" flame --marks -i - -o - <change.folded)
    fails_with "without --base" "$PERF_JAVA" flame --base before.folded -i change.folded
    "$PERF_JAVA" flame -i change.folded
    [ "$(grep -o '{"file":' flame.html | wc -l)" = 2 ]
}

# plain_record OPTION...: of the JVM, with a map.
plain_record() {
    perf record --no-bpf-event -B -e cpu-clock -F 999 "$@" -p "$JVM" -- sleep 0.5
    "$PERF_JAVA" map "$JVM"
}

@test "a compressed recording opens whole, and perf script's text is told from it" {
    start_busy -XX:+PreserveFramePointer
    plain_record -g -z
    perf report --stats | grep -q COMPRESSED
    "$PERF_JAVA" flame -o out.folded
    share_at_least 90 ';call_stub;.*;Stacks\.' '^java;' out.folded
    [ "$(sum_of_counts <out.folded)" = "$(perf script -G -F tid | wc -l)" ]
    perf script >script.txt
    fails_with "give the perf.data itself" "$PERF_JAVA" flame -i script.txt
}

@test "stack copies from plain perf get a warning" {
    start_busy
    plain_record --call-graph dwarf,512
    run "$PERF_JAVA" flame -o out.folded
    [[ $status = 0 && $output = *"show no callers"*"perf-java record"* ]]
}
