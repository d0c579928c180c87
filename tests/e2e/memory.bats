#!/usr/bin/env bats
# perf-java memory, on each JDK.

load helpers
load memory

# bats test_tags=long,jdk:11,jdk:25
@test "memory's parts are those of native memory tracking and smaps" {
    assert_footprint -XX:+UseG1GC -XX:NativeMemoryTracking=detail
    assert_agrees_with_nmt
    "$PERF_JAVA" memory "$PID" >memory.txt
    grep -E '^malloc +[0-9]+ MiB +[0-9]+% +glibc; 48 MiB in 12 direct buffers$' memory.txt
    [ "$(tail -n 1 memory.txt)" = "  $(jq -r .next memory.json)" ]
}

# bats test_tags=long,jdk:8,jdk:21
@test "memory knows the heap of every collector" {
    local collector
    for collector in Serial Parallel ConcMarkSweep Shenandoah Epsilon Z 'Z -XX:+ZGenerational'; do
        read -ra options <<<"-XX:+Use${collector%% *}GC $(cut -s -d' ' -f2 <<<"$collector")"
        "$JAVA" -XX:+UnlockExperimentalVMOptions -Xmx64m "${options[@]}" -version &>/dev/null || continue
        assert_footprint "${options[@]}"
        if [ "$collector" = Z ]; then
            assert_near 3 "$(awk '/^[0-9a-f]+-/ { is_heap = /java_heap/ } is_heap && /^Rss:/ { sum += $2 } END { printf "%.0f\n", sum * 1024 }' smaps.txt)" \
                "$(jq .parts.heap memory.json)"
            [ "$JDK" -ge 23 ] || jq -e '.notes[0] | contains("three times")' memory.json
        fi
        end_footprint
    done
    [ -s memory.json ]
}
