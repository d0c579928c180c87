#!/usr/bin/env bats
# How a recording begins and ends, and what can be made of it.

load ../helpers
load recording

no_history_thread() {
    ! grep -qs 'perfmap history' "/proc/$JVM"/task/*/comm
}

@test "Ctrl-C and the JVM's death both leave a good recording, and the earlier one is kept" {
    start_busy
    start_recording
    kill -INT "$PID"
    wait "$PID"
    start_recording
    kill -KILL "$JVM"
    wait "$PID"
    assert_good_recording
    assert_good_recording perf.data.old
    refute cmp -s perf.data perf.data.old
}

@test "if the command is killed, perf and the history end by themselves" {
    start_busy
    start_recording -e cpu-clock
    local perf
    perf=$(pgrep -P "$PID")
    kill -KILL "$PID"
    await no_history_thread
    await has_ended "$perf"
    run "$PERF_JAVA" flame -i "perf.data.$PID.new" -o out.folded
    [[ $status = 0 && $output = *"cut short"* ]]
    PID=$JVM assert_unharmed
}

@test "a failed attempt displaces nothing, and says what perf said" {
    start_busy
    echo earlier >perf.data
    fails_with nosuchevent "$PERF_JAVA" record -e nosuchevent "$PID"
    fails_with "cannot run perf" env PATH=/nowhere "$PERF_JAVA" record -e page-faults "$PID"
    [[ $(echo perf.data*) = perf.data && $(cat perf.data) = earlier ]]
    output=$("$PERF_JAVA" record -o other.data -- /no/such/program 2>&1) || [ $? = 127 ]
    [[ $output = *"cannot run /no/such/program"* ]]
}

@test "a source file is not taken for a recording's directory" {
    echo 'class Bench {}' >Bench.java
    fails_with "Bench.java is in the way" "$PERF_JAVA" record -o Bench -- true
    [ "$(cat Bench.java)" = 'class Bench {}' ]
}

@test "a launched script sees its orphans vanish" {
    need_perf
    # shellcheck disable=SC2016 # for the inner shell
    timeout 30 "$PERF_JAVA" record -- sh -c 'pid=$(sleep 0.1 >/dev/null & echo $!); while kill -0 $pid; do sleep 0.05; done'
}

@test "a JVM whose threads come and go is recorded every time" {
    need_perf
    start_java Calls 120 threads
    for _ in {1..8}; do
        "$PERF_JAVA" record -d 0.05 "$PID"
        "$PERF_JAVA" record -d 0.05 -e cpu-clock "$PID"
    done
}

@test "a full disk and the history's limit are reported, and spare the JVM" {
    need_root
    start_busy
    run "$PERF_JAVA" record -d 0.3 --agent --max-history 8k "$PID"
    [[ $status = 0 && $output = *"reached its size limit"* ]]
    [ "$(stat -c %s perf.data.java/*.history)" -le 8192 ]
    mkdir small
    run unshare -m sh -c "mount -t tmpfs -o size=600k tmpfs small; '$PERF_JAVA' record -d 60 -o small/perf.data $PID"
    [[ $status = 1 && $output = *" samples in "*"ended early"*"No space left"* ]]
    assert_unharmed
}

@test "another user's JVM in a container, with native names after it has gone" {
    contain "-pfm --mount-proc" "mount -t tmpfs tmpfs /tmp"
    LAUNCHER+=("${NOBODY[@]}")
    start_busy
    "$PERF_JAVA" record -d 0.5 "$PID"
    cmp "$MAP" "/proc/$PID/root/tmp/perf-1.map"
    assert_no_litter 1
    kill -KILL "$PID"
    assert_good_recording
    grep -q JavaCalls::call_helper out.folded
}

@test "any event, with any layout of samples" {
    need_perf
    start_java Javac 120
    "$PERF_JAVA" flame -d 1 -e page-faults -o out.folded "$PID" -- -c 1 -d --sample-cpu -W
    [[ $(perf evlist -i perf.data) = page-faults* && $(count ';Javac\.main;' out.folded) -gt 0 ]]
    run "$PERF_JAVA" flame -d 1.5 -e '{cpu-clock,page-faults}' -o out.folded "$PID"
    [[ $status = 0 && $output = *"several events"* ]]
    share_at_least 95 ';Javac\.main;' '^main;' out.folded
    perf script -i perf.data >samples
    grep -q 'page-faults:' samples
}

@test "stacks that outrun the copy or the kernel's limit are counted" {
    local limit
    limit=$(sysctl -n kernel.perf_event_max_stack)
    [ "$limit" -le 4000 ] || skip "needs a kernel.perf_event_max_stack that a Java stack can outgrow"
    DEPTH=$((limit + 100)) start_busy -XX:+PreserveFramePointer
    run "$PERF_JAVA" flame -d 1 --stacks copy --stack-size 1k -o out.folded "$PID"
    [[ $(account 'truncated stacks') -gt 100 && $output = *"raise --stack-size"* ]]
    share_at_least 97 '^main;\[truncated\];Stacks\.descend' ';Stacks\.leaf' out.folded
    run "$PERF_JAVA" record -d 1 --stacks fp "$PID"
    [[ $(account 'cut by max depth') -gt 100 ]]
    "$PERF_JAVA" flame -d 1 --stacks none -o out.folded "$PID"
    share_at_least 90 '^main;Stacks\.leaf' '^main;' out.folded
}

@test "auto falls back to frame pointers, and says so" {
    need_root
    start_busy
    run blind "$PERF_JAVA" record -d 0.3 "$PID"
    [[ $status = 0 && $output = *"using frame pointers, because the memory"* ]]
    need_jdk 11
    start_busy -XX:-EnableDynamicAgentLoading -XX:+PreserveFramePointer
    run blind "$PERF_JAVA" flame -d 0.5 -F 2999 -o out.folded "$PID"
    [[ $status = 0 && $output = *"names come from its own list"* ]]
    [ "$JDK" -lt 17 ] || [ $((10 * $(account 'broken stacks'))) -lt "$(account samples)" ]
    share_at_least 90 ';Stacks\.leaf' '^java;' out.folded
}

@test "--jitdump gives stock perf names through time, for sampled code only" {
    need_perf
    contain "-pfm --mount-proc" "mount -t tmpfs tmpfs /tmp"
    start_java "${CHURN[@]}" Churn 120 200
    "$PERF_JAVA" record -d 1.5 --jitdump "$PID"
    kill -KILL "$PID"
    rm "$MAP"
    perf script -G -i perf.data --ns -F time,ip,sym,dso | grep -E 'jitted-|perf-[0-9]*\.map' | check_phases jvm.log >counts
    # shellcheck disable=SC2046 # two numbers
    assert_churn_named $(cat counts)
    [ "$(find perf.data.java -name 'jitted-*' | wc -l)" -lt 300 ]
    mkdir moved
    mv perf.data perf.data.java moved/
    [ ! -e .debug ]
    "$PERF_JAVA" report -i moved/perf.data -- --stdio --no-children -g none | grep -q 'Phase[0-9]*\.'
}

@test "--jitdump gives disassembly, and the lines of inlined code" {
    start_busy "${EXACT[@]}"
    "$PERF_JAVA" record -d 0.5 --jitdump --stacks none "$PID"
    # perf 6.12 crashes here without -M.
    perf annotate -i perf.data --stdio -M intel -s Stacks.leaf | grep -qE 'divsd|fdiv'
    perf report -i perf.data --stdio --sort srcline | grep -v '^#' | head -n 1 >top
    "$PERF_JAVA" report -- --stdio --sort srcline | grep -v '^#' | head -n 1 | diff top -
    "$PERF_JAVA" report -- --stdio --sort sym | grep -v '^#' | head -n 1 | grep -qE 'Stacks\.(divide|shift)'
    "$PERF_JAVA" report --no-inline -- --stdio | grep -v '^#' | head -n 1 | grep -q 'jitted-.*Stacks\.leaf'
    [[ $(perf --version) != *' 5.10'* ]] || skip "perf 5.10 shifts the lines"
    grep -qE "Stacks.java:($(grep -nE 'double (divide|shift)' "$SOURCE/tests/java/Stacks.java" | cut -d: -f1 | paste -sd'|'))" top
}

@test "--jitdump works with a perf inject that maps the files into another process, as 7.2 does" {
    start_busy
    mkdir bin
    cat >bin/perf <<EOF
#!/bin/sh
$(command -v perf) "\$@" && perl -0777 -pi -e 's/(\x0a\0\0\0.{4}).{8}(.{56}\/proc[^\0]*jitted-)/\$1AAA\0AAA\0\$2/gs or die' "\$8"
EOF
    chmod +x bin/perf
    PATH=$WORK/bin:$PATH "$PERF_JAVA" record -d 0.3 --jitdump "$PID"
    perf report --stdio --no-children -g none | grep -q 'jitted-.*Stacks\.leaf'
}

@test "real programs walk to their main: Rhino and H2" {
    need_perf
    [ -e /usr/share/java/js.jar ] && [ -e /usr/share/java/h2.jar ] || skip "needs Debian's rhino and libh2-java"
    echo 'print("ready"); for (;;) try { JSON.parse(JSON.stringify("a b c".split(/ /).map(x => ({ x: x })))).nope() } catch (e) {}' >load.js
    start_java -cp /usr/share/java/js.jar org.mozilla.javascript.tools.shell.Main -version 200 load.js
    "$PERF_JAVA" flame -d 2 -o out.folded "$PID"
    kill "$PID"
    share_at_least 99 'shell\.Main\.main;' '^main;' out.folded
    spawn jvm.log "$JAVA" -cp /usr/share/java/h2.jar org.h2.tools.Shell -url jdbc:h2:mem: \
        -sql 'select count(distinct mod(x, 997)), sum(length(x || x)) from system_range(1, 99999999999)'
    sleep 1
    "$PERF_JAVA" flame -d 2 -o out.folded "$PID"
    share_at_least 99 'Shell\.main;' '^main;' out.folded
}

@test "a damaged recording opens in part, and one from a later version is refused" {
    need_perf
    cp -r "$SOURCE/tests/recordings/v1" copy
    printf x | dd of="$(echo copy/perf.data.java/*.history)" bs=1 seek=$(($(stat -c %s copy/perf.data.java/*.history) - 2000)) conv=notrunc status=none
    truncate -s "$(($(stat -c %s copy/perf.data) * 3 / 4))" copy/perf.data
    run "$PERF_JAVA" flame -i copy/perf.data -o -
    [[ $status = 0 && $output = *"perf.data is cut short"*"history of JVM"*"damaged"*Phase* ]]
    printf '\2' | dd of="$(echo copy/perf.data.java/*.history)" bs=1 seek=11 conv=notrunc status=none
    fails_with "use a newer one" "$PERF_JAVA" flame -i copy/perf.data
}
