#!/usr/bin/env bats
# `flame` and `report` give one answer, with true weights, on every JDK.

load helpers

JAVA_NAME='(com|java|jdk|sun)\.[\w.$]+'

# report_counts [OPTION...]: "NAME COUNT" for each Java method.
report_counts() {
    "$PERF_JAVA" report "$@" -- --stdio --no-children -g none --sort sym -F sample,sym -w 12,4000 |
        NAME=$JAVA_NAME perl -ne 'print "$2 $1\n" if /^ *(\d+) +\[\.\] ($ENV{NAME}) *$/' | sort
}

# bats test_tags=long
@test "on javac, report and flame give each method the same samples, and report the same callers" {
    need_perf
    start_java "${EXACT[@]}" Javac 120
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

# bats test_tags=long
@test "system calls in bursts have their true share" {
    need_perf
    need_root
    start_java Weights 120
    tracing "$PERF_JAVA" flame -d 4 -e syscalls:sys_enter_write -o out.folded "$PID"
    assert_bursts ';Weights\.burst;' 2000 ';Weights\.steady;' 200
    share_at_least 97 ';Weights\.(burst|steady);' '^main;' out.folded
}

# bats test_tags=long
@test "two runs whose proxies and accessors have other numbers compare as equal" {
    need_perf
    local others
    for others in 0 3; do
        start_java Generated 120 $others
        "$PERF_JAVA" record -d 0.5 -F 2000 -o $others.data "$PID"
        kill "$PID"
        "$PERF_JAVA" flame -i $others.data -o $others.folded
    done
    refute grep -F "$(grep -om 1 'Proxy[0-9]*\.buy' 0.folded)" 3.folded
    for input in data folded; do
        "$PERF_JAVA" flame --base 0.$input -i 3.$input -o both.folded
        # Nearly all of the samples are in stacks that the base has too.
        share_at_least 90 'Proxy\.buy;.* [1-9]\d* \d+$' ';Generated\.price' both.folded
        "$PERF_JAVA" summary --base 0.$input -i 3.$input >summary.txt
        refute grep -E '(Proxy|Accessor)[0-9]' summary.txt
    done
    "$PERF_JAVA" flame --base 0.data -i 3.data -o both.html
    "$PERF_JAVA" flame -i 3.data -o 3.pb.gz
    grep -qF 'Proxy.buy' both.html
    zgrep -qF 'Proxy.buy' 3.pb.gz
}
