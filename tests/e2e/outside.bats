#!/usr/bin/env bats
# Reading a JVM's code from outside. The agent is the oracle.

load helpers

# compare_maps BEFORE AGENT AFTER: prints how many of the agent's lines have the same name at both ends in the two
# maps from outside, and how many there are; fails on one for which those agree on another name.
compare_maps() {
    perl -e 'no warnings; sub lines { open my $in, "<", $_[0] or die; [map { /^(\S+) (\S+) (.*)/; [hex $1, hex $2, $3] } <$in>] }
        sub name_at { my ($map, $address) = @_; my ($low, $high) = (0, $#$map);
            while ($low < $high) { my $middle = ($low + $high + 1) >> 1; $map->[$middle][0] <= $address ? ($low = $middle) : ($high = $middle - 1) }
            $address >= $map->[$low][0] && $address < $map->[$low][0] + $map->[$low][1] ? $map->[$low][2] : "" }
        my ($before, $agent, $after) = map { lines($_) } @ARGV;
        LINE: for (@$agent) { my ($start, $size, $name) = @$_;
            # The last dispatch stub of a chunk does not tell its size.
            for my $address ($start, $name =~ /^[vi]table stub$/ ? () : $start + $size - 1) {
                my $ours = name_at($before, $address);
                next LINE if $ours ne name_at($after, $address);
                $ours eq $name or die sprintf "%x is %s, not %s\n", $address, $name, $ours }
            $same++ }
        print $same + 0, " ", scalar @$agent, "\n"' "$@"
}

has_stopped_compiling() {
    refute grep -qE '^[0-9]+ \(C[12] Compiler[^)]*\) R' "/proc/$PID"/task/*/stat
}

# bats test_tags=long,jdk:8,jdk:21
@test "the agent and the memory give the same map of javac, with inline ranges, signatures and stubs" {
    start_java -XX:-UseCodeCacheFlushing -XX:+UseSerialGC "${EXACT[@]}" Javac 1 120
    await grep -q ^rounds jvm.log
    local map=("$PERF_JAVA" map --inline --options "msig,sourcepos" "$PID" -o)
    await has_stopped_compiling
    "${map[@]}" before.map --no-agent
    assert_untouched
    "${map[@]}" agent.map --agent
    "${map[@]}" after.map --no-agent
    assert_well_formed after.map
    compare_maps before.map agent.map after.map >counts
    # shellcheck disable=SC2046 # two numbers
    at_least 99 $(cat counts)
    grep -q -- '->.*->' before.map
    sed 's/HashMap\.putVal/HashMap.getVal/' agent.map >wrong.map
    run compare_maps before.map wrong.map after.map
    [[ $status != 0 && $output = *getVal* ]]
}

@test "odd names are the agent's too" {
    start_java -Xbatch Names 120
    diff <("$PERF_JAVA" map --no-agent -o - "$PID" | grep -a ' names\.' | cut -d' ' -f1,3-) \
        <("$PERF_JAVA" map --agent -o - "$PID" | grep -a ' names\.' | cut -d' ' -f1,3- | tee agent.map)
    [ "$(wc -l <agent.map)" -ge 9 ]
}

@test "a stopped JVM gives a map" {
    start_idle
    kill -STOP "$PID"
    await grep -q '^State:.T' "/proc/$PID/status"
    assert_maps_from_outside "is stopped"
    grep -q ' Interpreter$' "$MAP"
    grep -q 'call_stub' "$MAP"
    kill -CONT "$PID"
    assert_untouched
}

# bats test_tags=long,jdk:11,jdk:21
@test "a launched command is recorded without the agent, if asked" {
    need_perf
    printf '#!/bin/sh\necho "options: $JAVA_TOOL_OPTIONS."\n"%s" Javac 1\nexit 7\n' "$JAVA" >wrapper
    run "$PERF_JAVA" flame --no-agent -o out.folded -- sh wrapper
    [[ $status = 7 && $output = *"options: ."* ]]
    LITTER+=("/tmp/perf-$(basename perf.data.java/*.history .history).map")
    share_at_least 99 ';Javac\.main;' ';com\.sun\.tools\.javac\.' out.folded
}

# bats test_tags=long,jdk:11,jdk:21
@test "a JVM that is met before it has an interpreter gets whole stacks" {
    need_perf
    # A process of this age counts as started, and touching the heap comes first.
    "$PERF_JAVA" flame --no-agent -F 1999 -o out.folded -- sh -c 'sleep 0.6; exec "$@"' - \
        "$JAVA" -XX:+UseG1GC -XX:+AlwaysPreTouch -Xms512m -Xmx512m -Xint Stacks 1 3
    LITTER+=("/tmp/perf-$(basename perf.data.java/*.history .history).map")
    share_at_least 95 'call_stub[^;]*;Stacks\.main;' ';Stacks\.leaf' out.folded
}
