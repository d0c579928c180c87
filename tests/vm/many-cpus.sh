# shellcheck shell=dash
# shellcheck disable=SC2154 # checks.sh sets jvm
# A server's size, on 32 emulated CPUs.
ulimit -n 524288

# flame_is_whole RUNNER OPTION...
flame_is_whole() {
    rm -rf out.folded perf.data*
    "$1" /test/build/perf-java flame -d 10 --timeout 200 -o out.folded "${2:---event=cpu}" "$jvm" || return
    # A new thread is called java too until it names itself, and has no Java frames by then.
    whole=$(count '^main;.*call_helper;call_stub;Pool\.main') all=$(count '^main;(\[broken|\[truncated|(.*;)?Pool\.)')
    echo "whole: $whole of $all"
    [ "$all" -ge 20 ] && [ $((whole * 100)) -ge $((all * 90)) ]
}

has_unbiased_clock_and_kernel_names() {
    flame_is_whole env && ! grep -q 'its own clock' log && [ "$(count ';Pool\.pooled')" -gt 0 ] && [ "$(count do_syscall_64)" -gt 0 ]
}

stock_perf_reads_it() {
    perf report -i perf.data --stdio --no-children -g none | grep -F Pool.
}

is_refused_with_debians_remedy() {
    ! as_nobody /test/build/perf-java record -d 1 "$jvm" && grep -q 'CAP_SYS_ADMIN.*perf_event_paranoid=2' log
}

# start_pool IDLE_THREADS
start_pool() {
    start_java as_nobody Pool 1400 "$1"
    echo "# JVM $jvm, $(grep Threads "/proc/$jvm/status")"
}

start_pool 1000
check "flame works with a clock for each CPU" has_unbiased_clock_and_kernel_names
check "stock perf reads the recording" stock_perf_reads_it

# Each clock for a thread interrupts another CPU as it starts, which takes milliseconds under emulation. These are still
# more threads than perf's pipe mode can take.
start_pool 260
check "an event of perf's works" flame_is_whole env --event=cpu-clock
rm -rf perf.data*
check "an ordinary user is refused, with the remedy for Debian" is_refused_with_debians_remedy
echo 2 >/proc/sys/kernel/perf_event_paranoid
check "that remedy gives a clock for each thread" flame_is_whole as_nobody
