#!/usr/bin/env bats
# Native names are those of the files that ran, or there are none.

load ../helpers

start_in_library() {
    need_perf
    cp "$BUILD/tests/libspin.so" libspin.so
    chmod a+r libspin.so
    start_java Native 120 "$WORK/libspin.so"
    await grep -q loaded jvm.log
}

# With other names at the same addresses.
replace_library() {
    sed 's/spin_natively/wrong_name_12/' libspin.so >new.so
    mv new.so libspin.so
}

report() {
    "$PERF_JAVA" report "$@" -- --stdio --no-children -g none
}

assert_named() {
    "$PERF_JAVA" flame -o out.folded
    share_at_least 90 ';Native\.spin;Java_Native_spin;spin_natively' '^main;' out.folded
    report -i perf.data | grep -qE '^ +(9.|100)\.[0-9]+% +main +libspin\.so.*\] spin_natively'
}

@test "a library that was replaced before the recording keeps its names, or is warned of" {
    need_root
    need_sampling_for_users
    LAUNCHER=("${NOBODY[@]}")
    start_in_library
    replace_library
    cp "$PERF_JAVA" .
    run "${NOBODY[@]}" ./perf-java flame -d 0.3 -o out.folded "$PID"
    [[ $status = 0 && $output = *"libspin.so (deleted) cannot be read"*"run as root"* ]]
    refute grep wrong_name out.folded
    "$PERF_JAVA" record -d 0.5 -F 2000 "$PID"
    assert_named
}

@test "a JDK that was deleted under the JVM keeps its names, and its stacks" {
    need_root
    cp -rL "$TEST_JDK" jdk 2>/dev/null || true
    JAVA=$WORK/jdk/bin/java start_java "${STACKS[@]}" Stacks 120 3
    rm -r jdk
    "$PERF_JAVA" check "$PID" | grep -q '^ok .*libjvm.so has a symbol table'
    "$PERF_JAVA" flame -d 1 -o out.folded "$PID"
    share_at_least 90 ';JavaMain;.*;JavaCalls::call_helper;.*;Stacks\.leaf' '^main;' out.folded
    "$PERF_JAVA" report -- --stdio -g none | grep -q 'libjvm\.so.*\] JavaCalls::call_helper'
}

@test "without build ids, a file that was replaced since gives stored names, or none and a warning" {
    need_perf
    objcopy --remove-section .note.gnu.build-id "$BUILD/tests/libspin.so" libspin.so
    start_java Native 120 "$WORK/libspin.so"
    await grep -q loaded jvm.log
    perf record -q --no-bpf-event -e cpu-clock -o plain.data -p "$PID" -- sleep 0.3
    "$PERF_JAVA" record -d 1 "$PID"
    kill -KILL "$PID"
    run "$PERF_JAVA" flame -i plain.data -o -
    [[ $output = *spin_natively* && $output != *"the one that ran"* ]]

    replace_library
    assert_named
    run "$PERF_JAVA" flame -i plain.data -o -
    [[ $status = 0 && $output = *"libspin.so has no names"*";[libspin.so] "* && $output != *wrong_name* ]]
    run report -i plain.data
    [[ $status = 0 && $output = *"libspin.so has no names"*"] [libspin.so]"* && $output != *wrong_name* ]]
}

# As if the machine had booted another kernel: the same addresses, with other names, another start and no build id.
on_another_kernel() {
    sed -E 's/^(\S+ [Tt] )([a-z])/\1wrong_\2/; s/^(\S+)0( T _s?text)$/\18\2/' /proc/kallsyms >kallsyms
    unshare -m sh -c 'mount --bind kallsyms /proc/kallsyms; mount --bind /dev/null /sys/kernel/notes; exec "$@"' - "$@"
}

@test "on another kernel, a recording has its stored kernel names, or none and a warning" {
    need_perf
    need_root
    start_java Faults 120
    "$PERF_JAVA" flame -d 0.5 --marks -o out.folded "$PID"
    perf record -q -B --no-bpf-event -e cpu-clock -o plain.data -p "$PID" -- sleep 0.3
    perl -ne '/;([^;]*)_\[k\] (\d+)$/ and $sum{$1} += $2; END { print "$_ $sum{$_}\n" for keys %sum }' out.folded | sort >self
    [ "$(wc -l <self)" -gt 5 ]
    on_another_kernel "$PERF_JAVA" report -- --stdio --no-children -g none --sort sym -F sample,sym -w 12,200 |
        awk '$2 == "[k]" { print $3, $1 }' | sort | diff self -
    run on_another_kernel "$PERF_JAVA" flame -i plain.data -o -
    [[ $status = 0 && $output = *"[kernel.kallsyms] has no names"* && $output != *wrong_* ]]
}

@test "C++ names have one spelling, whichever perf gives" {
    need_perf
    start_java Faults 120
    perf record -q --no-bpf-event -e cpu-clock:u -p "$PID" -- sleep 0.5
    # perf 6.1 adds parameters only with -v, and Debian's later builds always.
    mkdir bin
    # shellcheck disable=SC2016 # for that script
    printf '#!/bin/sh\nexec %s "$@" -v\n' "$(command -v perf)" >bin/perf
    chmod +x bin/perf
    bin/perf script -F ip,sym 2>/dev/null | grep -q 'os::.*('
    "$PERF_JAVA" flame -o plain.folded
    PATH=$WORK/bin:$PATH "$PERF_JAVA" flame -o - | diff plain.folded -
}
