# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # a dollar is part of a class's name; helpers.bash sets the variables
# What the tests of WaitKinds share. Each of its threads is named after the kind of its wait.

# Writes a line for each thread and kind in perf.data to kinds.log, with its milliseconds, as in a folded file.
list_kinds() {
    perf script -F comm,addr,period -G -i perf.data | perl -ane '
        my $kind = (qw(running queue lock other network disk pause throttled idle))[hex $F[-1]];
        $sums{join(" ", @F[0 .. $#F - 2]) . ";$kind"} += $F[-2];
        END { print "$_ $sums{$_}\n" for sort keys %sums }' >kinds.log
}

# assert_kind PERCENT KIND THREAD...: patterns. This share of each thread's waiting has that kind.
assert_kind() {
    local thread
    for thread in "${@:3}"; do
        share_at_least "$1" ";$2 " "^(?=$thread;(?!running|queue|\\S+ 0\$))" kinds.log || fail "$thread is not $2" || return
    done
}

# A thread that waits for a monitor wakes now and then to try it again.
assert_resting_kinds() {
    assert_kind 100 lock lock-{ledger,prices,rates} && assert_kind 90 lock lock-monitor &&
        assert_kind 100 network network-{read,timed,channel} &&
        assert_kind 100 idle idle-{accept,timed,selector,pool,timer,queue} 'Signal Dispatcher' java &&
        assert_kind 100 other other-{borrower,future,latch,permit,sleep,pipe}
}

assert_pauses() {
    assert_kind 80 pause pause-java && assert_kind 50 pause pause-{collector,sleep,park}
}

# assert_holder WAITER PATTERN: the row that leads the holders of the lock for which this thread waits.
assert_holder() {
    "$PERF_JAVA" summary -e lock -i perf.data --thread "$1" | grep -A2 '^Holders' | tail -n 1 | tee -a holders.log | grep -qE "$2"
}
