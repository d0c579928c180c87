#!/usr/bin/env bats
# -e alloc on each JDK.

load helpers
load alloc

@test "-e alloc weighs small and huge objects rightly, and leaves escape analysis alone; JDK 8 is told why not" {
    if [ "$JDK" = 8 ]; then
        start_idle
        fails_with "takes JDK 11 or later; run the program on a newer JDK" "$PERF_JAVA" record -e alloc "$PID"
        assert_untouched
        run "$PERF_JAVA" record -e alloc -- "$JAVA" -version
        [[ $status = 1 && $output = *"64-Bit Server VM"*"takes JDK 11 or later"* && ! -e perf.data ]]
        return
    fi
    start_java "${ALLOCS[@]}" 0 go
    start_recording "$PERF_JAVA" flame -e alloc -o out.folded "$PID"
    touch go
    end_recording
    [[ $status = 0 && $(account 'lost by the agent') = 0 ]]
    local all
    all=$(count . out.folded)
    within 75 "$(count '^main;Allocs.main;Allocs.round;Allocs.small;long\[\] ' out.folded)" "$all" 3
    within 25 "$(count '^main;Allocs.main;Allocs.round;Allocs.large;byte\[\] ' out.folded)" "$all" 3
    within 100 "$all" "$(sed -n 's/^allocated //p' jvm.log)" 5
    refute grep scalar out.folded
    [ ! -e "$MAP" ]
}

@test "-e alloc names unloaded classes, renamed threads, a full stack and virtual threads" {
    need_jdk 11
    local virtual=()
    [ "$JDK" -lt 21 ] || virtual=(virtual)
    run "$PERF_JAVA" flame -e alloc --interval 4k -o out.folded -- \
        "$JAVA" -Xcheck:jni -XX:+UseSerialGC -Xmx32m -Xlog:class+unload:unloads.txt Litter "${virtual[@]}"
    [[ $status = 0 && $output != *WARNING* ]]
    grep -q Seed30 unloads.txt
    grep 'Seed[0-9]*\.run;.*Seed' out.folded >seeds
    refute grep -vP '^a long name for phase (\d+);Litter.main;Litter\SSeed\1.run;Litter\SSeed\1 \d+$' seeds
    [ "$(wc -l <seeds)" = 30 ]
    grep -q '^deep;\[truncated\];Litter.overflow;.*;short\[\]\[\] ' out.folded
    refute grep unknown out.folded
    if [ "$JDK" -ge 21 ]; then
        within 100 "$(count '^\[virtual threads\];.*;Litter.visit;char\[\] ' out.folded)" 100016000 5
        [[ $output = *"uses virtual threads: -e alloc needs the agent, which slows"* ]]
    fi
}
