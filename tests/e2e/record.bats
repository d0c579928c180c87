#!/usr/bin/env bats
# Names that are right through time, and whole stacks, on every JDK.

load helpers

# assert_names_phases RECORD_OPTION JVM_OPTION...
assert_names_phases() {
    need_perf
    start_java "${CHURN[@]}" -XX:+PreserveFramePointer "${@:2}" Churn 3 300
    "$PERF_JAVA" record "$1" --stacks fp "$PID" 2>account.log
    wait "$PID"
    mkdir moved
    mv perf.data perf.data.java moved/
    rm "$MAP"
    "$PERF_JAVA" flame -i moved/perf.data -o out.folded

    # perf gives each sample's time and place with no names at all, and so how many belong to each phase.
    perf script -G -i moved/perf.data --ns -F comm,time,ip,dso | grep -F "($MAP)" >samples
    perl -ne 'if ($ARGV eq "jvm.log") { push @phases, [$1, $2 / 1e9, $3 / 1e9] if /^phase (\d+) (\d+) (\d+)/ }
        elsif ($ARGV eq "samples") { my ($time) = /(\d+\.\d+)/; $_->[1] <= $time && $time <= $_->[2] && $ran{$_->[0]}++ for @phases }
        elsif (/;Phase(\d+)\.[^;]* (\d+)$/) { $named{$1} += $2 } elsif (/;\[unknown Java code\] (\d+)$/) { $unnamed += $1 }
        END { $named{$_} > $ran{$_} && die "phase $_ has $named{$_} of $ran{$_}\n" for keys %named;
              $sum += $_ for values %named; print $sum, " ", $sum + $unnamed, "\n" }' jvm.log samples out.folded >counts
    # shellcheck disable=SC2046 # two numbers
    at_least 97 $(cat counts)

    "$PERF_JAVA" report -i moved/perf.data -- --stdio --no-children -g none --sort time,sym --time-quantum 1us --ns -F time,sym >rows
    check_phases jvm.log <rows >counts
    # shellcheck disable=SC2046 # two numbers
    at_least 97 $(cat counts)
}

# bats test_tags=long,jdk:11,jdk:21
@test "on Churn, after the JVM has gone, each sample has its own phase's name" {
    assert_names_phases --agent
}

# bats test_tags=long,jdk:8,jdk:25
@test "the same from outside, with attaching turned off" {
    assert_names_phases --no-agent -XX:+DisableAttachMechanism
}

# bats test_tags=long
@test "a one-second program is named, behind a script, and its status is passed on" {
    need_perf
    printf '#!/bin/sh\n"%s" Javac 1\nexit 7\n' "$JAVA" >wrapper
    run "$PERF_JAVA" record -- sh wrapper
    [ "$status" = 7 ]
    LITTER+=("/tmp/perf-$(basename perf.data.java/*.history .history).map")
    at_least 99 "$(account 'of those, named')" "$(account 'in generated code')"
    perf report -i perf.data --stdio --no-children -g none | grep -q 'com\.sun\.tools\.javac\.'
}

# bats test_tags=long
@test "threads that live for 2 ms get their share of the samples, under their own name" {
    need_root
    start_java Pool 120 0
    run "$PERF_JAVA" flame -d 5 -F 99 -o out.folded "$PID"
    [ "$status" = 0 ]
    # What it costs to start the threads depends on the machine.
    local work
    work=$(count ';Pool\.(pooled|single)' out.folded)
    at_least 40 "$(count '^request;.*;Pool\.pooled' out.folded)" "$work"
    at_least 40 "$(count '^main;.*;Pool\.single' out.folded)" "$work"
    [[ $output != *missing* ]]
}

# bats test_tags=long
@test "top names phases that began after it started" {
    need_perf
    start_java "${CHURN[@]}" Churn 120 2500
    local jvm=$PID
    spawn top.log "$PERF_JAVA" top --refresh 0.5 "$jvm" -- --stdio -d 1 -F 500
    await grep -qE 'Phase[1-9][0-9]*\.' top.log
    kill "$PID"
    wait "$PID"
}

# bats test_tags=long,jdk:8,jdk:21
@test "javac's stacks reach main during warm-up, with no JVM flags but to turn attaching off" {
    need_perf
    spawn jvm.log "$JAVA" -XX:+DisableAttachMechanism Javac 120
    run "$PERF_JAVA" flame -d 5 -o out.folded "$PID"
    [ "$status" = 0 ]
    # Before main, the launcher is still loading the class.
    share_at_least 99 ';Javac\.main[; ]' '^main;(?!.*(LauncherHelper|LoadMainClass|InitializeJVM))' out.folded
    [ "$(count ';Interpreter[; ]' out.folded)" -le "$(($(count '^main;' out.folded) / 100))" ]
    [ "$(count 'Javac\.main;.*;(asm_|el0)' out.folded)" -gt 0 ] || [ "$(id -u)" != 0 ]
    at_least 99.5 "$(account 'of those, named')" "$(account 'in generated code')"
    assert_untouched
}

assert_printed_stack() {
    "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
    local stack
    stack=$(sed -n 's/^stack /Stacks./p' jvm.log | sed 's/;/;Stacks./g')
    share_at_least 99 "call_stub[^;]*;$stack(;Stacks\.(divide|shift))?(;(?!Stacks)[^;]*)* \d" ';Stacks\.leaf' out.folded
    share_at_least 90 ';Stacks\.leaf' '^main;' out.folded
}

@test "a stack of depth 200 is the printed one, compiled" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 200
    assert_printed_stack
}

# bats test_tags=long,jdk:8,jdk:21
@test "a stack of depth 200 is the printed one, interpreted, in stock perf too" {
    need_perf
    start_java -Xint Stacks 120 200
    assert_printed_stack
    perf script -i perf.data --max-stack 1000 -F ip,sym >samples
    [ "$(perl -00 -ne '$whole++ if (() = /Stacks\.descend/g) == 200 && /Stacks\.main/; END { print $whole }' samples)" -gt 100 ]
    perf evlist -v -i perf.data | grep CALLCHAIN >events
    refute grep -q STACK_USER events
}

# bats test_tags=long,jdk:11,jdk:21
@test "stacks pass through native code, and back into Java" {
    need_perf
    start_java Calls 120 jni
    "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
    share_at_least 97 ';Calls\.main;Calls\.compress;.*deflateBytes\w*;Java_java_util_zip' '^main;.*Java_java_util_zip_Deflater_deflate' out.folded
    kill "$PID"
    start_java -Dsun.reflect.inflationThreshold=2147483647 -Djdk.reflect.useNativeAccessorOnly=true Calls 120 callback
    "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
    share_at_least 97 ';Calls\.main;.*\.invoke0;.*call_stub[^;]*;Calls\.work' ';Calls\.work' out.folded
}

# bats test_tags=long,jdk:21
@test "a virtual thread that has parked shows its carrier's frames and its own, or without late copies a gap" {
    need_perf
    need_real_time
    need_jdk 21
    local mode carrier='call_stub[^;]*;.*\.runWorker;.*\.Continuation\.run'
    for mode in -Xmixed -Xint; do
        start_java "$mode" -XX:TieredStopAtLevel=1 Calls 120 virtual
        "$PERF_JAVA" flame -d 0.3 -F 5000 --stack-size 16384 -o gap.folded "$PID"
        run "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
        kill "$PID"
        share_at_least 97 "$carrier"';\[frames on the heap\];(Calls\.nest;)*Calls\.work' ';Calls\.work' gap.folded
        share_at_least 70 "$carrier"';.*\.enterSpecial;.*\.enter;.*;Calls\.parkThenWork;(Calls\.nest;){41}Calls\.work' \
            ';Calls\.work' out.folded
        [[ $(account 'broken stacks') -lt 30 ]]
    done
}

# bats test_tags=long,jdk:8,jdk:25
@test "code that is freed during the recording still walks, from outside and with the agent" {
    need_perf
    start_java "${CHURN[@]}" -Dwarmup=0 -XX:+BackgroundCompilation Churn 120 20
    local source
    for source in --no-agent --agent; do
        run "$PERF_JAVA" flame -d 3 $source -o out.folded "$PID"
        at_least 97 "$(account 'of those, named')" "$(account 'in generated code')"
        # An interpreted method gets no name if classes were unloaded between its first samples and our reading them.
        # That can be main, for the first round.
        share_at_least 99 'call_stub[^;]*;(Churn\.main|Interpreter);' ';Phase\d' out.folded
        share_at_least 90 ';Churn\.main;' ';Phase\d' out.folded
        [ "$(count ';Phase(\d+)\..*;Phase(?!\1\.)' out.folded)" = 0 ]
    done
}
