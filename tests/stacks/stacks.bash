# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the tests read these variables, and helpers.bash sets others
# Runs programs under the oracle. Load it after tests/e2e/helpers.bash.

HAZARDS=(-Xbatch "-javaagent:$BUILD/tests/hazards.jar" -XX:CompileCommand=quiet
    '-XX:CompileCommand=exclude,Hazards*::interpreted*'
    -Dsun.reflect.inflationThreshold=2147483647 -Djdk.reflect.useNativeAccessorOnly=true)
APART=('-XX:CompileCommand=dontinline,Hazards*::*' '-XX:CompileCommand=dontinline,Throws::*')
GAPS=("-Dlibrary=$BUILD/tests/libgaps.so" -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Gaps::*')
SAMPLES=0 WRONG=0 BROKEN=0

# judge MAIN_CLASS FOLDED_FILE: prints the faults, and adds to SAMPLES, WRONG and BROKEN.
judge() {
    local samples wrong broken
    "$JAVA" -XX:TieredStopAtLevel=1 -cp "$CLASSPATH:$BUILD/tests/oracle:$TEST_JDK/lib/tools.jar" Oracle "$@" >verdict
    cat verdict
    read -r samples wrong broken < <(tail -n 1 verdict)
    SAMPLES=$((SAMPLES + samples)) WRONG=$((WRONG + wrong)) BROKEN=$((BROKEN + broken))
}

# sample_and_judge SECONDS MAIN_CLASS JVM_OPTION...
sample_and_judge() {
    echo "$2 ${*: -1}"
    start_java "${@:3}" "$2" 150
    "$PERF_JAVA" flame -d "$1" -F 10000 -o out.folded "$PID" 2>account.log
    assert_unharmed
    kill "$PID"
    wait "$PID" || true
    judge "$2" out.folded
}

# judge_hazards SECONDS: for that long in each way that the JVM can run them.
judge_hazards() {
    sample_and_judge "$1" Hazards "${HAZARDS[@]}" -Xint
    sample_and_judge "$1" Hazards "${HAZARDS[@]}" "${APART[@]}" -XX:TieredStopAtLevel=1
    sample_and_judge "$1" Hazards "${HAZARDS[@]}" "${APART[@]}" -XX:-TieredCompilation
    # Without exact data, nothing tells which inlined method has called an intrinsic's stub.
    INLINES=1 sample_and_judge "$1" Hazards "${HAZARDS[@]}" "${EXACT[@]}" -XX:+PreserveFramePointer
}

# judge_gaps SECONDS: for that long, interpreted and compiled.
judge_gaps() {
    sample_and_judge "$1" Gaps "${GAPS[@]}" -Xint
    sample_and_judge "$1" Gaps "${GAPS[@]}" -Xbatch
}

# judge_thaws SECONDS JVM_OPTION...: a stack with frames on the heap counts as broken.
judge_thaws() {
    sample_and_judge "$1" Thaws -Xmx64m -Djdk.virtualThreadScheduler.parallelism=1 -XX:CompileCommand=quiet \
        '-XX:CompileCommand=dontinline,Thaws::*' "${@:2}"
}

# assert_verdict LEAST_SAMPLES MOST_WRONG [BROKEN_PER_THOUSAND]: and fewer than that, or 0.5%, are broken.
assert_verdict() {
    echo "# JDK $JDK: $SAMPLES samples, $WRONG wrong, $BROKEN broken" >&3
    [[ $SAMPLES -ge $1 && $WRONG -le $2 && $((BROKEN * 1000)) -lt $((SAMPLES * ${3:-5})) ]]
}
