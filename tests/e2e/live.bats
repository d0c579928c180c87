#!/usr/bin/env bats
# -e live on each JDK.

load helpers
load alloc

KEPT=30400000

# assert_finds_only_the_leak FOLDED_FILE
assert_finds_only_the_leak() {
    assert_near 20 $KEPT "$(count '^main;Lifetimes.main;Lifetimes.keep;byte\[\] ' "$1")"
    share_at_least 95 Lifetimes.keep . "$1"
}

@test "-e live counts what has survived a young collection, and neither garbage nor what is too young; JDK 8 is told why not" {
    if [ "$JDK" = 8 ]; then
        start_idle
        fails_with "takes JDK 11 or later; run the program on a newer JDK" "$PERF_JAVA" record -e live,alloc "$PID"
        assert_untouched
        return
    fi
    start_java -XX:+UseG1GC -Xms1g -Xmx1g -Xmn128m -XX:G1HeapRegionSize=1m -Xlog:gc:gc.txt Lifetimes young
    start_recording "$PERF_JAVA" flame -e live --interval 32k -o out.folded "$PID"
    touch go
    end_recording
    [[ $status = 0 && $(account 'lost by the agent') = 0 ]]
    assert_finds_only_the_leak out.folded
    refute grep -E 'Lifetimes.(huge|late)' out.folded
    [[ $output = *"too young to judge"* && $output = *"only young collections"* ]]
    # From JDK 27 on, a young collection frees these huge arrays too.
    [[ $JDK -ge 27 || $output = *"such as huge arrays"* ]]
    refute grep -E 'Full|Concurrent' gc.txt
}

@test "-e live finds the leak under another collector, in a JVM that it launches" {
    need_jdk 11
    local collector=Z
    [ "$JDK" != 11 ] || collector=Parallel
    [ "$JDK" != 17 ] || collector=Serial
    touch go
    # In a smaller heap, generational ZGC would have the samples thinned, to a standard error of 7%.
    run "$PERF_JAVA" flame -e live --interval 32k -o out.folded -- "$JAVA" -Xcheck:jni "-XX:+Use${collector}GC" -Xmx2g Lifetimes full
    [[ $status = 0 && $output != *WARNING* && $output != *"only young collections"* ]]
    assert_finds_only_the_leak out.folded
}
