# shellcheck shell=bash
# shellcheck disable=SC2154 # it shares its variables with tests/bench/run and the helpers
# The memory and the time that writing JFR takes.

bench_jfr() {
    keep_an_hour_of_incident
    for _ in {1..3}; do
        time_into jfr-minute "$PERF_JAVA" flame -i hour --to 60 -o minute.jfr
        time_into jfr-hour "$PERF_JAVA" flame -i hour -o hour.jfr
    done
    row "Memory for JFR, an hour / a minute of Incident under --keep" "$(median jfr-hour 2)" "$(median jfr-minute 2)" KiB 1.1
    compare "Time for those" jfr-hour jfr-minute 72
    row "The hour as JFR" "$(stat -c %s hour.jfr)" 1000000 bytes ""
}
