# shellcheck shell=bash
# Runs javac under the oracle for inlined frames. Load it after tests/e2e/helpers.bash.

# HotSpot's extra records are the reference, so what makes them wrong is turned off: each kind of late inlining, and
# by the two limits the renumbering of JDK-8201516. No code may be freed before the oracle has read it.
REFERENCE=("${EXACT[@]}" -XX:-EliminateAutoBox -XX:-IncrementalInline -XX:-OptimizeStringConcat
    -XX:MaxNodeLimit=200000 -XX:NodeLimitFudgeFactor=20000 -XX:-MethodFlushing -XX:ReservedCodeCacheSize=256m)

# judge_inlining WARM_UP_SECONDS SECONDS [JVM_OPTION...]: leaves the oracle's scores in the file scores.
judge_inlining() {
    start_java "${REFERENCE[@]}" "${@:3}" Javac 170
    sleep "$1"
    "$PERF_JAVA" record -d "$2" -F 10000 --stacks none --no-agent "$PID" 2>account.log
    kill -STOP "$PID"
    await grep -q '^State:.T' "/proc/$PID/status"
    "$BUILD/tests/inlining_oracle" "$PID" perf.data >scores
    kill -KILL "$PID"
    cat scores
}

# score COMPILERS RULE: prints the samples, and the percentages with a false frame and of true frames kept.
score() {
    awk -v compilers="$1" -v rule="$2" '$1 ~ compilers && $2 == rule { n += $3; wrong += $4; frames += $5; kept += $6 }
        END { printf "%d %.1f %.1f\n", n, 100 * wrong / n, 100 * kept / frames }' scores
}

# assert_score COMPILERS RULE CONDITION: in awk, on samples, wrong and kept.
assert_score() {
    local samples wrong kept
    read -r samples wrong kept < <(score "$1" "$2")
    echo "# JDK $JDK, $1, $2: $samples samples, $wrong% with a false frame, $kept% of inlined frames kept" >&3
    awk -v samples="$samples" -v wrong="$wrong" -v kept="$kept" "BEGIN { exit !($3) }"
}

# assert_inlining_verdict LEAST_C2_SAMPLES
assert_inlining_verdict() {
    assert_score C2 next-safepoint 'wrong > 10' # the oracle can tell
    assert_score C2 safepoints "samples >= $1 && wrong <= 3"
    assert_score 'C[12]' safepoints 'wrong <= 3 && kept >= 25'
    assert_score C2 all-records 'wrong <= 3 && kept >= 70'
    assert_score C1 all-records 'wrong <= 3 && kept >= 40'
    grep -qE '^safepoints [1-9][0-9]* 0$' scores
}
