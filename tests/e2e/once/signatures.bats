#!/usr/bin/env bats
# --signatures in each event and each view.

load ../helpers

# shows TEXT COMMAND...: with --signatures, which it takes after the command's name.
shows() {
    "$PERF_JAVA" "$2" --signatures "${@:3}" >shown 2>shown.log
    grep -qF "$1" shown || fail "no $1 from ${*:2}"
    refute grep signatures shown.log
}

# shellcheck disable=SC2016 # the dollars are Java's
@test "each event stores signatures, and each view shows them" {
    need_perf
    need_jdk 11
    start_java -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Visit::spin Visit more
    "$PERF_JAVA" record -d 1.5 -e cpu,wall,alloc,live,nativemem --interval 64k "$PID"
    "$PERF_JAVA" record -d 1.2 --keep 1m --segment 1 -o kept "$PID"
    shows 'Visit.keep(int);byte[] ' flame -e alloc -o -
    shows 'Visit.keep(int);byte[] ' flame -e live -o -
    shows 'Visit.keep(long);java.nio.ByteBuffer.allocateDirect(int);' flame -e nativemem -o -
    shows 'Visit.guard(long);Visit.pause(long);' flame -e wall -o -
    shows 'Visit.guard();java.lang.Object ' flame -e lock -o -
    shows 'Visit.pause(long)' summary -e lock
    shows 'Visit.guard()' why
    shows 'Visit.visit(Visit$Call, int)' summary -i kept
    shows 'Visit.visit(Visit$Call, int)' script -i kept
    shows 'Visit.visit(Visit$Literal, int)' report -- --stdio -g none
    shows 'Visit.spin(int)' report --no-inline -- --stdio -g none
    shows 'Visit.visit(Visit$Call, int):25;' flame --lines --with 'visit\(Visit.Call' -o -
    refute grep Literal shown
    "$PERF_JAVA" flame --signatures -o out.pb.gz
    zgrep -qaF 'Visit.visit(Visit$Literal, int)' out.pb.gz
    "$PERF_JAVA" flame -o - >plain
    refute grep 'Visit[.a-z]*(' plain
}

@test "an older recording shows as before and says that it has none, and is no base for one that has" {
    cp -r "$SOURCE"/tests/recordings/v4/* "$SOURCE"/tests/recordings/v5/overloads.data* .
    for input in perf.data kept; do
        "$PERF_JAVA" flame -i $input --signatures -o - 2>flame.log | diff - <("$PERF_JAVA" flame -i $input -o -)
        [ "$(grep -c "$input has Java methods without signatures" flame.log)" = 1 ]
    done
    run "$PERF_JAVA" summary --signatures -e cpu -i overloads.data --base perf.data
    [[ $status = 1 && $output = *"leave out --signatures"* ]]
    "$PERF_JAVA" summary --signatures -i perf.data --base kept
    # A folded file has the names with which it was written.
    "$PERF_JAVA" flame -i overloads.data -o plain.folded
    "$PERF_JAVA" flame -i overloads.data -o signed.folded --signatures
    run "$PERF_JAVA" summary --signatures -i overloads.data --base plain.folded
    [[ $status = 1 && $output = *"leave out --signatures"* ]]
    "$PERF_JAVA" summary --signatures -i overloads.data --base signed.folded
}
