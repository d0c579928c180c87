#!/usr/bin/env bats
# `flame` and `report` give one answer, with true weights.

load ../helpers
load recording

JAVA_NAME='(com|java|jdk|sun)\.[\w.$]+'

# report_counts [OPTION...]: "NAME COUNT" for each Java method.
report_counts() {
    "$PERF_JAVA" report "$@" -- --stdio --no-children -g none --sort sym -F sample,sym -w 12,4000 |
        NAME=$JAVA_NAME perl -ne 'print "$2 $1\n" if /^ *(\d+) +\[\.\] ($ENV{NAME}) *$/' | sort
}

@test "on javac, report and flame give each method the same samples, and report the same callers" {
    need_perf
    start_java Javac 120
    "$PERF_JAVA" flame -d 3 --marks -o out.folded "$PID"
    [ "$(count '_\[i\] \d+$' out.folded)" -gt 20 ]
    NAME=$JAVA_NAME perl -ne '/;($ENV{NAME})_\[.\] (\d+)$/ and $sum{$1} += $3; END { print "$_ $sum{$_}\n" for keys %sum }' out.folded | sort >self
    diff self <(report_counts)
    report_counts --no-inline >whole
    [[ -s whole && $(cat whole) != "$(cat self)" ]]

    # Each stack's Java frames, with its samples.
    java_stacks() {
        NAME=$JAVA_NAME perl -ne 's/_\[.\]//g; ($count, $stack) = /^(\d+) (.*)/ ? ($1, $2) : /^(.*) (\d+)$/ ? ($2, $1) : next;
            $stack = join ";", grep /^$ENV{NAME}$/, split /;/, $stack; $sum{$stack} += $count if $stack;
            END { print "$_ $sum{$_}\n" for sort keys %sum }'
    }
    "$PERF_JAVA" report -- --stdio --no-children -g folded,0,caller,count --sort comm | grep -v '^ ' | java_stacks >chains
    [ "$(wc -l <chains)" -gt 100 ]
    diff chains <(java_stacks <out.folded)
}

@test "system calls in bursts have their true share, whatever the period" {
    need_perf
    need_root
    start_java Weights 120
    for options in "" "-c 7"; do
        run unshare -m sh -c "mount -t tracefs tracefs /sys/kernel/tracing
            '$PERF_JAVA' flame -d 3 -e syscalls:sys_enter_write --stack-size 4k -o out.folded $PID -- $options"
        [[ $status = 0 && $output = *"counts are events of syscalls:sys_enter_write"* ]] || fail "$output"
        [ "$(count . out.folded)" -gt 8000 ]
        share_at_least 89 ';Weights\.burst;' '^java;' out.folded
        share_at_least 7 ';Weights\.steady;' '^java;' out.folded
    done
    "$PERF_JAVA" flame
    grep -qF '"event":"syscalls:sys_enter_write","unit":"event"' flame.html
}

@test "of several events, the first with samples is shown, and only a clock has a frequency" {
    start_busy
    run "$PERF_JAVA" flame -d 0.5 -e alignment-faults,cpu-clock -o out.folded "$PID"
    [[ $status = 0 && $output = *"counts are samples of cpu-clock"* ]]
    share_at_least 90 ';Stacks\.leaf' '^java;' out.folded
    perf evlist -F >rates
    grep -qx 'alignment-faults.*: sample_period=1' rates
    grep -qx 'cpu-clock: sample_freq=99*' rates
}

@test "an older recording's directory is ignored, and leaves the map alone" {
    start_busy
    for clock in "" --clockid=mono; do
        "$PERF_JAVA" record -d 0.3 "$JVM"
        perf record --no-bpf-event -B $clock -e cpu-clock -p "$JVM" -- sleep 0.3
        "$PERF_JAVA" map --options msig "$JVM"
        cp "$MAP" before.map
        run "$PERF_JAVA" report -- --stdio
        [[ $status = 0 && $output = *"belongs to another recording"*"Stacks."*"("* ]]
        cmp before.map "$MAP"
    done
}

@test "record leaves alone a map that an agent keeps, to the JVM's end, or that another tool wrote" {
    start_busy "-agentpath:$AGENT=unfoldall,msig"
    await grep -qF '::leaf(' "$MAP"
    run "$PERF_JAVA" record -d 0.3 "$JVM"
    [[ $status = 0 && $output = *"$MAP is kept by the JVM's agent"* ]]
    grep -qF '::leaf(' "$MAP"
    local map=$MAP
    start_recording
    kill "$JVM"
    wait "$PID"
    grep -qF '::leaf(' "$map"

    start_busy
    echo '1000 10 foreign' >"$MAP"
    chmod 644 "$MAP"
    run "$PERF_JAVA" record -d 0.3 "$JVM"
    [[ $status = 0 && $output = *"another tool"* && $(cat "$MAP") = '1000 10 foreign' ]]
    touch -d yesterday "$MAP"
    "$PERF_JAVA" record -d 0.3 "$JVM"
    grep -qF Stacks. "$MAP"
}
