#!/usr/bin/env bats
# `make soak-memory`, a part of `make soak`. SOAK_ROUNDS sets the size, SOAK_SEED the moments.

load ../e2e/helpers
load soak
load memory

SOAK_ROUNDS=${SOAK_ROUNDS:-1000}
# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=$((300 + SOAK_ROUNDS))

@test "starts, stops and kills of -e nativemem and -e live do a busy JVM no harm, and leave nothing" {
    soak_memory "$SOAK_ROUNDS"
}
