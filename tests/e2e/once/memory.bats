#!/usr/bin/env bats
# perf-java memory with other allocators and in other surroundings, and why's notes on growth.

load ../helpers
load ../memory
load cgroups

@test "memory finds the mappings of jemalloc and tcmalloc" {
    local library
    for library in jemalloc.so.2 tcmalloc_minimal.so.4; do
        ldconfig -p | grep -q "lib$library" || skip "needs lib$library"
        LAUNCHER=(env "LD_PRELOAD=lib$library ${LD_PRELOAD:-}")
        assert_footprint -XX:+UseG1GC
        jq -e --arg name "${library%%[._]*}" '.allocator == $name and .notes == []' memory.json
        end_footprint
    done
}

@test "memory finds metaspace without libjvm.so's symbols, for an ordinary user" {
    need_root
    copy_jdk
    strip "$LIBJVM"
    install -m 755 "$PERF_JAVA" perf-java
    PERF_JAVA=$WORK/perf-java LAUNCHER=("${NOBODY[@]}") ASKER=("${NOBODY[@]}")
    assert_footprint -XX:+UseSerialGC
    fails_with 'run as' setpriv --reuid 65533 --regid 65533 --clear-groups "$PERF_JAVA" memory "$PID"
}

@test "memory reads a JVM in a container, and the limit of its cgroup" {
    contain '-mpf --mount-proc' true
    make_cgroup memory
    local limit=$CGROUP/memory.limit_in_bytes
    [ -e "$limit" ] || limit=$CGROUP/memory.max
    echo $((900 << 20)) >"$limit" || skip "needs the memory controller"
    # shellcheck disable=SC2016 # for the inner shell
    LAUNCHER=(sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$CGROUP" "${LAUNCHER[@]}")
    assert_footprint -XX:+UseSerialGC
    jq -e '.cgroup_limit == 900 * 1048576 and .cgroup_usage > .parts.heap + .parts.malloc' memory.json
    "$PERF_JAVA" memory "$PID" | grep 'limit of 900 MiB'
}

notes_both_leaks() {
    "$PERF_JAVA" why --json -e cpu -d 10 "$@" >why.json
    jq -c '.growth[]' why.json
    jq -e --argjson heap "$1" --argjson native "$2" '[.growth[] | [.pid, .id, .next]] |
        contains([[$heap, "heap", "-e live"], [$native, "rss", "-e nativemem"]])' why.json
}

# On a full machine the leaks can stall for seconds, so it may take another recording.
@test "why notes a heap leak and a native one, and no growth in an idle JVM" {
    need_jdk 11
    start_java -Xmx256m -Xmn16m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 HeapLeak 150
    local heap=$PID
    start_java -Xmx64m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 NativeLeak 150
    local native=$PID
    start_idle
    await notes_both_leaks "$heap" "$native" "$PID"
    jq -e --argjson idle "$PID" '.growth | all(.pid != $idle)' why.json
}
