#!/usr/bin/env bats
# `make soak`: record --all --keep can stay on. SOAK_MINUTES sets the length.

load ../e2e/helpers
load ../e2e/crowd

SOAK_MINUTES=${SOAK_MINUTES:-20}
# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=$((300 + SOAK_MINUTES * 60))

# A JVM that stays for a moment, alone or in a container, and exits or is killed.
pass_through() {
    LAUNCHER=("${INSIDE[@]}")
    ((passed % 3)) || LAUNCHER+=(unshare -pf --mount-proc)
    take_next_jdk
    start_java "${CHURN[@]}" Churn $((passed % 4 ? 2 : 60)) 100
    sleep 1
    ((passed % 4)) || kill -KILL "$PID"
    await has_ended "$PID"
    passed=$((passed + 1))
}

# column_range COLUMN THIRD: the least and the most in that third of the readings.
column_range() {
    awk -v column="$1" -v third="$2" -v count="$(wc -l <readings)" \
        'int((NR - 1) * 3 / count) + 1 == third { print $column }' readings | sort -n | sed -n '1p; $p' | xargs
}

@test "memory and descriptors stay flat while JVMs and classes come and go" {
    open_namespace
    # Short segments, so that many come and go too.
    start_recorder "${INSIDE[@]}" "$PERF_JAVA" record --all --keep 1m --segment 10 -o kept
    for _ in 1 2; do
        take_next_jdk
        start_java "${CHURN[@]}" Churn 86400 100
    done
    local end=$((SECONDS + SOAK_MINUTES * 60)) passed=0 column early late
    while ((SECONDS < end)); do
        pass_through
        sleep 0.3
        echo "$(recorder_memory) $(find "/proc/$RECORDER/fd" -mindepth 1 | wc -l) $(du -sk kept 2>/dev/null | cut -f1)" >>readings
    done
    stop_recorder
    echo "# $passed JVMs passed; $(tail -n 1 record.log)" >&3

    # The first third is for each JDK's files to be met, and the directory to fill.
    local names=('' 'KiB of memory' descriptors 'KiB on disk') percent=('' 105 105 125)
    for column in 1 2 3; do
        early=$(column_range $column 2) late=$(column_range $column 3)
        echo "# ${names[column]} in the second third: ${early/ / to }; in the last: ${late/ / to }" >&3
        ((${late% *} * 100 <= ${early% *} * percent[column])) || fail "${names[column]} grew from ${early% *} to ${late% *}"
    done
    refute grep -vE 'recording into|samples in' record.log
    "$PERF_JAVA" flame -i kept -o out.folded
    share_at_least 80 ';Churn\.main' '^Churn[^;]*;main;.*;Phase' out.folded
}
