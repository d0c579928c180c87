#!/usr/bin/env bats
# `map` and `stop` on real JVMs, read by real perf.

load helpers

@test "every method of Compiler.codelist has the same name at its address" {
    need_jdk 11
    start_java "${MANY[@]}" Many 3000 120
    "$PERF_JAVA" attach "$PID" jcmd Compiler.codelist >codelist
    "$PERF_JAVA" map "$PID"
    assert_well_formed "$MAP"
    perl -ne 'if ($ARGV ne "codelist") { $names{$1} = $2 if /^(\S+) \S+ (.*)/; next }
        my ($name, $begin) = /^\d+ \d+ 0 ([^(]*)\(.*, 0x0*(\S+) - / or next;
        $name =~ s,(?<=Lambda)\$\d+|/(0x)?[0-9a-f]+(?=\.),,g;
        $name =~ s/(?<=MethodHandle\.)(invokeBasic|linkTo\w+)$/<intrinsic>/; # see docs/limits.md
        $names{$begin} eq $name or die "$name is $names{$begin} at $begin\n"; $count++;
        END { $? ||= $count < 3000 }' "$MAP" codelist
}

@test "each of many methods is there once, and a second map is the same" {
    start_java "${MANY[@]}" Many 3000 120
    "$PERF_JAVA" map "$PID"
    grep 'generated\.Many[0-9]*\.m[0-9]' "$MAP" >first
    [ "$(cut -d' ' -f3 first | sort -u | wc -l)" = 2970 ]
    [ "$(wc -l <first)" = 2970 ]
    "$PERF_JAVA" map "$PID"
    grep 'generated\.Many[0-9]*\.m[0-9]' "$MAP" | cmp - first
    grep -q ' Interpreter$' "$MAP"
    grep -q 'call_stub' "$MAP"
    assert_no_litter
}

# bats test_tags=long
@test "perf names the JIT samples of javac, and dumps without pause do no harm" {
    need_perf
    start_java -Xcheck:jni Javac 120
    "$PERF_JAVA" map "$PID"
    perf record -q --no-bpf-event -e cpu-clock -F 2000 -o perf.data -p "$PID" -- sleep 2
    "$PERF_JAVA" map "$PID"
    perf script -i perf.data -F ip,sym,dso | grep -F "($MAP)" >samples
    at_least 99.5 "$(grep -vcF '[unknown]' samples)" "$(wc -l <samples)"
    perf report -i perf.data --stdio | grep -q 'com\.sun\.tools\.javac\.'

    for _ in {1..12}; do
        "$PERF_JAVA" map --inline --options msig,sourcepos "$PID"
        "$PERF_JAVA" map "$PID"
        "$PERF_JAVA" stop "$PID"
    done
    assert_well_formed "$MAP"
    assert_unharmed
}

# bats test_tags=long,jdk:11,jdk:25
@test "--inline gives perf script the true Java stack" {
    need_perf
    start_java "${STACKS[@]}" "${EXACT[@]}" -XX:+PreserveFramePointer -Xbatch Stacks 120 5
    "$PERF_JAVA" map "$PID"
    sleep 1
    # With -g, perf would double a caller on aarch64.
    perf record -q --no-bpf-event -e cpu-clock/call-graph=fp/ -F 999 -o perf.data -p "$PID" -- sleep 1
    run "$PERF_JAVA" map --inline "$PID"
    [ "$output" = "$MAP" ]
    # main may still be interpreted, and a map cannot name such a frame.
    perf script -i perf.data -F ip,sym | perl -00 -ne '@frames = reverse /^\s*\S+ (Stacks\S*|Interpreter)$/mg or next;
        $_ = join ";", @frames; s/->/;/g; s/Stacks\.//g; s/^Interpreter/main/; print "$_\n"' >stacks
    local inlined='(;divide|;shift)'
    grep -qE "$inlined$" stacks
    # Only on x86-64 does nearly all of the time go to the division.
    [ "$(uname -m)" = x86_64 ] || inlined+='?'
    at_least 90 "$(grep -cxE "$(sed -n 's/^stack //p' jvm.log)$inlined" stacks)" "$(wc -l <stacks)"
}

@test "odd names stay one line of text each" {
    start_java -Xbatch Names 120
    "$PERF_JAVA" map "$PID"
    assert_well_formed "$MAP"
    for name in 'Größe' '計算' 'Rocket🚀' 'with some spaces' 'line\x0affff0000 10 Forged' 'nul\x00byte' \
        "<script>alert('x')<!--&\"" 'arrow-\x3einside'; do
        grep -qF " names.$name.m0" "$MAP"
    done
    grep -q ' names\.Longx*…x*End\.m0$' "$MAP"
}

@test "stop frees the table, and map starts again" {
    start_idle
    run "$PERF_JAVA" stop "$PID"
    [[ $status = 0 && $output = *"nothing to stop"* ]]
    assert_maps_idle
    "$PERF_JAVA" stop "$PID"
    [ "$(agent_status memory)" = 0 ]
    rm "$MAP"
    assert_maps_idle
    [ "$(grep -c 'has been loaded dynamically' jvm.log)" -le 1 ]
}

@test "a start-up agent keeps the map current, so that SIGKILL leaves one" {
    JAVA_TOOL_OPTIONS="-agentpath:$AGENT=javanames,,file=$WORK/%p.map" start_java "${CHURN[@]}" Churn 120 200
    await grep -qs 'Phase[0-9]*[1-9]\.' "$PID.map"
    kill -KILL "$PID"
    assert_well_formed "$PID.map"
    grep -q ' Interpreter$' "$PID.map"
}

@test "a start-up agent writes at exit, and nothing to stdout" {
    start_idle "-agentpath:$AGENT=interval=0,file=exit.map"
    refute grep -q ' LIdle;::work$' exit.map
    assert_obeys_sigterm
    grep -q ' LIdle;::work$' exit.map

    "$JAVA" "-agentpath:$AGENT=interval=0,file=exit.map" Idle 0 >out
    [ "$(cat out)" = ready ]
}

@test "a mistake in a start-up agent's options is named, and the JVM runs on" {
    run "$JAVA" "-agentpath:$AGENT=unfoldal" Idle 0
    [[ $status = 0 && $output = *"unknown agent option 'unfoldal'"*ready ]]
}

@test "jattach loads the library with perf-map-agent's options; a data dump writes the map again" {
    start_idle
    run jattach "$PID" load "$AGENT" true bogus
    [ "$status" != 0 ]
    grep -q "unknown agent option 'bogus'" jvm.log
    jattach "$PID" load "$AGENT" true unfoldall,msig,sourcepos
    grep -q ' LIdle;::work(J)J(Idle.java:[0-9]*)$' "$MAP"
    rm "$MAP"
    "$PERF_JAVA" attach "$PID" datadump >/dev/null
    await test -s "$MAP"
}

@test "interval= keeps an attached agent's map current" {
    start_java "${CHURN[@]}" Churn 120 200
    "$PERF_JAVA" map --options interval=0.1 "$PID"
    assert_follows_churn "$MAP"
}

@test "a JVM that exits during dumps exits cleanly" {
    start_java "${MANY[@]}" Many 2000 1
    while "$PERF_JAVA" map --inline "$PID" && "$PERF_JAVA" stop "$PID"; do :; done
    wait "$PID"
    assert_well_formed "$MAP"
    [ -z "$(find /tmp -maxdepth 1 \( -name "perf-$PID.map.*" -o -name ".perf-java-*-$PID" \))" ]
}
