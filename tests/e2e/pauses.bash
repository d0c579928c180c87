# shellcheck shell=bash
# Compares a recording's pauses with the JVM's own log of its safepoints.

# Options that write that log to standard output.
if [ "$JDK" -eq 8 ]; then
    LOG_SAFEPOINTS=(-XX:+PrintGCApplicationStoppedTime -XX:+PrintSafepointStatistics -XX:PrintSafepointStatisticsCount=1)
else
    # shellcheck disable=SC2034 # for the tests
    LOG_SAFEPOINTS=(-Xlog:safepoint)
fi

# list_pauses [RECORDING]: into the file pauses; see fixtures/list_pauses.c.
list_pauses() {
    "$BUILD/tests/list_pauses" "${1:-perf.data}" >pauses
}

# The first three fields of list_pauses, from jvm.log.
logged_pauses() {
    perl -ne '
        $name = $1 if /^[\d.]+: (\w[\w ]*?) *\[/ || /Entering safepoint region: (\w+)/;
        $name = "no vm operation" if $name eq "Cleanup";
        printf "%.0f\t%.0f\t$name\n", $2 * 1e9, $1 * 1e9 if /were stopped: ([\d.]+) seconds, .* took: ([\d.]+)/;
        print "$2\t$3\t$1\n" if /Safepoint "(\w+)".*Reaching safepoint: (\d+) ns.*Total: (\d+) ns/;
    ' jvm.log
}

# Lines the exact pauses up with the log, and prints how many there are, how many have the log's operation, and how many
# have both of its lengths to 0.1 ms.
compare_with_log() {
    logged_pauses >logged
    awk -F '\t' '
        function near(a, b) { return a - b <= 1e5 && b - a <= 1e5 }
        NR == FNR { reach[NR] = $1; total[NR] = $2; name[NR] = $3; logged = NR; next }
        $5 == "exact" { n++; our_reach[n] = $1; our_total[n] = $2; our_name[n] = $3 }
        END {
            for (shift = 0; shift + n <= logged; shift++) {
                error = 0
                for (i = 1; i <= n && i <= 200; i++) error += sqrt(sqrt((our_total[i] - total[i + shift]) ^ 2))
                if (shift == 0 || error < least) { least = error; best = shift }
            }
            for (i = 1; i <= n; i++) {
                named += our_name[i] == name[i + best]
                timed += near(our_reach[i], reach[i + best]) && near(our_total[i], total[i + best])
            }
            print n + 0, named + 0, timed + 0
        }' logged pauses
}

# The JVM reads its clock a moment before or after a hit, and on a busy machine can lose its CPU in between. That befalls
# up to one in twenty.
assert_agrees_with_log() {
    local all named timed
    read -r all named timed < <(compare_with_log)
    echo "$all pauses, $named with the log's operation, $timed with its times"
    [ "$named" -eq "$all" ]
    at_least 90 "$timed" "$all"
}

# Each slow safepoint that has a late thread has the right one, and some do.
assert_audit_is_late() {
    awk -F '\t' '$7 != ""' pauses | tee late
    grep -qP '\taudit\tTtsp.checksum' late
    refute grep -vP '\taudit\tTtsp.checksum' late
}

need_breakpoints() {
    [ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
    perf stat -e mem:0x1000:w -- true 2>/dev/null || skip "this machine has no debug registers"
}

# has_breakpoints RECORDER: it has mapped the ring of 64 KiB that their hits go to.
has_breakpoints() {
    perl -ne '$found ||= /^(\w+)-(\w+) .*perf_event/ && hex($2) - hex($1) == 68 << 10; END { exit !$found }' "/proc/$1/maps"
}
