#!/usr/bin/env bats
# The agent's hooks for -e nativemem, in a C program that records itself. tests/native_memory has the cases.

load ../helpers

CASES=(family realloc small-blocks stacks libraries kept-pointers removal second-recording turmoil forks new-libraries)

# passes_with LIBRARY CASE...: the loader only warns of a library that it cannot preload.
passes_with() {
    [ -z "$1" ] || env "LD_PRELOAD=$1" cat /proc/self/maps | grep -qF "$1"
    env "LD_PRELOAD=$1" "$BUILD/tests/native_memory/hooked" "$AGENT" "${@:2}"
}

@test "the hooks see each allocation once, and each free, with glibc's malloc" {
    passes_with '' "${CASES[@]}" operators
}

@test "the hooks see each allocation once, and each free, with jemalloc" {
    passes_with libjemalloc.so.2 "${CASES[@]}" operators own-entry-points
}

@test "the hooks see each allocation once, and each free, with tcmalloc" {
    passes_with libtcmalloc_minimal.so.4 "${CASES[@]}" operators own-entry-points
}

@test "the patching calls no preloaded wrapper while it holds the loader's lock" {
    passes_with "$(realpath "$BUILD/tests/native_memory/libinterposer.so")" family removal
}
