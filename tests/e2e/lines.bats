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

# bats test_tags=long,jdk:8,jdk:21
@test "interpreted, compiled and inlined frames have their lines, callers too" {
    need_perf
    assert_lines --no-agent -Xint
    assert_lines --no-agent -XX:-TieredCompilation
    assert_lines --agent -XX:TieredStopAtLevel=1
}

# What each class of KotlinLines shows where the JVM has dropped the SMAP attribute. Old's line 12 is known to be in its file.
KOTLIN_LINES='Old.run:12;own Old.run;far Old.run;lost Old.run;near
Plain.run:12;own Plain.run:22;near Plain.run:24;far Plain.run:26;lost
Recent.run:12;own Recent.run:14;far Recent.run:3;near Recent.run;lost'

# assert_kotlin_lines WANTED OPTION...: the lines from which work is reached.
assert_kotlin_lines() {
    "$PERF_JAVA" flame -d 0.5 "${@:2}" --lines -o out.folded "$PID"
    diff <(xargs -n 1 <<<"$1" | sort) \
        <(perl -ne 'print "$1;$2\n" if /;(\w+\.run[:\d]*);KotlinLines\.(\w+):\d+;KotlinLines\.work/' out.folded | sort -u)
}

start_kotlin_lines() {
    start_java -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,KotlinLines::work "$@" KotlinLines 120
}

# bats test_tags=long,jdk:25
@test "code that Kotlin has inlined has a line of its class's file, or none" {
    need_perf
    start_kotlin_lines -Xint
    assert_kotlin_lines "$KOTLIN_LINES" -F 3000
    kill "$PID"
    start_kotlin_lines -XX:TieredStopAtLevel=1
    assert_kotlin_lines "$KOTLIN_LINES" -F 3000 --no-agent
    "$PERF_JAVA" threads "$PID" >threads.txt
    [ "$(grep -oE '\w+\.run\W+Shop\.kt(:[0-9]+)?' threads.txt | grep -cE 'Recent.*:14$|Old.*kt$|Plain.*:24$')" -ge 3 ]
    assert_kotlin_lines "$KOTLIN_LINES" -F 3000 --agent
    [ "$JDK" -lt 11 ] || assert_kotlin_lines "$KOTLIN_LINES" -e alloc --interval 64k
    assert_unharmed
}

# bats test_tags=long
@test "with the agent from the start, so has that of a Kotlin before 1.8" {
    need_perf
    local wanted="Old.run:12;own Old.run:14;far Old.run:3;near Old.run;lost ${KOTLIN_LINES#*$'\n'}"
    start_kotlin_lines -XX:TieredStopAtLevel=1 -Xcheck:jni "-agentpath:$AGENT"
    assert_kotlin_lines "$wanted" -F 3000 --no-agent
    assert_kotlin_lines "$wanted" -F 3000 --agent
    assert_unharmed
}
