# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the tests and helpers.bash share these variables
# What the tests of a JVM at its limits share.

start_crowded() {
    need_perf
    start_java -Xbatch -Xmx32m -XX:+UseSerialGC "$@" Crowded 120
}

# lives_through_every_command LIMIT: a pattern for the limit that they must name. Leaves attach's error in $output.
lives_through_every_command() {
    local jvm=$PID refusal="no room for another thread (*$1*); raise the limit"
    says "no room*$1*comes from its memory" "$PERF_JAVA" map "$PID"
    assert_well_formed "$MAP"
    says Crowded.work "$PERF_JAVA" symbolize "$PID" <<<"0x$(grep -m 1 ' Crowded\.work$' "$MAP" | cut -d' ' -f1)"
    fails_with "$refusal" "$PERF_JAVA" map --agent "$PID"
    fails_with "$refusal" "$PERF_JAVA" record --agent -d 0.1 "$PID"
    "$PERF_JAVA" record -d 0.1 "$PID"
    says Crowded.main\;Crowded.work "$PERF_JAVA" flame -d 0.1 -o - "$PID"
    says "nothing to stop" "$PERF_JAVA" stop "$PID"
    says "$PID*Crowded" "$PERF_JAVA" list
    says "Crowded.main" "$PERF_JAVA" threads "$PID"
    predicts attach "no room*$1"

    spawn top.log "$PERF_JAVA" top "$jvm" -- --stdio -d 1 -F 500
    await grep -q 'Crowded\.' top.log
    kill "$PID"
    wait "$PID"
    PID=$jvm

    fails_with "$refusal" "$PERF_JAVA" attach "$PID" properties
    assert_untouched
}

assert_takes_agent() {
    says "ok: " finding attach "$PERF_JAVA"
    [ "$("$PERF_JAVA" map "$PID" 2>&1)" = "$MAP" ]
    has_agent
    assert_unharmed
}
