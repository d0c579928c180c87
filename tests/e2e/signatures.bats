#!/usr/bin/env bats
# Recordings store signatures, however a frame ran and whoever named it.

load helpers

# assert_overloads_apart MARK SOURCE_OPTION: MARK is how the two inner overloads run.
assert_overloads_apart() {
    local outer='Visit\.visit\(java\.lang\.Object\[\], int\)_\[j\]' all=';Visit\.spin'
    "$PERF_JAVA" flame -d 0.4 -F 3000 "$2" --signatures --marks -o out.folded "$PID" 2>flame.log
    refute grep signatures flame.log
    share_at_least 65 "$outer;Visit\\.visit\\(Visit\\\$Call, int\\)_\\[$1\\];Visit\\.spin\\(int\\)" "$all" out.folded
    share_at_least 15 "$outer;Visit\\.visit\\(Visit\\\$Literal, int\\)_\\[$1\\];Visit\\.spin\\(int\\)" "$all" out.folded
    "$PERF_JAVA" flame -o plain.folded
    share_at_least 99 ';Visit\.main;Visit\.visit;Visit\.visit;Visit\.spin[; ]' "$all" plain.folded
}

# bats test_tags=long,jdk:8,jdk:21
@test "--signatures parts overloads that are interpreted, compiled or inlined, from outside and with the agent" {
    need_perf
    start_java -Xint Visit
    assert_overloads_apart j --no-agent
    kill "$PID"
    # main stays interpreted, so that the outer overload has code of its own.
    start_java -Xbatch -XX:-TieredCompilation -XX:-UseOnStackReplacement -XX:CompileCommand=quiet \
        -XX:CompileCommand=dontinline,Visit::spin Visit
    assert_overloads_apart i --no-agent
    assert_overloads_apart i --agent
    assert_unharmed
}
