#!/usr/bin/env bats
# A JVM that takes its adapters from an AOT cache looks like one that generates them.

load helpers

# assert_adapters_named: in MAP, which has hundreds of them.
assert_adapters_named() {
    [ "$(grep -c ' I2C/C2I adapters' "$MAP")" -gt 100 ]
    refute grep -E '^\S+ \S+ ([DFIJL]* *(\(0x.*)?|\[unnamed stub\])$' "$MAP"
}

@test "adapters from an AOT cache have their usual name, and stacks go through them" {
    need_jdk 25
    need_perf
    "$TEST_JDK/bin/jar" cf classes.jar -C classes .
    export CLASSPATH=$WORK/classes.jar
    local flags=(-Xbatch -XX:CompileCommand=quiet "-XX:CompileCommand=exclude,Adapted::interpreted*")
    "$JAVA" -XX:AOTCacheOutput=test.aot Adapted 0 >training.log 2>&1
    flags+=(-XX:AOTMode=on -XX:AOTCache=test.aot)

    start_java "${flags[@]}" Adapted 120
    "$TEST_JDK/bin/jcmd" "$PID" Compiler.perfmap "$WORK/own.map"
    grep -q ' LL$' own.map # or else this JVM names them as ever, and the test proves nothing
    local source
    for source in --no-agent --agent; do
        "$PERF_JAVA" flame -d 0.5 -F 3000 $source -o out.folded "$PID"
        share_at_least 98 ';Adapted\.main;' '^main;' out.folded
        [ "$(count ';Adapted\.compiled;I2C/C2I adapters ' out.folded)" -gt 10 ]
        "$PERF_JAVA" map $source "$PID"
        assert_adapters_named
    done
    kill "$PID"

    start_java "${flags[@]}" "-agentpath:$AGENT" Adapted 120
    "$PERF_JAVA" map "$PID"
    assert_adapters_named
}
