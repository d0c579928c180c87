# shellcheck shell=bash
# Runs javac under the oracle for inlined frames. Load it after tests/e2e/helpers.bash.

# HotSpot's extra records are the reference, so what makes them wrong is turned off: most late inlining, and
# by the two limits the renumbering of JDK-8201516. No code may be freed before the oracle has read it.
REFERENCE=("${EXACT[@]}" -XX:-EliminateAutoBox -XX:-IncrementalInline -XX:-OptimizeStringConcat
    -XX:MaxNodeLimit=200000 -XX:NodeLimitFudgeFactor=20000 -XX:-MethodFlushing -XX:ReservedCodeCacheSize=256m)

# In hundredths of a second.
cpu_time() {
    awk '{ print $14 + $15 }' "/proc/$1/stat"
}

has_had_cpu_time() {
    [ "$(cpu_time "$1")" -ge "$2" ]
}

has_begun_recording() {
    [ -n "$(find . -maxdepth 1 -name 'perf.data.*.new' -size +8k)" ]
}

# record_cpu_time HUNDREDTHS OPTION...: of PID, however long a busy machine takes to give it that much.
record_cpu_time() {
    local jvm=$PID
    spawn account.log "$PERF_JAVA" record "${@:2}" "$jvm"
    await has_begun_recording
    await has_had_cpu_time "$jvm" $(($(cpu_time "$jvm") + $1))
    kill -INT "$PID"
    wait "$PID"
    PID=$jvm
}

# judge_inlining WARM_UP SAMPLED: both are seconds of CPU time. Leaves the oracle's scores in the file scores.
judge_inlining() {
    start_java "${REFERENCE[@]}" Javac 170
    await has_had_cpu_time "$PID" $(($1 * 100))
    record_cpu_time $(($2 * 100)) -F 10000 --stacks none --no-agent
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

# assert_inlining_verdict LEAST_C2_SAMPLES LEAST_KEPT
assert_inlining_verdict() {
    assert_score C2 next-safepoint 'wrong > 10' # the oracle can tell
    assert_score C2 safepoints "samples >= $1 && wrong <= 3"
    assert_score 'C[12]' safepoints "wrong <= 3 && kept >= $2"
    assert_score C2 all-records 'wrong <= 3 && kept >= 70'
    assert_score C1 all-records 'wrong <= 3 && kept >= 40'
    grep -qE '^safepoints [1-9][0-9]* 0$' scores
}
