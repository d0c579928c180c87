#!/usr/bin/env bats
# Threads have their Java names in a recording, on every JDK and with every collector.

load helpers

# A line of flags for each collector of this JDK, and for each form of reference and header.
heaps() {
    echo -XX:+UseG1GC
    [ "$JDK" = 8 ] && echo -XX:+UseConcMarkSweepGC -XX:-UseCompressedOops
    [ "$JDK" = 11 ] && echo -XX:+UseSerialGC -XX:-UseCompressedOops
    [ "$JDK" = 17 ] && echo -XX:+UseParallelGC -XX:-CompactStrings -XX:HeapBaseMinAddress=64g
    [ "$JDK" -ge 11 ] && echo -XX:+UseZGC -XX:ZFragmentationLimit=1
    [ "$JDK" -ge 17 ] && echo -XX:+UseShenandoahGC -XX:ShenandoahGCHeuristics=aggressive
    [ "$JDK" = 21 ] && echo -XX:+UseZGC -XX:+ZGenerational -XX:+ZStressRelocateInPlace -XX:ZCollectionInterval=0.1
    [ "$JDK" -ge 25 ] && echo -XX:+UseParallelGC -XX:+UseCompactObjectHeaders
    true
}

@test "with each collector, threads have their whole names, and never another's" {
    need_perf
    while read -ra flags; do
        echo "${flags[*]}"
        start_java -Xmx96m -XX:+UnlockExperimentalVMOptions -XX:+UnlockDiagnosticVMOptions "${flags[@]}" Named 120
        "$PERF_JAVA" flame -d 1.2 -F 1999 -o out.folded "$PID"
        kill "$PID"
        assert_thread_name 90 order-service-worker-api api
        assert_thread_name 90 order-service-worker-batch batch
        assert_thread_name 90 '\[unnamed thread\]' empty
        assert_thread_name 90 'café 世界 😀 a:b\\x0a\\x1b\[31m<i>' odd
        assert_thread_name 90 '(long)+\w*…\w*(long)+' even
        assert_thread_name 50 'order-service-worker-(before|after)' '(before|after)'
        refute grep -E '^order-service-worker-(before;.*Named\.after|after;.*Named\.before)' out.folded
        [ "$(count '^main;.*Named\.main' out.folded)" -gt 0 ]
    done < <(heaps)
}
