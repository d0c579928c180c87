#!/usr/bin/env bats
# make dist: a static tool, and an agent that loads under old glibc and under musl.

load helpers

setup_file() {
    [ "$(uname -m)" = x86_64 ] || { export SKIP_FILE="needs x86-64, whose loaders it tries" && return; }
    SYSROOT=$("$SOURCE/tests/conda-env" sysroot_linux-64=2.17)/x86_64-conda-linux-gnu/sysroot
    make_clone
    clone_make dist
    tar -C "$STAGE" -xzf "$STAGE/clone/build/perf-java-$VERSION-linux-x86_64.tar.gz"
    tar -C "$STAGE" -xzf "$STAGE/clone/build/perf-java-$VERSION-linux-aarch64.tar.gz"
    rm -rf "$STAGE/clone"
    export ARM_DIST=$STAGE/perf-java-$VERSION-linux-aarch64 SYSROOT DIST=$STAGE/perf-java-$VERSION-linux-x86_64
}

# assert_loads COMMAND...: the agent ran as far as its option parser.
assert_loads() {
    run "$@" "$DIST/lib/libperfmap.so" nonsense
    [[ $status = 0 && $output = "libperfmap: unknown agent option 'nonsense'"* ]]
}

@test "the tarball has the scripts, the man pages and the completion" {
    for script in "${SCRIPTS[@]}"; do
        [ -x "$DIST/bin/$script" ]
    done
    [ -s "$DIST/share/man/man1/perf-java.1" ]
    [ -s "$DIST/share/bash-completion/completions/perf-java" ]
}

@test "the agent imports only what glibc 2.17 has, and exports only Agent_*" {
    local agent=$DIST/lib/libperfmap.so
    [ "$(objdump -p "$agent" | awk '$1 == "NEEDED" { print $2 }' | sort | xargs)" = 'libc.so.6 libdl.so.2 libpthread.so.0' ]
    nm -D --undefined-only "$agent" | awk '$1 == "U" { print $2 }' >imports
    grep -q '^pthread_create@' imports
    refute grep -vE '@GLIBC_2\.([2-9]|1[0-7])(\.[0-9]+)?$' imports
    [ "$(grep -o '.*_chk[^@]*' imports)" = __stack_chk_fail ]
    [ "$(nm -D --defined-only "$agent" | awk '{ print $3 }' | xargs)" = 'Agent_OnAttach Agent_OnLoad Agent_PerfJavaCopy' ]
    readelf -S "$agent" >sections
    refute grep -E '\.symtab|\.debug_' sections
}

@test "the agent loads under glibc 2.17" {
    cc --sysroot="$SYSROOT" -B"$SYSROOT/usr/lib64" -L"$SYSROOT/usr/lib64" "$SOURCE/tests/ship/load_agent.c" -ldl -o load
    assert_loads "$SYSROOT/lib64/ld-2.17.so" --inhibit-cache --library-path "$SYSROOT/lib64" ./load
}

@test "the agent loads under musl" {
    command -v musl-gcc || skip "needs musl-tools"
    musl-gcc "$SOURCE/tests/ship/load_agent.c" -o load
    readelf -l load | grep -q ld-musl
    assert_loads ./load
}

@test "the agent hooks the malloc of musl" {
    command -v musl-gcc || skip "needs musl-tools"
    make -s -C "$SOURCE" BUILD="$PWD" CC=musl-gcc -o toolchain "$PWD"/tests/native_memory/{hooked,libplugin_lazy.so,libplugin_now.so}
    tests/native_memory/hooked "$DIST/lib/libperfmap.so" family realloc stacks libraries removal forks new-libraries
}

@test "the tarball for aarch64 has a static tool with its agent inside, which loads under glibc 2.17" {
    local sysroot
    sysroot=$("$SOURCE/tests/conda-env" sysroot_linux-aarch64=2.17)/aarch64-conda-linux-gnu/sysroot
    [ "$(qemu-aarch64 "$ARM_DIST/bin/perf-java" --version)" = "perf-java $VERSION" ]
    grep -qaF "$(sha256sum "$ARM_DIST/lib/libperfmap.so" | cut -c1-16)" "$ARM_DIST/bin/perf-java"
    aarch64-linux-gnu-gcc --sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/usr/lib64" "$SOURCE/tests/ship/load_agent.c" -ldl -o load
    DIST=$ARM_DIST assert_loads qemu-aarch64 -L "$sysroot" ./load
}

@test "perf-java runs in a root that holds nothing else" {
    need_root
    mkdir empty
    cp "$DIST/bin/perf-java" empty
    [ "$(chroot empty /perf-java --version)" = "perf-java $VERSION" ]
}

@test "perf-java alone maps a JVM, with the portable agent inside it" {
    cp "$DIST/bin/perf-java" .
    readelf -l perf-java >segments
    refute grep INTERP segments
    start_idle
    PERF_JAVA=./perf-java assert_maps_idle
    grep -q "/libperfmap-$(sha256sum "$DIST/lib/libperfmap.so" | cut -c1-16)\.so" "/proc/$PID/maps"
}

@test "the static perf-java records and walks stacks" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 5
    "$DIST/bin/perf-java" flame -d 1 -o stacks.folded "$PID"
    grep -q ';Stacks\.main;.*Stacks\.leaf' stacks.folded
}
