#!/usr/bin/env bats
# record --keep: the directory of segments, what it drops, and what reads it.

load ../helpers
load ../crowd

start_stacks() {
    start_java "${STACKS[@]}" Stacks 120 3
}

# keep [OPTION...]: the JVM, into kept/, in segments of a second.
keep() {
    start_recorder "$PERF_JAVA" record --keep 1h --segment 1 -F 199 -o kept "$@" "$PID"
}

keep_for() {
    "$PERF_JAVA" record --keep 1h --segment 1 -F 199 -o kept -d "$@" "$PID" 2>record.log
}

total() {
    "$PERF_JAVA" flame "$@" -o - 2>/dev/null | sum_of_counts
}

about() {
    jq -r "$2" "$1.java/about.json"
}

time_in_name() {
    perl -pe 's/.*-(\d{4})(\d\d)(\d\dT\d\d)(\d\d)([\d.]+Z).*/$1-$2-$3:$4:$5/' <<<"$1"
}

assert_whole() {
    shows 100 '^main;' "$@"
    share_at_least 95 'start_thread;.*;Stacks\.main;' '^main;' out.folded
}

# Debian 11's does not.
perf_has_zstd() {
    perf version --build-options | grep -q ' zstd: \[ on'
}

# script_of SEGMENT OPTION...: by stock perf if it can, or else through our copy, which has only the CPU's samples.
script_of() {
    if perf_has_zstd; then
        perf script -i "$1" "${@:2}"
    else
        "$PERF_JAVA" script -i "$1" -e cpu -- "${@:2}" 2>/dev/null || true
    fi
}

last_sample() {
    "$PERF_JAVA" script -i kept -- -F time | tail -n 1 | tr -d ' :'
}

@test "segments follow each other without a gap, and each stands alone, for stock perf too" {
    need_perf
    start_stacks
    keep
    await has_segments 3
    stop_recorder
    local segment end='' sum=0 all=0
    for segment in $(segments); do
        [[ -z $end || $end = $(about "$segment" .start) ]]
        end=$(about "$segment" .end)
        rm -rf alone && mkdir alone && cp -r "$segment" "$segment.java" alone/
        PATH=/nowhere "$PERF_JAVA" flame -i alone/*.data -o out.folded 2>flame.log
        refute grep -v 'the counts are\|holds several events' flame.log
        # The last segment can be so short that it has only waits, which flame then shows.
        [ "$(about "$segment" .samples)" != 0 ] || : >out.folded
        [ "$(count '^main;.*start_thread;.*;Stacks\.main;' out.folded)" -ge $(($(count '^main;' out.folded) * 8 / 10)) ]
        script_of alone/*.data -G --ns -F comm,time,event >all-events 2>perf.log
        if perf_has_zstd; then [ "$(wc -l <all-events)" = "$(about "$segment" .all_samples)" ]; fi
        perf report -i alone/*.data --header-only | grep -q 'compressed : Zstd'
        grep cpu-clock all-events >rows || true
        [[ ! -s perf.log && $(wc -l <rows) = $(count . out.folded) && $(wc -l <rows) = $(about "$segment" .samples) ]]
        [ "$(grep -c '^ *main ' rows)" = "$(count '^main;' out.folded)" ]
        cat rows >>all-rows
        sum=$((sum + $(wc -l <rows))) all=$((all + $(about "$segment" .all_samples)))
    done
    [[ $(total -i kept) = "$sum" && -z $(sort all-rows | uniq -d) ]]
    grep -q " $all samples in $(segments | wc -l) new segments in kept" record.log
}

@test "the samples that are taken while a segment ends have their names in the next" {
    need_perf
    start_stacks
    keep_for 3.5 -F 4999
    local segment
    for segment in $(segments | sed -n 2,4p); do
        "$PERF_JAVA" script -i "$segment" -e cpu -- -F comm,ip,sym | awk -v RS= '/^main/ && !seen++' >>first
    done
    grep -q 'Stacks\.main' first
    refute grep 'unknown Java code' first
}

@test "every view reads a directory, and they agree on a selection that cuts through segments" {
    need_perf
    start_stacks
    keep_for 3.5
    local choice=(-i kept --from 0.5 --to=-0.7) samples leaf
    "$PERF_JAVA" flame "${choice[@]}" -o out.folded
    samples=$(count . out.folded) leaf=$(count ';Stacks\.leaf \d+$' out.folded)
    [ $(($(total -i kept --to 0.5) + samples + $(total -i kept --from=-0.7))) = "$(total -i kept)" ]
    "$PERF_JAVA" summary "${choice[@]}" | grep -q "^Recording kept: $samples samples of cpu-clock, at 199 Hz"
    [ "$("$PERF_JAVA" script "${choice[@]}" -- -F time | wc -l)" = "$samples" ]
    "$PERF_JAVA" report "${choice[@]}" -- --stdio --no-children -g none -n --sort dso,sym >rows 2>perf.log
    refute grep -v 'is in doubt\|holds several events' perf.log
    [ "$(grep -c 'Stacks\.leaf' rows)" = $((leaf > 0)) ]
    [ "$(awk '/\[\.\] Stacks\./ { sum += $2 } END { print sum }' rows)" = "$(count ';Stacks\.\w+ \d+$' out.folded)" ]
    "$PERF_JAVA" report "${choice[@]}" --no-inline -- --stdio -g none --sort sym | grep -q 'Stacks\.descend'
    "$PERF_JAVA" flame "${choice[@]}" -o page.html
    "$PERF_JAVA" summary --base kept "${choice[@]}" | grep -q 'Nothing, beyond the noise'

    local second
    second=$(segments | sed -n 2p)
    [ "$(TZ=Asia/Kolkata total -i kept --to "$(time_in_name "$second")")" \
        -ge $(($(about "$(segments | head -n 1)" .samples) - 1)) ]
    fails_with 'no sample of kept is in that selection; it holds 3.*threads: main' "$PERF_JAVA" flame -i kept --from 1h
    run "$PERF_JAVA" report -i kept --thread nobody
    [[ $status = 1 && ${lines[-1]} = *'no sample of kept is in that selection'* ]]
    fails_with 'classes is a directory without segments' "$PERF_JAVA" summary -i classes
}

@test "a view opens only the segments that it needs, and goes on past a damaged one" {
    need_perf
    start_stacks
    keep_for 3.2
    echo damage >"$(segments | head -n 1)"
    assert_whole --from=-2
    refute grep -v 'the counts are\|holds several events\|out.folded' flame.log
    assert_whole
    grep -q "$(segments | head -n 1) is not a perf recording; it is left out" flame.log

    local second
    second=$(segments | sed -n 2p)
    printf damage | dd of="$(echo "$second".java/*.history)" bs=1 seek=100 conv=notrunc status=none
    printf damage | dd of="$second" bs=1 seek=1000 conv=notrunc status=none
    shows 100 '^main;'
    grep -q "$second is cut short or damaged" flame.log
    grep -q "a file in $second.java/ is damaged" flame.log
}

@test "a directory is read while it is written, by stock perf too, and a kill costs at most a second" {
    need_perf
    start_stacks
    keep --segment 1h
    await shows 300 '^main;'
    refute grep -v 'the counts are\|holds several events\|out.folded' flame.log
    kill -KILL "$RECORDER"
    local killed
    killed=$(now_on_the_clock_of_samples)
    await has_ended "$RECORDER"
    awk "BEGIN { exit !($(last_sample) > $killed - 1) }"
    assert_whole
    [ "$(script_of "$(segments)" -F event | grep -c cpu-clock)" = "$(total -i kept)" ]

    # The next recorder finishes it, and hands it on.
    keep_for 1 --on-segment echo >handed
    diff handed <(segments "$WORK/kept")
    "$PERF_JAVA" summary -i kept | grep -q 'Caveat .*a recorder was killed'
}

@test "a restart waits for the lock of a recorder that is still ending" {
    need_perf
    start_stacks
    local jvm=$PID
    mkdir kept
    spawn holder.log flock kept sh -c 'touch locked; sleep 0.7'
    await test -e locked
    "$PERF_JAVA" record --keep 1h -d 0.2 -o kept "$jvm"
    has_segments 1
}

@test "a restart continues the directory, after a reboot too, and a second recorder is refused" {
    need_perf
    start_stacks
    keep
    fails_with 'another perf-java is recording into kept' "$PERF_JAVA" record --keep 1h -o kept "$PID"
    await has_segments 2
    stop_recorder
    local before
    for _ in same another; do
        before=$(total -i kept)
        segments >earlier
        keep_for 1.2
        diff earlier <(segments | head -n "$(wc -l <earlier)")
        [ "$(total -i kept)" = $((before + $(segments | grep -vxFf earlier | sed 's/$/.java\/about.json/' | xargs jq .samples | paste -sd+))) ]
        jq '.boot = "another" | .origin += 1e12' kept/segments.json >marker && mv marker kept/segments.json
    done
    "$PERF_JAVA" summary -i kept | grep -qE '^  Time +[0-9]{1,2}\.[0-9]+ s'
    assert_whole
}

@test "after a restart with another event, views take the newest, or the one that -e names" {
    need_perf
    start_stacks
    keep_for 1 -e cpu
    local samples
    samples=$(total -i kept)
    keep_for 1 -e wall
    run "$PERF_JAVA" summary -i kept
    [[ $output = *'segments are of another event than wall'*'milliseconds of wall'* ]]
    [ "$(total -i kept -e cpu)" = "$samples" ]
}

@test "by default the waits are kept too, unless the stacks are not walked, and all is compressed" {
    need_perf
    start_java Incident lock:120 1 1000
    "$PERF_JAVA" record --keep 1h -d 2 -o kept "$PID"
    shows 1000 '^http-exec.*;Incident\.readConfig' -e wall
    shows 1000 '^http-exec.*;Incident\.readConfig' -e lock
    [ "$(perf evlist -i "$(segments)" | xargs)" = 'cpu-clock wall' ]
    # Uncompressed, the head of a sample alone is larger than this. The names hold this text many times.
    [ "$(stat -c %s "$(segments)")" -lt $((8192 + 48 * $(about "$(segments)" .all_samples))) ]
    [ "$(cat kept/*.java/{native.names,*.history} | grep -aoE 'libjvm\.so|Incident\.java' | wc -l)" -le 2 ]

    rm -r kept
    "$PERF_JAVA" record --keep 1h --stacks none -d 0.2 -o kept "$PID"
    [ "$(perf evlist -i "$(segments)")" = cpu-clock ]
}

@test "old segments go, and only what this directory's recorders wrote" {
    need_perf
    start_stacks
    "$PERF_JAVA" record --keep 1h -d 0.3 -o other "$PID"
    keep --keep 2
    local first
    first=$(segments | head -n 1)
    cp -r other/0* kept/
    echo mine | tee kept/notes "$first.bak" "$first.java/notes" kept/perf.data
    await test ! -e "$first"
    await test ! -e "$(segments | grep -vF "$(basename "$(segments other)")" | head -n 1)"
    stop_recorder
    [ "$(cat kept/notes "$first.bak" "$first".java/* kept/perf.data | uniq -c | xargs)" = '4 mine' ]
    cmp "$(segments other)" "kept/$(basename "$(segments other)")"
}

has_gone_round() {
    [ ! -e "$first" ] && has_segments 2
}

@test "--max-size counts what is really written, and the segments that it ends are whole" {
    need_perf
    start_stacks
    keep --segment 1h --max-size 1m -F 19999 -e cpu
    local first
    first=$(segments)
    await has_gone_round
    stop_recorder
    [ "$(du -sk kept | cut -f1)" -le 1024 ]
    assert_whole
}

@test "a step of the time of day changes neither what is kept nor what -2s means" {
    need_perf
    local library
    library=$(compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1') || skip "needs libfaketime"
    start_stacks
    echo +0 >offset
    start_recorder env "LD_PRELOAD=$library" "FAKETIME_TIMESTAMP_FILE=$WORK/offset" FAKETIME_NO_CACHE=1 \
        FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 "$PERF_JAVA" record --keep 1h --segment 1 -F 199 -o kept "$PID"
    local first step next=2
    first=$(segments)
    for step in +3d -3d; do
        await has_segments $next
        echo $step >offset.new && mv offset.new offset
        next=$(($(segments | wc -l) + 2))
    done
    await has_segments $next
    await shows 100 '^main;'
    stop_recorder
    [[ $(segments | head -n 1) = "$first" && $(segments | cut -d- -f2 | cut -dT -f1 | sort -u | wc -l) -ge 3 ]]
    "$PERF_JAVA" summary -i kept | grep -qE '^  Time +[0-9]{1,2}\.[0-9]+ s'
    [ "$(total -i kept --from=-2)" -le 420 ]
    shows 1 '^main;' --from=-2
    assert_whole
    # That moment is found where the clock showed it, though all before it seem later.
    local earlier last
    { read -r earlier && read -r last; } < <(segments | tail -n 2)
    assert_near 3 $(($(about "$earlier" .samples) + $(about "$last" .samples))) "$(total -i kept --from "$(time_in_name "$earlier")")"
}

@test "waits, a counted event and a launched command can be kept too" {
    need_perf
    start_java Waits 120
    keep_for 3 -e wall -F 99
    shows 1 .
    # No time is lost between segments. The last one goes on to its last sample, which can follow the end of the waits.
    local waited kept
    waited=$(count '^Finalizer;' out.folded)
    mapfile -t kept < <(segments)
    [[ $waited -ge 3000 && $waited -le $(recorded_time "${kept[@]}") ]] || fail "waited for $waited ms"
    kill "$PID"

    rm -r kept
    start_java Faults 120
    "$PERF_JAVA" record --keep 1h --segment 1 -d 2.2 -e page-faults -o kept "$PID"
    shows 100 ';Faults\.main' --from=-1
    grep -q 'events of page-faults' flame.log
    kill "$PID"

    rm -r kept
    "$PERF_JAVA" record --keep 1h --segment 1 -F 199 -o kept -- "$JAVA" "${STACKS[@]}" Stacks 3 3
    has_segments 3
    assert_whole --from=-2
}

@test "--on-segment gets each finished path as one argument, and its failure is told" {
    need_perf
    start_stacks
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\necho "$# $(nice) $(jq ".end > 0" "$1.java/about.json") $1" >>handed\nexit 3\n' >'my hook'
    chmod +x 'my hook'
    # shellcheck disable=SC2016 # no shell may see it
    local directory='a b; $(touch gotcha)'
    keep_for 2.5 --on-segment './my hook' -o "$directory"
    diff handed <(segments "$WORK/$directory" | sed "s/^/1 $(nice) true /")
    [[ $(grep -c 'my hook failed with status 3 on' record.log) = $(wc -l <handed) && ! -e gotcha ]]
    fails_with "--on-segment names 'echo hello', which is no program" "$PERF_JAVA" record --keep 1h -o kept --on-segment 'echo hello' "$PID"
}

@test "an --on-segment that hangs is told of and killed, and stalls nothing" {
    need_perf
    start_stacks
    printf '#!/bin/sh\n[ -e hung ] && exit\nsleep 600 & echo $! >hung; wait\n' >hook
    chmod +x hook
    keep --keep 3 --on-segment ./hook
    await grep -q 'hook takes longer than a segment' record.log
    await grep -q 'hook was killed after' record.log
    await has_ended "$(cat hung)"
    await grep -q 'hook did not get .*: it was dropped before its turn' record.log
    stop_recorder
    [ "$(grep -oP '\d+(?= new segments)' record.log)" -ge 10 ]
    assert_whole
}

@test "options that make no sense are refused, with the reason" {
    need_perf
    local line
    while read -r line; do
        # shellcheck disable=SC2086 # the options are words
        run "$PERF_JAVA" ${line%%:*}
        [[ $status = 2 && $output = *"${line#*: }"* ]] || fail "status $status for $line: $output"
    done <<'LINES'
record --keep 1h 1: --keep needs -o DIRECTORY
record --keep soon -o kept 1: --keep takes a time
record --keep=-1h -o kept 1: --keep takes a time
record --keep 1h --segment 10ms -o kept 1: --segment takes a time of at least a second
record --keep 1h --max-size 1k -o kept 1: --max-size takes a number from
record --segment 1m 1: add --keep TIME
record --all 1: give no TARGET
record --all -- java: nothing after --
record --all --agent: --all loads nothing
record --keep 1h -o kept -e alloc 1: --keep loads nothing
record --keep 1h -o kept --jitdump 1: cannot be combined with --jitdump
record --keep 1h -o kept 1 -- -T: no options for perf
flame --all -i kept: not both
LINES
    [ ! -e kept ]
    start_idle
    touch kept
    fails_with 'kept is not a directory' "$PERF_JAVA" record --keep 1h -o kept "$PID"
    mkdir marked && echo '{' >marked/segments.json
    fails_with 'segments.json is damaged' "$PERF_JAVA" record --keep 1h -o marked "$PID"
    rm marked/segments.json
    "$PERF_JAVA" record --keep 1h -d 0.1 -o marked "$PID"
}
