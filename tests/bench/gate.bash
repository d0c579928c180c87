# shellcheck shell=bash
# How often `summary --fail-above 10` is wrong. Each try records a base of its own.

# gate_status VERSION: of that version of Regress against base.data.
gate_status() {
    local status=0
    "$PERF_JAVA" summary --base base.data --fail-above 10 --json -- "$JAVA" -Xmx128m Regress "$1" >>"$1.json" 2>gate.log || status=$?
    [[ $status = [03] ]] || { cat gate.log >&2 && return 1; }
    rm -f "/tmp/perf-$(basename perf.data.java/*.history .history).map"
    echo $status
}

bench_gate() {
    local version tries=20
    for ((try = 0; try < tries; try++)); do
        "$PERF_JAVA" record -o base.data -- "$JAVA" -Xmx128m Regress v1 2>gate.log
        rm -f "/tmp/perf-$(basename base.data.java/*.history .history).map"
        for version in v1 v2 v3; do gate_status $version >>$version.statuses; done
        cut -d' ' -f1 /proc/loadavg >>gate-loads
    done
    row "A gate of 10%, Regress v1 against itself: failed / tries" "$(grep -c 3 v1.statuses)" $tries "" 0.05
    row "The same, v2 against v1: passed / tries" "$(grep -c 0 v2.statuses)" $tries "" 0
    row "The same, v3 against v1: passed / tries" "$(grep -c 0 v3.statuses)" $tries "" 0
    jq '.comparison.change | fabs' v1.json >gate-changes
    row "Between two runs of v1, the median change of the total" "$(median gate-changes)" 1 % ""
    row "The same, the largest" "$(sort -g gate-changes | tail -n 1)" 1 % ""
    row "The machine's load meanwhile / its CPUs" "$(median gate-loads)" "$(nproc)" "" ""
}
