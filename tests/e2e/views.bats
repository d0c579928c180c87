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

# bats test_tags=long
@test "system calls in bursts have their true share" {
    need_perf
    need_root
    start_java Weights 120
    tracing "$PERF_JAVA" flame -d 4 -e syscalls:sys_enter_write -o out.folded "$PID"
    assert_bursts ';Weights\.burst;' 2000 ';Weights\.steady;' 200
    share_at_least 97 ';Weights\.(burst|steady);' '^main;' out.folded
}
