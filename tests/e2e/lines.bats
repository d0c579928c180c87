#!/usr/bin/env bats
# Each Java frame has the line that the JVM itself gives it.

load helpers

# assert_lines SOURCE_OPTION JVM_OPTION...
assert_lines() {
    start_java -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Lines::spin "${EXACT[@]}" "${@:2}" Lines 120
    "$PERF_JAVA" flame -d 0.7 -F 3000 "$1" --lines -o out.folded "$PID"
    kill "$PID"
    local stacks loop
    mapfile -t stacks < <(sed -n 's/^lines //p' jvm.log)
    loop=$(grep -n 'i < steps' "$SOURCE/tests/java/Lines.java" | cut -d: -f1)
    share_at_least 65 ";${stacks[0]}Lines.spin:${loop}[; ]" ';Lines\.spin' out.folded
    share_at_least 15 ";${stacks[1]}Lines.spin:${loop}[; ]" ';Lines\.spin' out.folded
    share_at_least 99 ";(${stacks[0]}|${stacks[1]})Lines.spin" ';Lines\.spin' out.folded
}

@test "interpreted, compiled and inlined frames have their lines, callers too" {
    need_perf
    assert_lines --no-agent -Xint
    assert_lines --no-agent -XX:-TieredCompilation
    assert_lines --agent -XX:TieredStopAtLevel=1
}
