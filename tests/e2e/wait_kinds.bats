#!/usr/bin/env bats
# The kinds of waits and the holders of locks, on every JDK.
# shellcheck disable=SC2016 # a dollar is part of a class's name

load helpers
load threads
load wait_kinds

has_seen() {
    "$PERF_JAVA" flame -i perf.data.*.new -o out.folded 2>flame.log && grep -q "^$1" out.folded
}

# bats test_tags=long,jdk:11,jdk:21
@test "each wait has its kind, each lock its holder, and threads finds a deadlock of classes" {
    need_perf
    start_java -Xmx128m WaitKinds 120
    local jvm=$PID
    spawn record.log "$PERF_JAVA" record -e wall "$jvm"
    await has_seen 'lock-signalled;.*ConditionObject\.await'
    touch signal
    await has_seen 'lock-signalled;.*;java\.util\.concurrent\.locks\.ReentrantLock[; ]'
    await has_seen 'lock-notified;.*;java\.lang\.Object[; ]'
    kill "$PID"
    wait "$PID"
    list_kinds
    assert_resting_kinds
    [ "$(count '^lock-signalled;other' kinds.log)" -gt 0 ]
    [ "$(count '^lock-signalled;lock' kinds.log)" -gt 0 ]
    # On some file systems, such as tmpfs, it never waits.
    [ "$(count '^disk-sync;(?!disk|running|queue|pause)' kinds.log)" -le "$(($(count '^disk-sync;' kinds.log) / 10))" ]
    assert_holder lock-monitor 'holds-monitor \(.*\) in WaitKinds\.keep$'
    assert_holder lock-ledger 'holds-ledger \(.*\) in WaitKinds\.keep$'
    assert_holder lock-signalled 'holds-signalled '
    assert_holder lock-prices 'lock-rates \(.*lock\) in WaitKinds\$Rates\.<clinit>$'
    assert_holder lock-busy 'holds-busy '

    PID=$jvm
    take_dump
    diff <(locks_in_dump | grep ' init ') - <<'END'
lock-prices RUNNABLE init WaitKinds$Rates lock-rates true
lock-rates RUNNABLE init WaitKinds$Prices lock-prices true
END
    "$PERF_JAVA" threads "$PID" | grep -q 'initialisation of WaitKinds\$Rates, held by "lock-rates" .*: DEADLOCK$'
    assert_untouched
}

# bats test_tags=long
@test "a pause is that of the threads that would run, and the others keep their kinds" {
    need_perf
    start_java -Xmx128m WaitKinds 120 gc
    "$PERF_JAVA" record -e wall -d 1 "$PID"
    list_kinds
    assert_pauses
    assert_resting_kinds
}
