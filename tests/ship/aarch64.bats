#!/usr/bin/env bats
# The cross-build, under qemu-user. No JVM runs here.

load helpers

setup_file() {
    { command -v aarch64-linux-gnu-gcc && command -v qemu-aarch64; } ||
        export SKIP_FILE="needs gcc-aarch64-linux-gnu and qemu-user"
    grep -qx ID=debian /etc/os-release || export SKIP_FILE="needs Debian, whose apt sources carry arm64 packages"
    [ -z "${SKIP_FILE:-}" ] || return 0
    make_clone
    clone_make aarch64 CFLAGS=-O0
}

@test "the agent and the tool build for aarch64, and both run" {
    local qemu=(qemu-aarch64 -L /usr/aarch64-linux-gnu) build=$STAGE/clone/build/aarch64
    [ "$("${qemu[@]}" "$build/perf-java" --version)" = "perf-java $VERSION" ]
    aarch64-linux-gnu-gcc "$SOURCE/tests/ship/load_agent.c" -ldl -o load
    run "${qemu[@]}" ./load "$build/libperfmap.so" nonsense
    [[ $status = 0 && $output = "libperfmap: unknown agent option 'nonsense'"* ]]
}

@test "the unit tests pass on aarch64" {
    run clone_make test-aarch64 CFLAGS=-O0
    [[ $status = 0 && $output =~ 100%:\ Checks:\ [1-9][0-9]+,\ Failures:\ 0,\ Errors:\ 0 ]]
}
