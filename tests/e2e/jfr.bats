#!/usr/bin/env bats
# Our JFR files in the `jfr` tool of each JDK. once/jfr.bats compares all that they hold.

load helpers

jfr() {
    "$TEST_JDK/bin/jfr" -J-XX:TieredStopAtLevel=1 "$@"
}

# from_stored NAME: copies a stored recording, and writes NAME.jfr of it.
from_stored() {
    cp -r "$SOURCE/tests/recordings/v5/$1"* .
    "$PERF_JAVA" flame -i "$1" -o "$1.jfr" >/dev/null
}

# view_rows VIEW FILE: each row of a table by method, as "METHOD FIRST_FIGURE", without parameters and libraries.
view_rows() {
    jfr view --width 250 "$1" "$2" | perl -ne 'print "$1 $2\n" if /^(?:kernel\.|vdso\.|lib\S*?\.so[\d.]*\.|\.)?(.*)\(\) +(\S+)/' | sort
}

@test "jfr prints every event, with its times and units" {
    need_jdk 11
    export TZ=EAST-3
    from_stored paused
    from_stored combined.data
    "$PERF_JAVA" summary -i combined.data >summary.txt
    jfr print paused.jfr >paused.txt
    jfr print combined.data.jfr >combined.txt
    [ "$(grep -c '^jdk.ExecutionSample {' paused.txt)" = "$(sum_of_counts <paused.cpu.lines)" ]
    [ "$(grep -c '^perfjava.Pause {' paused.txt)" = "$(wc -l <paused.pauses)" ]
    [ "$(grep -c '^perfjava.Gauges {' paused.txt)" = "$(wc -l <paused.readings)" ]
    grep -qE '^  timeToSafepoint = 92\.(4|376) ms$' paused.txt
    grep -q '^  lateThread = "audit"$' paused.txt
    grep -qE '^  heapMax = [0-9.]+ [MG]B$' paused.txt
    grep -q '^  objectClass = long\[\]' combined.txt
    grep -q '^    Waits.inventory() line: 57$' combined.txt
    grep -A 1 '^perfjava.Recording {' combined.txt | grep -q "startTime = $(grep -oP ' from \S+ \K\S+' summary.txt)\."
}

@test "jfr view has our hot methods, allocation sites and pauses, also across chunks" {
    need_jdk 21
    from_stored paused
    from_stored combined.data
    "$PERF_JAVA" flame -i paused -o - |
        perl -ne '$sum{$1} += $2 if /([^;]*) (\d+)$/; END { print "$_ $sum{$_}\n" for keys %sum }' | sort >wanted
    view_rows hot-methods paused.jfr | diff - wanted

    "$PERF_JAVA" flame -e alloc -i combined.data -o - | perl -ne '/([^;]*);[^;]* (\d+)$/; $sum{$1} += $2; $all += $2;
        END { printf "%s %.2f%%\n", $_, 100 * $sum{$_} / $all for keys %sum }' | sort >wanted
    view_rows allocation-by-site combined.data.jfr | diff - wanted

    # It prints three digits.
    "$PERF_JAVA" why --json -i paused | jq '.pauses[].ms' >wanted
    jfr view gc paused.jfr | awk '$NF == "ms" { print $(NF - 1) }' | paste - wanted |
        awk '$1 < $2 * 0.99 || $1 > $2 * 1.01 || NF != 2 { print; differs = 1 } END { exit differs || NR < 20 }'
}
