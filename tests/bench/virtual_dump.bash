# shellcheck shell=bash
# shellcheck disable=SC2154 # it shares its variables with tests/bench/run and the helpers
# `threads` on many virtual threads, beside the JDK's own dump: make bench ONLY=virtual_dump
# shellcheck source=tests/e2e/virtual.bash
. "$SOURCE/tests/e2e/virtual.bash"

# jattach asks for the dump, so that the start of jcmd's own JVM does not count.
bench_virtual_dump() {
    [ "$JDK" -ge 21 ] || { echo "| threads, 100,000 virtual threads | needs JDK 21 or later | | | |" && return; }
    start_java21 -Xmx1g VtCrowd 100000 600
    for _ in {1..3}; do
        time_into crowd-peer jattach "$PID" jcmd "Thread.dump_to_file -overwrite $PWD/crowd.txt"
        time_into crowd-text "$PERF_JAVA" threads "$PID"
        time_into crowd-json "$PERF_JAVA" threads --json "$PID"
    done
    [ "$(grep -c '"crowd-' crowd.txt)" = 100000 ]
    "$PERF_JAVA" threads "$PID" >crowd-dump.txt
    grep -q ', 100000 virtual$' crowd-dump.txt
    compare "threads, 100,000 virtual threads / Thread.dump_to_file" crowd-text crowd-peer 1
    compare "The same with --json" crowd-json crowd-peer ""
    end_jvm
}
