#!/usr/bin/env bats
# A short, seeded part of `make soak`.

load helpers
load ../soak/soak
load ../soak/memory

# bats test_tags=long
@test "a short soak does Javac no harm" {
    soak_javac 40 G1
}

# bats test_tags=long,jdk:8,jdk:25
@test "a short soak does Churn no harm" {
    soak_churn 100 "$(collectors | tail -n 1)"
}

# bats test_tags=long
@test "a short soak of -e nativemem and -e live does no harm, and leaves nothing" {
    soak_memory 20
}
