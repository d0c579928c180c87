#!/usr/bin/env bats
# No inlined method is blamed for another's time. tests/stacks/inlining.bats measures the same on javac.

load helpers
load ../stacks/inlining

# at_most PERCENT PATTERN: of the samples under Inlined.batch in out.folded.
at_most() {
    local all
    all=$(count ';Inlined\.batch' out.folded)
    echo "not $2:"
    at_least $((100 - $1)) $((all - $(count ";Inlined\.batch(?=[:; ])(.*;)?$2" out.folded))) "$all"
}

# assert_no_false_blame COLLECTOR: out.folded has lines. Each bound is the method's truth and 15 points.
assert_no_false_blame() {
    at_most 25 'Inlined\.price'
    at_most 16 'Inlined\.count'
    at_most 15 'Inlined\.validate'
    at_most 16 '(java\.util|java\.lang)\.'
    # Time in doubt has no line. A line would say that the time is the method's own.
    at_most 15 '(:\d+|Inlined\.handle:\d+) \d+$'
    if [[ $1 = G1 && $JDK -ge 11 ]]; then
        share_at_least 70 ';Inlined\.handle:\d+;Inlined\.checksum' ';Inlined\.batch' out.folded
        at_most 15 '(Inlined\.handle)?(:\d+)? \d+$'
    fi
}

# bats test_tags=long,jdk:11,jdk:25
@test "a running JVM's inlined methods get no time that is not theirs" {
    need_perf
    for collector in G1 Serial; do
        start_java -Xbatch "-XX:+Use${collector}GC" Inlined 120
        for source in --no-agent --agent; do
            record_cpu_time 20 -F 4000 "$source"
            "$PERF_JAVA" flame --lines -o out.folded
            assert_no_false_blame $collector
        done
        kill "$PID"
    done
}

# bats test_tags=long,jdk:8,jdk:25
@test "nor do those of a launched one, which has HotSpot's extra records" {
    need_perf
    for collector in G1 Serial; do
        "$PERF_JAVA" flame -F 10000 --lines -o out.folded -- "$JAVA" -Xbatch "-XX:+Use${collector}GC" Inlined 1
        LITTER+=("/tmp/perf-$(basename perf.data.java/*.history .history).map")
        assert_no_false_blame $collector
    done
}

# bats test_tags=long
@test "plain perf gets the same from an inline map, by the agent or from outside" {
    need_perf
    start_java -Xbatch -XX:+UseG1GC "${EXACT[@]}" Inlined 120
    perf record -q -B --no-bpf-event -e cpu-clock:u -F 10000 -p "$PID" -- sleep 1
    for source in --no-agent --agent; do
        "$PERF_JAVA" map --inline "$source" "$PID"
        perf script -F ip,sym | sed 's/^ *[0-9a-f]* /;/; s/->/;/g; s/$/ 1/' >out.folded
        at_most 25 'Inlined\.price'
        at_most 16 'Inlined\.count'
        [ "$JDK" -lt 11 ] || share_at_least 70 ';Inlined\.checksum' ';Inlined\.batch' out.folded
    done
}

# bats test_tags=long
@test "each view states the share in doubt, and a dump of threads blames no neighbour" {
    need_perf
    start_java -Xbatch -XX:+UseSerialGC Inlined 120
    record_cpu_time 20 -F 4000
    run "$PERF_JAVA" flame --lines -o out.folded
    local words share
    words=$(grep -oP 'in doubt for [\d.]+%' <<<"$output")
    share=${words##* }
    assert_near 5 "$(count ';Inlined\.\w+(;[^:]*)? \d+$' out.folded)" $(($(count . out.folded) * ${share%.*} / 100))
    "$PERF_JAVA" summary | grep -F "$words"
    "$PERF_JAVA" flame -o out.pb.gz
    zgrep -qF "$words" out.pb.gz
    "$PERF_JAVA" script 2>&1 >samples | grep -F "$words"
    "$PERF_JAVA" report -- --stdio 2>&1 >samples | grep -F "$words"
    for _ in {1..10}; do
        "$PERF_JAVA" threads "$PID"
    done >dumps
    [[ $(grep -c 'Inlined\.batch' dumps) -ge 8 && $(grep -cE 'Inlined\.(price|count)' dumps) -le 6 ]]
}

# bats test_tags=long
@test "few of javac's samples have a false frame, and many true ones are kept" {
    need_perf
    judge_inlining 10 3
    assert_inlining_verdict 300 20 # a few hundred samples of a JVM that is still warming up
}
