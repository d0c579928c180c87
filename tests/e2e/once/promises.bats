#!/usr/bin/env bats
# What a release has promised: stored recordings open, and scripts go on working. The lists in tests/promises
# only ever grow.

load ../helpers

PROMISES=$SOURCE/tests/promises

promised() {
    grep -v '^#' "$PROMISES/$1"
}

# assert_kept LIST FILE: each line of the list is a line of the file.
assert_kept() {
    promised "$1" >wanted
    [ -s wanted ]
    refute grep -vxFf "$2" wanted
}

# Without the native frames, whose names depend on the files of this machine.
java_stacks() {
    perl -ne '$sum{$1} += $2 if /;(Churn\.main;.*Phase\d+\.\w+) (\d+)$/; END { print "$_ $sum{$_}\n" for sort keys %sum }'
}

samples_by_thread() {
    perl -ne '$sum{$1} += $2 if /^([^;]*).* (\d+)$/; END { print "$_ $sum{$_}\n" for sort keys %sum }'
}

@test "a stored recording of each format version opens whole, with the same stacks" {
    need_perf
    for sample in "$SOURCE"/tests/recordings/v*; do
        rm -rf copy
        cp -r "$sample" copy
        LITTER+=("/tmp/perf-$(basename copy/perf.data.java/*.history .history).map")
        "$PERF_JAVA" flame -i copy/perf.data -o out.folded 2>flame.log
        # Version 1 takes native names from this machine's files, and says so if those are others.
        refute grep -vE "the counts are samples of|may not be the one that ran" flame.log
        java_stacks <out.folded | diff - "$sample/java-stacks"
        samples_by_thread <out.folded | diff - "$sample/threads"
        # From version 2, all names are in the recording.
        [[ $sample = */v1 ]] || PATH=/nowhere "$PERF_JAVA" flame -i copy/perf.data -o - | diff - "$sample/all-stacks"
        "$PERF_JAVA" report -i copy/perf.data -- --stdio --no-children -g none | grep -q 'Phase[0-9]*\.'
    done
}

@test "version 3 also keeps its lines, its description, and each event of our own" {
    cp -r "$SOURCE"/tests/recordings/v3/* .
    for event in perf wall lock alloc; do
        "$PERF_JAVA" flame --lines --marks -i $event.data -o - | diff - $event.lines
    done
    TZ=UTC "$PERF_JAVA" summary | head -n 3 | diff - about
}

@test "version 4 also keeps a directory of segments, with two JVMs under one pid" {
    cp -r "$SOURCE"/tests/recordings/v4/* .
    "$PERF_JAVA" flame --lines --marks -i kept -o - | diff - kept.lines
    TZ=UTC "$PERF_JAVA" summary -i kept --from=-1.5 | sed '/^$/q' | diff - about
}

@test "version 5 also keeps which inlined frames are in doubt" {
    cp -r "$SOURCE"/tests/recordings/v5/* .
    "$PERF_JAVA" flame --lines --marks -i kept -o - | diff - kept.lines
    TZ=UTC "$PERF_JAVA" summary -i kept | sed '/^$/q' | diff - about
}

@test "version 5 also keeps several events in one file" {
    cp -r "$SOURCE"/tests/recordings/v5/combined.* .
    for event in cpu wall lock alloc; do
        "$PERF_JAVA" flame --lines --marks -e $event -i combined.data -o - | diff - combined.$event.lines
    done
}

@test "version 5 also keeps compressed and killed segments, with their pauses and gauges" {
    cp -r "$SOURCE"/tests/recordings/v5/paused* .
    for event in cpu wall; do
        "$PERF_JAVA" flame --lines --marks -e $event -i paused -o - | diff - paused.$event.lines
    done
    "$PERF_JAVA" why --json -i paused |
        jq -c '.pauses[] | [.at, .ms, .reach_ms, .operation, .cause, .late, .count, .coarse]' | diff - paused.pauses
    for segment in paused/*.data; do "$BUILD/tests/list_readings" "$segment"; done | jq -c . | diff - paused.readings
}

@test "version 5 also keeps virtual threads, and the holders of locks" {
    cp -r "$SOURCE"/tests/recordings/v5/virtual.* .
    "$PERF_JAVA" flame --lines -i virtual.data --thread 'transfer|req-1$' -o - | diff - virtual.lines
    "$PERF_JAVA" summary -e lock -i virtual.data | sed -n '/^Holders/,/^$/p' | diff - virtual.holders
}

@test "version 5 also keeps leaks, which follow later samples, and the names of a library that another has replaced" {
    cp -r "$SOURCE"/tests/recordings/v5/leaks.* .
    for event in nativemem live; do
        "$PERF_JAVA" flame --lines --marks -e $event -i leaks.data -o - | diff - leaks.$event.lines
    done
    "$PERF_JAVA" flame -e nativemem --to 0.6 -i leaks.data -o - | grep -o '[a-z]*_site;.*' | diff - <(echo 'first_site;malloc 8388608')
    [ "$("$PERF_JAVA" flame -e cpu -i leaks.data -o - | sum_of_counts)" = 95 ]
}

@test "version 5 also keeps signatures" {
    cp -r "$SOURCE"/tests/recordings/v5/overloads.* .
    for event in cpu lock alloc; do
        "$PERF_JAVA" flame --signatures --lines --marks -e $event -i overloads.data -o - | diff - overloads.$event.lines
    done
}

@test "stock perf gets all the waits of a directory that was kept through an upgrade" {
    need_perf
    cp -r "$SOURCE/tests/recordings/v5/kept" .
    local segments=(kept/*.data) old=$SOURCE/tests/recordings/v3/wall.data new=$SOURCE/tests/recordings/v5/combined.data
    rm -r kept/*.data*
    cp "$old" "${segments[0]}"
    cp -r "$old.java" "${segments[0]}.java"
    cp "$new" "${segments[3]}"
    cp -r "$new.java" "${segments[3]}.java"
    for input in "$old" "$new"; do "$PERF_JAVA" script -e wall -i "$input" -- -F period -G; done | sort >apart
    "$PERF_JAVA" script -e wall -i kept -- -F period -G | sort | diff - apart
    [ "$(wc -l <apart)" -gt 100 ]
}

@test "each released command still takes each of its options" {
    for command in $(promised options | cut -d' ' -f1 | uniq); do
        "$PERF_JAVA" "$command" --help | grep -oP '^ +\K(-\w, )?--[a-z-]+( [A-Z]+\b)?' | sed "s/^/$command /; s/ [A-Z]\+$/ VALUE/"
    done >found
    assert_kept options found
}

@test "the agent still takes each released option" {
    start_idle
    while read -r option; do
        "$PERF_JAVA" attach "$PID" load "$AGENT" true "$option" >/dev/null || fail "refused: $option"
    done < <(promised agent-options)
    fails_with "load failed" sh -c "'$PERF_JAVA' attach $PID load '$AGENT' true nosuch >/dev/null"
}

# json_keys COMMAND: lines such as "check findings.id string".
json_keys() {
    jq -r --arg command "$1" 'paths as $path | "\($command) \($path | map(strings) | join(".")) \(getpath($path) | type)"'
}

@test "JSON still has each released key with its type, and check each finding" {
    start_idle
    "$PERF_JAVA" map "$PID"
    "$PERF_JAVA" list --cpu --json | jq "map(select(.pid == $PID))" | json_keys list >found
    "$PERF_JAVA" check --json "$PID" >check.json || true
    json_keys check <check.json >>found
    jq -r '"finding " + .findings[].id' check.json >>found
    kill "$PID"
    start_java Stuck 120 0
    {
        "$PERF_JAVA" threads --json "$PID" | json_keys threads
        "$PERF_JAVA" why --json -d 3 "$PID" | json_keys why
        "$PERF_JAVA" summary --json -e wall --base perf.data --fail-above 10 | json_keys summary
        "$PERF_JAVA" memory --json "$PID" | json_keys memory
    } >>found
    assert_kept json found
}

@test "each released exit status still holds" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 3
    echo 'a;b 1' >in.folded
    echo '10 10 name' >in.map
    while read -r wanted line; do
        eval "run \"\$PERF_JAVA\" $line" </dev/null
        [ "$status" = "$wanted" ] || fail "status $status, wanted $wanted from: $line"
    done < <(promised exit-statuses)
}

@test "a shortened option works if it is unambiguous" {
    run "$PERF_JAVA" record --max-h never 1
    [[ $status = 2 && $output = *"--max-history takes"* ]]
    run "$PERF_JAVA" record --max 1m 1
    [[ $status = 2 && $output = *"unknown option --max"* ]]
}

@test "the lists of commands and of options fit in 80 columns" {
    "$PERF_JAVA" --help | grep -E '^  [a-z]+  ' >commands
    grep -q '^  flame ' commands
    while read -r command _; do
        "$PERF_JAVA" "$command" --help | sed -n '/^Options:/,/^$/p'
    done <commands >options
    grep -q -- --event options
    refute grep -E '.{81}' commands options
}
