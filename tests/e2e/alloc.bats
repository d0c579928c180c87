#!/usr/bin/env bats
# -e alloc on each JDK.

load helpers
load alloc

# bats test_tags=long,jdk:8,jdk:11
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

# JDK 11 and 21 are attached to, and the others launched.
# bats test_tags=long,jdk:11,jdk:25
@test "-e alloc gives a thread for each request its bytes and its stacks, and a pooled thread beside them too" {
    need_jdk 11
    local program=(-Xmx128m -Dsecs=2 Req alloc 512 2) short long
    if [[ $JDK = 11 || $JDK = 21 ]]; then
        start_java "${program[@]}"
        start_recording "$PERF_JAVA" flame -e alloc -o out.folded "$PID"
        touch go
        end_recording
        [ "$status" = 0 ]
    else
        touch go
        "$PERF_JAVA" flame -e alloc -o out.folded -- "$JAVA" "${program[@]}" >jvm.log
    fi
    read -r short long < <(sed -n 's/^TRUTH .* short=\(.*\) long=/\1 /p' jvm.log)
    within 100 "$(count '^req;' out.folded)" "$short" 5
    within 100 "$(count '^bg;' out.folded)" "$long" 5
    within 25 "$(count '^req;.*;Req.parse;byte\[\] ' out.folded)" "$short" 15
    within 75 "$(count '^req;.*;Req.render;byte\[\] ' out.folded)" "$short" 15
    grep -q '^[^;]*;\[no stack\] ' out.folded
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
