#!/usr/bin/env bats
# -e nativemem: other allocators, other users, other events, and the views.

load ../helpers
load ../alloc
load ../nativemem

total() {
    "$PERF_JAVA" flame "$@" -o - 2>/dev/null | sum_of_counts
}

sleeps() {
    sed -n 's/^voluntary_ctxt_switches:\s*//p' "/proc/$RECORDER/status"
}

# The recorder sleeps only when it has read all that the agent has sent.
has_slept_since() {
    [ "$(sleeps)" -gt $(($1 + 20)) ]
}

@test "-e nativemem finds the leak under jemalloc and tcmalloc" {
    local allocator
    for allocator in libjemalloc.so.2 libtcmalloc.so.4; do
        ldconfig -p | grep -q $allocator || skip "needs $allocator"
        LAUNCHER=(env LD_PRELOAD="$allocator ${LD_PRELOAD:-}")
        start_java "${DEFLATERS[@]}"
        record_leak "$PERF_JAVA" flame -e nativemem -o out.folded "$PID"
        assert_finds_leak "$DEFLATER_LEAK"
        grep -q "${allocator%%.*}" "/proc/$PID/maps"
        assert_obeys_sigterm
    done
}

@test "-e nativemem needs no perf events and no root, and keeps what it has when the JVM is killed" {
    need_root
    install -m 755 "$PERF_JAVA" "$BUILD/tests/no_sampling" .
    LAUNCHER=("${NOBODY[@]}")
    start_java "${DEFLATERS[@]}"
    start_recording "${NOBODY[@]}" ./no_sampling ./perf-java flame -e nativemem -o out.folded "$PID"
    await is_recording
    touch go
    await grep -q ^leaked jvm.log
    await has_slept_since "$(sleeps)"
    kill -KILL "$PID"
    end_recording
    [[ $status = 0 && $output = *"has ended, so -e nativemem also counts"* ]]
    assert_finds_leak "$DEFLATER_LEAK"
}

@test "-e nativemem names libraries that have gone and threads that have ended, in a container, beside other events, in every view" {
    need_perf
    contain "-pfm --mount-proc" "mount -t tmpfs tmpfs /tmp"
    cp "$BUILD"/tests/lib{native_load,plugin}.so .
    sed s/first_site/later_site/g libplugin.so >libplugin2.so
    start_java -Dlater="$WORK/libplugin2.so" NativeLoad "$WORK" leak
    record_leak "$PERF_JAVA" record -e nativemem,cpu,wall "$PID"
    refute grep -q libplugin "/proc/$PID/maps"
    "$PERF_JAVA" flame -o out.folded
    local stack='NativeLoad\.usePlugin;Java_NativeLoad_usePlugin;plugin_take' all early late half
    all=$(count . out.folded)
    early=$(count "^a thread that leaks early;.*;NativeLoad\.leakEarly;$stack;first_site;malloc " out.folded)
    late=$(count "^late;.*;NativeLoad\.leakLate;$stack;later_site;malloc " out.folded)
    assert_near 20 $((500 << 20)) "$early"
    assert_near 20 $((301 << 20)) "$late"
    refute grep -E '^late;.*leakEarly|^a thread.*leakLate' out.folded

    half=$(jq ".start as \$start | ($(sed -n 's/^half //p' jvm.log) - \$start) / 1e6 | floor" perf.data.java/about.json)ms
    [[ $(total --to "$half" --with leakEarly) = "$(total --with leakEarly)" && $(total --from "$half" --with leakLate) = "$(total --with leakLate)" ]]
    "$PERF_JAVA" summary | grep -q "$all bytes of nativemem"
    "$PERF_JAVA" summary --base perf.data -e nativemem | grep -q "^Before .*$all"
    [ "$("$PERF_JAVA" script -- -G -F period | awk '{ sum += $1 } END { printf "%.0f", sum }')" = "$all" ]
    "$PERF_JAVA" report -- --stdio -g none >report.txt
    grep -q ' plugin_take$' report.txt
    grep -q ' NativeLoad\.leakEarly$' report.txt
    "$PERF_JAVA" flame -o out.pb.gz
    zcat out.pb.gz | grep -qa inuse_space
    "$PERF_JAVA" flame -o out.html
    grep -q nativemem out.html
    [ "$(total -e cpu)" -gt 0 ]

    perf script -i perf.data -G -F event,time >script.txt 2>complaints
    refute grep -iE 'order|warning' complaints
    grep -q nativemem: script.txt
}

@test "-e nativemem refuses what would give wrong weights, or has no meaning" {
    local words
    for words in "--keep 1m -o kept|record that of one JVM, for a time" "--no-agent|only an agent" "-F 99|give --interval" "--stacks fp|leave out --stacks"; do
        # shellcheck disable=SC2086 # the options are words
        run "$PERF_JAVA" record -e nativemem ${words%|*} 1
        [[ $status = 2 && $output = *"${words#*|}"* ]]
    done
}
