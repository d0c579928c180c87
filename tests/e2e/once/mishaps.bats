#!/usr/bin/env bats
# What is left of a recording when the disk fills or the recorder is killed, and what it leaves elsewhere.

load ../helpers
load ../crowd

# The JVM gets a disk of this size as disk/. Commands see it behind THERE, and the test as DISK.
start_beside_disk() {
    mkdir disk
    contain -m "mount -t tmpfs -o size=$1 tmpfs disk"
    start_java "${STACKS[@]}" Stacks 170 50
    THERE=(nsenter -m -t "$PID" env -C "$WORK")
    DISK=/proc/$PID/root$WORK/disk
}

keep_on_disk() {
    start_recorder "${THERE[@]}" "$PERF_JAVA" record --segment 1 -F 499 -o disk/kept "$@" "$PID"
}

# It takes each byte that is freed. Sets FILLER.
start_filling() {
    local jvm=$PID
    # shellcheck disable=SC2016 # for Perl
    spawn filler.log perl -e 'open my $f, ">>", shift or die; syswrite $f, "x" x 65536 or select undef, undef, undef, 0.002 while 1' "$DISK/filler"
    FILLER=$PID PID=$jvm
}

stop_filling() {
    kill "$FILLER"
    await has_ended "$FILLER"
    rm "$DISK/filler"
}

# assert_readable RECORDING [OPTION...]: with whole stacks, and without a warning.
assert_readable() {
    "$PERF_JAVA" flame -o out.folded -i "$@" 2>flame.log
    refute grep -v 'the counts are\|holds several events' flame.log
    share_at_least 95 'start_thread;.*;Stacks\.main;' '^main;' out.folded
}

# assert_each_whole DIRECTORY: alone, for stock perf too, and with the count that its description has.
assert_each_whole() {
    local segment
    for segment in $(segments "$1"); do
        "$PERF_JAVA" flame -i "$segment" -o out.folded 2>flame.log || grep -q 'no samples' flame.log
        refute grep -v 'the counts are\|holds several events\|no samples' flame.log
        perf script -i "$segment" -F event >events
        [ "$(grep -c cpu-clock events) $(wc -l <events)" = "$(jq -r '"\(.samples) \(.all_samples)"' "$segment.java/about.json")" ]
    done
}

assert_all_there() {
    xargs ls <"$1" >/dev/null
}

has_segments_after() {
    [ "$(segments "$DISK/kept" | grep -A 9 -F "$2" | wc -l)" -gt "$1" ]
}

@test "a disk that the segments fill costs the oldest of them" {
    start_beside_disk 400k
    keep_on_disk --keep 1h
    await grep -q 'the disk of disk/kept is full, so the oldest segments go early' record.log
    await test ! -e "$(segments "$DISK/kept" | tail -n 1)"
    refute grep 'another program' record.log
    "$PERF_JAVA" summary -i "$DISK/kept" >summary.txt
    refute grep Caveat summary.txt
    stop_recorder
}

@test "when another program fills the disk, the time before outlasts that, a restart, and the return of the space" {
    need_perf
    start_beside_disk 32m
    keep_on_disk --keep 6
    await has_segments 7 "$DISK/kept"
    segments "$DISK/kept" | tail -n 5 | head -n 4 >newer
    start_filling
    await grep -q 'has been filled by another program' record.log
    await grep -q 'with no segment left to drop' record.log
    sleep 6 # all of them are older than --keep now
    assert_all_there newer
    assert_readable "$DISK/kept"

    kill -KILL "$RECORDER"
    await has_ended "$RECORDER"
    jq '.boot = "another"' "$DISK/kept/segments.json" >marker
    cat marker 1<>"$DISK/kept/segments.json"
    keep_on_disk --keep 6
    await grep -q 'with no segment left to drop' record.log
    assert_all_there newer

    stop_filling
    await has_segments_after 4 "$(tail -n 1 newer)"
    assert_all_there newer
    await test ! -e "$(head -n 1 newer)"
    stop_recorder
    assert_readable "$DISK/kept" --from=-1.5
}

@test "the segment in which the disk fills is whole up to then" {
    need_perf
    start_beside_disk 32m
    keep_on_disk --keep 1h --segment 1h
    await shows_on_disk 500
    start_filling
    await grep -q 'with no segment left to drop' record.log
    stop_recorder
    assert_readable "$DISK/kept"
    [ "$(count '^main;' out.folded)" -ge 500 ]
    assert_each_whole "$DISK/kept"
    jq -e '.end > 0 and (.caveats | any(test("disk was full")))' "$(segments "$DISK/kept" | head -n 1).java/about.json"
}

shows_on_disk() {
    "$PERF_JAVA" flame -i "$DISK/kept" -o out.folded &>flame.log && [ "$(count '^main;' out.folded)" -ge "$1" ]
}

has_written() {
    [ -n "$(find "$DISK" -name 'perf.data.*.new' -size +"$1")" ]
}

@test "a single recording whose disk fills has the time before, with its names and its description" {
    start_beside_disk 32m
    local jvm=$PID status=0
    spawn record.log "${THERE[@]}" env -C disk "$PERF_JAVA" record -F 499 "$jvm"
    RECORDER=$PID
    await has_written 500k
    PID=$jvm start_filling
    await has_ended "$RECORDER"
    wait "$RECORDER" || status=$?
    [ $status = 1 ]
    grep -q 'ended early.*No space left' record.log
    "$PERF_JAVA" flame -i "/proc/$jvm/root$WORK/disk/perf.data" -o out.folded
    share_at_least 70 'start_thread;.*;Stacks\.main;.*Stacks\.leaf' '^main;' out.folded
    "$PERF_JAVA" summary -i "$DISK/perf.data" >summary.txt
    grep -q 'Caveat .*ended early' summary.txt
    grep -q 'JVM .*Stacks' summary.txt
}

write_hook() {
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\necho "$1" >>handed\n%s\n' "${1:-}" >hook
    chmod +x hook
}

keep_with_hook() {
    start_recorder "$PERF_JAVA" record --keep 1h --segment 1 -F 999 -o kept --on-segment ./hook "$@" "$PID"
}

@test "whenever the recorder is killed, each segment is handed on once, and a restart leaves all of them whole" {
    need_perf
    start_java "${STACKS[@]}" Stacks 170 3
    write_hook
    local delay
    for delay in 0 0.05 0.3 0.7; do
        keep_with_hook
        await has_segments $(($(segments | wc -l) + 1))
        sleep $delay
        kill -KILL "$RECORDER"
        await has_ended "$RECORDER"
    done
    # A kill while the first segment is being made, and one before its description is in place.
    keep_with_hook
    kill -KILL "$RECORDER"
    await has_ended "$RECORDER"
    touch "$(segments | tail -n 1).java/about.json.1f.tmp" kept/segments.json.1f.tmp
    keep_with_hook -d 0.5
    assert_recorder_ends
    diff <(sort handed) <(segments "$WORK/kept")
    [ -z "$(find kept -name '*.tmp' -o -name pending)" ]
    # Native frames that were first met just before a kill have no names.
    "$PERF_JAVA" flame -i kept -o out.folded 2>flame.log
    refute grep -v 'the counts are\|holds several events' flame.log
    share_at_least 95 '^main;(?!\[broken).*;call_stub;Stacks\.main;' '^main;' out.folded
    assert_each_whole kept
}

@test "segments that wait for their turn at a kill are handed on by the next recorder, however old they are by then" {
    need_perf
    start_java "${STACKS[@]}" Stacks 170 3
    write_hook 'until [ -e go ] || [ ! -e hook ]; do sleep 0.05; done'
    keep_with_hook
    await has_segments 4
    kill -KILL "$RECORDER"
    await has_ended "$RECORDER"
    segments "$WORK/kept" | head -n 3 >finished
    touch go
    jq '.origin -= 1e13' kept/segments.json >marker && mv marker kept/segments.json
    keep_with_hook -d 0.2
    assert_recorder_ends
    diff finished <(head -n 3 handed)
    [ -z "$(sort handed | uniq -d)" ]
}

@test "no command leaves anything in the home directory, and a container's native names outlast it" {
    need_perf
    mkdir home inner
    contain "-pfm --mount-proc" "mount -t tmpfs tmpfs /tmp; mount -t tmpfs tmpfs inner; cp '$BUILD/tests/libspin.so' inner/"
    start_java Native 120 "$WORK/inner/libspin.so"
    await grep -q loaded jvm.log
    local homely=(env "HOME=$WORK/home" "$PERF_JAVA") recording
    "${homely[@]}" record -d 0.5 -o own.data "$PID"
    "${homely[@]}" record -d 0.5 -o by-perf.data "$PID" -- -T
    "${homely[@]}" record -d 0.5 -o jitdump.data --jitdump "$PID"
    run timeout 2 "${homely[@]}" top "$PID" -- --stdio -d 1
    kill -KILL "$PID"
    await has_ended "$PID"
    for recording in own.data by-perf.data jitdump.data; do
        "${homely[@]}" report -i $recording -- --stdio --no-children -g none >rows
        grep -qE 'libspin\.so.*\] spin_natively' rows
        "${homely[@]}" script -i $recording >rows
        grep -q spin_natively rows
    done
    [ -z "$(ls -A home)" ] || fail "written: $(find home -type f)"
}
