#!/usr/bin/env bats
# Choosing among a recording's samples, and the views as text and as pprof.

load ../helpers

# The choices of time below leave the JVM a second to start, and one to end.
setup_file() {
    [ -n "$(type -P perf)" ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    HOME=$PWD "$PERF_JAVA" record -- "$JAVA" -cp "$BUILD/tests/classes" Spike >began 2>record.log
    rm "/tmp/perf-$(basename perf.data.java/*.history .history).map"
}

take_spike() {
    need_perf
    cp -r "$BATS_FILE_TMPDIR"/perf.data* .
}

total() {
    "$PERF_JAVA" flame "$@" -o - 2>/dev/null | sum_of_counts
}

# is_misuse MESSAGE COMMAND...
is_misuse() {
    run "${@:2}"
    [[ $status = 2 && $output = *"$1"* ]]
}

need_pprof() {
    GO=$("$SOURCE/tests/conda-env" go-nocgo) || skip "needs micromamba, for Go's pprof"
}

pprof() {
    GOCACHE=$GO/build-cache "$GO/bin/go" tool pprof "$@"
}

@test "the spike is found by time after the start, before the end, of day, and in ISO 8601" {
    take_spike
    export TZ=Asia/Kolkata
    "$PERF_JAVA" flame --from 3 --to 4000ms -o out.folded
    share_at_least 95 ';Spike\.spike' . out.folded
    "$PERF_JAVA" flame --from -3.9 --to=-0.05m -o out.folded
    share_at_least 95 ';Spike\.spike' . out.folded
    [ $(($(total --to 3) + $(total --from 3))) = "$(total)" ]

    local second=$(($(<"$BATS_FILE_TMPDIR/began") / 1000 + 1)) start format
    start=$(date -d "$("$PERF_JAVA" summary | sed -n 's/.* s from \(.*\), on .*/\1/p')" +%s)
    [[ $((second - start)) = [345] ]]
    for format in %T %FT%T "%F %T %z" %FT%T%:z; do
        "$PERF_JAVA" flame --from "$(date -d @$second +"$format")" --to "$(date -ud @$second +%FT%T.9Z)" -o out.folded
        share_at_least 95 ';Spike\.spike' . out.folded
        [ "$(count . out.folded)" -lt 1100 ]
    done
}

@test "flame, summary, report, script and pprof agree on a selection" {
    take_spike
    local choice=(--from 1 --to 3.5 --thread '^main$') samples spike
    "$PERF_JAVA" flame "${choice[@]}" -o out.folded
    samples=$(count . out.folded) spike=$(count ';Spike\.spike' out.folded)
    [[ $samples -lt $(total) && $(count '^main;' out.folded) = "$samples" && $spike -gt 100 && $spike -lt $samples ]]

    "$PERF_JAVA" summary "${choice[@]}" >summary.txt
    grep -q "^Recording perf.data: $samples samples of cpu-clock, at [0-9]* Hz" summary.txt
    grep -qE "^  JVM +Spike, pid [0-9]+, JDK (1\.)?$JDK" summary.txt
    grep -qE "% +$spike  Spike\.spike$" summary.txt
    grep -qE "100\.0% +$samples  main$" summary.txt

    [ "$("$PERF_JAVA" report "${choice[@]}" -- --stdio --no-children -g none -F sample,comm | awk '$2 == "main" { print $1 }')" = "$samples" ]
    "$PERF_JAVA" script "${choice[@]}" >script.txt
    [[ $(grep -c '^main ' script.txt) = "$samples" && $(grep -cE ' Spike\.spike\S* \(\S*/tmp/perf-[0-9]+\.map\)$' script.txt) = "$spike" ]]

    need_pprof
    "$PERF_JAVA" flame "${choice[@]}" -o out.pb.gz
    pprof -sample_index samples -top -cum -lines out.pb.gz >top.txt
    grep -q "Total samples = $samples\b" top.txt
    grep -qE " $spike +[0-9.]+% +Spike\.spike Spike\.java:$(grep -n 'void spike' "$SOURCE/tests/java/Spike.java" | cut -d: -f1)" top.txt
    pprof -top out.pb.gz | grep -q '^Type: cpu'
    pprof -tags out.pb.gz | tr -d '\n' | grep -qE 'pid: .*process: .*: Spike.*thread: .*: main'
}

@test "pprof has inlining, and the unit of each event" {
    need_perf
    need_pprof
    start_java "${STACKS[@]}" "${EXACT[@]}" -Xbatch Stacks 120 1
    "$PERF_JAVA" flame -d 0.5 -o cpu.pb.gz "$PID"
    pprof -top -cum -lines cpu.pb.gz | grep -qE 'Stacks\.middle Stacks\.java:[0-9]+ \(inline\)'
    start_java Waits 120
    "$PERF_JAVA" flame -e wall -d 0.5 -o wall.pb.gz "$PID"
    pprof -top -unit ms -tagfocus state=waiting wall.pb.gz | grep -E "^Type: wall|Total samples = $(total)ms| Waits.Stock$" >found
    [ "$(wc -l <found)" = 3 ]
    need_jdk 11
    start_java Allocs 120
    "$PERF_JAVA" flame -e alloc -d 0.5 -o alloc.pb.gz "$PID"
    pprof -top -unit B alloc.pb.gz | grep -E "^Type: alloc_space|of $(total)B total| long\[\]$" >found
    [ "$(wc -l <found)" = 3 ]
}

@test "summary says what grew and shrank, and calls noise nothing" {
    take_spike
    "$PERF_JAVA" summary --base-from 1 --base-to 2 --from 3 --to 4 -n 1 >summary.txt
    grep -A 2 '^Grew, by total' summary.txt | grep -qE '\+[0-9.]+% +0 +[0-9]+  Spike\.spike$'
    grep -A 2 '^Shrank, by total' summary.txt | grep -qE -- '-(9.|100)\.[0-9]% +[0-9]+ +0  Spike\.calm$'
    [ "$("$PERF_JAVA" summary --base perf.data | grep -c 'Nothing, beyond the noise')" = 4 ]
}

@test "summary keeps to 120 columns, and stays text" {
    perl -e 'print "a;", "\xe8\xa8\x88" x 200, " 5\nb;\e[2J", "x" x 300, " 123456789012345\n"' >"$(printf 'long%.0s' {1..50}).folded"
    "$PERF_JAVA" summary -i long*.folded >summary.txt
    [ "$(LC_ALL=C.UTF-8 wc -L <summary.txt)" -le 120 ]
    grep -qF '\x1b[2Jx' summary.txt
    iconv -f UTF-8 -t UTF-8 summary.txt >/dev/null
}

@test "an empty selection says what the recording holds, and a wrong one how to write it" {
    take_spike
    local words
    for words in "--from 1h" "--from 3 --to 2" "--thread nosuch" "--jvm 1" "-e page-faults"; do
        for command in flame summary report script; do
            # shellcheck disable=SC2086 # the options are words
            fails_with "no sample*it holds [67].* s from 20*events: cpu-clock*JVMs: [1-9]*threads: main" "$PERF_JAVA" $command $words
        done
    done
    for words in "--from 2min|90s" "--to 25:00|14:32:05" "--thread (|grep -E" '--thread a\d|[0-9]' "--jvm x|a number" "--base perf.data -o x.pb.gz|diff_base"; do
        # shellcheck disable=SC2086 # the options are words
        run "$PERF_JAVA" flame ${words%|*}
        [[ $status = 2 && $output = *"${words#*|}"* ]]
    done
    "$PERF_JAVA" flame -o out.folded
    fails_with "is no recording*give the recording" "$PERF_JAVA" flame -i out.folded --from 1
    start_idle
    run "$PERF_JAVA" summary -e lock -d 0.1 --thread main "$PID"
    [[ $status = 1 && $output = *"the new recording holds no samples"* && $output != *Spike* ]]
}

@test "-e chooses among several events, in a recording of plain perf too" {
    need_perf
    start_java Faults 120
    perf record -q --no-bpf-event -e cpu-clock -e page-faults/period=1/ -o perf.data -p "$PID" -- sleep 0.5
    local faults
    faults=$(perf script -i perf.data -F event | grep -c page-faults)
    [[ $faults -gt 0 && $(total -e page-faults) = "$faults" && $(total -e cpu) = "$(total)" && $(total) != "$faults" ]]
    [ "$("$PERF_JAVA" script -e page-faults -- -F event | wc -l)" = "$faults" ]
    fails_with "does not tell the time of day*give seconds" "$PERF_JAVA" flame --from 12:00
}

@test "events that differ only in their modifiers each have their own samples" {
    need_perf
    need_root
    start_java Faults 120
    "$PERF_JAVA" record -d 1 -e cpu-clock:u,cpu-clock:k,cpu-clock "$PID"
    local event samples
    perf script -i perf.data -F event -G >events
    for event in cpu-clock:u cpu-clock:k cpu-clock; do
        samples=$(grep -c " *$event: *$" events)
        [[ $samples -gt 0 && $(total -e $event) = "$samples" ]]
        [ "$("$PERF_JAVA" script -e $event -- -F event -G | wc -l)" = "$samples" ]
    done
    [ "$(total)" = "$(total -e cpu-clock:u)" ]
    [ "$("$PERF_JAVA" script -- -F event -G | wc -l)" = "$(wc -l <events)" ]
    run "$PERF_JAVA" summary
    [[ $output = *"this shows cpu-clock:u, and -e chooses another: cpu-clock:k, cpu-clock"* ]]
    run "$PERF_JAVA" flame -e cpu-clock:u,cpu-clock:k
    [[ $status = 2 && $output = *"is a list; give one, as in -e cpu-clock:u,"* ]]
}

@test "-e lock answers from a recording of wall, with the stacks that a recording of lock has" {
    need_perf
    cp -r "$SOURCE"/tests/recordings/v3/* .
    "$PERF_JAVA" flame --lines --marks -e lock -i wall.data -o out.folded
    diff <(sed 's/ [0-9]*$//' out.folded) <(sed 's/ [0-9]*$//' lock.lines)
    [ "$(count . out.folded)" = "$(count '(Stock|ReentrantLock) \d+$' wall.lines)" ]
    "$PERF_JAVA" summary -e lock -i wall.data | grep -q "$(count . out.folded) milliseconds of lock"
    "$PERF_JAVA" script -e lock -i wall.data -- -F event,ip,sym >script.txt
    grep -A1 -F 'Waits$Stock' script.txt | grep -q Waits.inventory
    [[ $(grep -c '^ *lock:' script.txt) -gt 0 && $(grep -cE 'wall|futex' script.txt) = 0 ]]
    fails_with "no sample*events: wall, lock" "$PERF_JAVA" flame -e cpu -i wall.data
}

@test "several JVMs each get a frame, and --jvm chooses one; caveats stay with the recording" {
    need_perf
    "$PERF_JAVA" flame --stack-size 512 -o out.folded -- sh -c "'$JAVA' Stacks 1 1; '$JAVA' Steady 1 1"
    local pid file
    for file in perf.data.java/*.history; do LITTER+=("/tmp/perf-$(basename "$file" .history).map"); done
    pid=$(sed -n 's/^Stacks (\([0-9]*\));main;.*/\1/p;T;q' out.folded)
    [[ $(count '^Steady \(\d+\);' out.folded) -gt 100 && $(total --jvm "$pid") = "$(count "^Stacks \($pid\);" out.folded)" ]]
    "$PERF_JAVA" summary >summary.txt
    grep -qE '^  Caveat +truncated stacks: [0-9.]+%' summary.txt
    [ "$(grep -c '^  JVM ' summary.txt)" = 2 ]
    truncate -s 100 perf.data.java/about.json
    "$PERF_JAVA" flame --jvm "$pid" -o - | grep -q "^java ($pid);main;"
}

@test "a recording of version 1 can be questioned, as far as its data goes" {
    need_perf
    cp -r "$SOURCE"/tests/recordings/v1/perf.data* .
    [ $(($(total --to 0.2) + $(total --from 0.2))) = "$(total)" ]
    "$PERF_JAVA" summary --lines --thread java 2>/dev/null | grep -qE 'Churn\.run:[0-9]+$'
    need_pprof
    "$PERF_JAVA" flame -o out.pb.gz
    pprof -sample_index samples -top out.pb.gz | grep -q "Total samples = $(total)\b"
}

@test "--with and --without split a recording, a folded file and a base alike, in every view" {
    take_spike
    "$PERF_JAVA" flame --marks -o all.folded
    local spike input
    spike=$(count ';Spike\.spike_' all.folded)
    [[ $spike -gt 100 && $spike -lt $(total) ]]
    for input in perf.data all.folded; do
        [ "$(total -i $input --with '^Spike\.spike$' --with 'Spike\.main')" = "$spike" ]
        [ "$(total -i $input --without nosuch --without '^Spike\.spike$')" = $(($(total) - spike)) ]
        "$PERF_JAVA" summary --base $input --with '\.spike$' | grep -q "^Before  *$input: $spike "
        fails_with "is in that selection" "$PERF_JAVA" summary -i $input --with '\.spike$' --without 'Spike\.main'
    done
    [ "$("$PERF_JAVA" script --with '\.spike$' -- -G -F time | wc -l)" = "$spike" ]
    is_misuse "--without takes a regular expression" "$PERF_JAVA" summary --without '('
}

@test "--longer-than refuses what has no lengths of waits" {
    take_spike
    "$PERF_JAVA" flame -o all.folded
    fails_with "has no event wall" "$PERF_JAVA" summary --longer-than 1s
    fails_with "has no event wall" "$PERF_JAVA" script --longer-than 1s -i "$SOURCE/tests/recordings/v4/kept"
    is_misuse "only wall and lock have" "$PERF_JAVA" summary --longer-than 1s -e alloc
    is_misuse "only wall and lock have" "$PERF_JAVA" summary --longer-than 1s -- "$JAVA" -version
    is_misuse "takes a time above 0" "$PERF_JAVA" summary --longer-than -1s
    fails_with "is no recording" "$PERF_JAVA" summary --longer-than 1s -i all.folded
    fails_with "did not store how long" "$PERF_JAVA" summary --longer-than 1s -i "$SOURCE/tests/recordings/v3/wall.data"
}
