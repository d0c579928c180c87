#!/usr/bin/env bats
# A short, seeded part of `make soak`.

load helpers
load ../soak/soak

# bats test_tags=long
@test "a short soak does Javac no harm" {
    soak_javac 40 G1
}

@test "a short soak does Churn no harm" {
    soak_churn 100 "$(collectors | tail -n 1)"
}
