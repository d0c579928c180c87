# shellcheck shell=bash
# What `memory` says of Footprint, beside what the workload, the kernel and native memory tracking say.

# part_between PART LOW HIGH: in MiB, in memory.json.
part_between() {
    jq -e --arg part "$1" --argjson low "$2" --argjson high "$3" '.parts[$part] / 1048576 | . >= $low and . <= $high' memory.json
}

# smaps_bounds CATEGORY: in MiB, the Rss of the mappings that lie within the ranges that nmt.txt has for this pattern, and
# of those that touch them, each with a margin.
smaps_bounds() {
    CATEGORY=$1 perl -ne 'no warnings;
        push @ranges, [hex $1, hex $2] if /^\[0x(\w+) - 0x(\w+)\] reserved.* for (?:$ENV{CATEGORY})(?: from|\s*$)/;
        ($start, $end) = (hex $1, hex $2) if /^([0-9a-f]+)-([0-9a-f]+) /;
        next unless /^Rss: +(\d+)/;
        $low += $1 if grep { $_->[0] <= $start && $end <= $_->[1] } @ranges;
        $high += $1 if grep { $_->[0] < $end && $start < $_->[1] } @ranges;
        END { print $low / 1024 - 1, " ", $high / 1024 + 1, "\n" }' nmt.txt smaps.txt
}

is_at_rest() {
    local before
    before=$(grep RssAnon "/proc/$PID/status")
    "${ASKER[@]}" "$PERF_JAVA" memory --json "$PID" >memory.json
    cp "/proc/$PID/smaps" smaps.txt
    [ "$before" = "$(grep RssAnon "/proc/$PID/status")" ]
}

# assert_footprint JVM_OPTION...: behind LAUNCHER, and asked behind ASKER.
assert_footprint() {
    echo "$*"
    start_java -Xms128m -Xmx256m -XX:+UnlockExperimentalVMOptions -XX:ActiveProcessorCount=2 "$@" Footprint
    await is_at_rest
    cat memory.json
    assert_untouched
    assert_near 3 "$(awk '/^Rss:/ { sum += $2 } END { printf "%.0f\n", sum * 1024 }' smaps.txt)" "$(jq .rss memory.json)"
    jq -e '.rss == (.parts | add) and .direct_buffer_count == 12 and .direct_buffers == 48 * 1048576' memory.json
    part_between heap 64 768
    part_between metaspace 3 24
    part_between code 1 16
    part_between stacks 16 48
    part_between malloc 80 200
    part_between files 24 160
    # JDK 11's ZGC fills 32 MiB of stacks for marking when it starts.
    if [[ $JDK = 11 && $* = *UseZGC* ]]; then part_between other 32 52; else part_between other 0 20; fi
}

assert_agrees_with_nmt() {
    "$PERF_JAVA" attach "$PID" jcmd VM.native_memory detail >nmt.txt
    await is_at_rest
    # shellcheck disable=SC2046 # two bounds
    {
        grep -q java_heap smaps.txt || part_between heap $(smaps_bounds 'Java Heap')
        part_between metaspace $(smaps_bounds 'Class|Metaspace')
        part_between code $(smaps_bounds Code)
        part_between stacks $(smaps_bounds 'Thread Stack')
    }
    # Only the collector's tables, and the libraries' zeroed data, are left over.
    part_between other 0 "$(smaps_bounds GC | awk '{ print $2 + 6 }')"
}

end_footprint() {
    kill -KILL "$PID"
    await has_ended "$PID"
}
