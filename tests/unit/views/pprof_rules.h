/* Reads a pprof file, and fails the test if Parca or Pyroscope would refuse it. The rules are those of
 * Parca's pkg/normalizer/validate.go and pkg/profile/profile.go, and of Pyroscope's pkg/validation. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The pointers are stb arrays. */
struct read_pprof {
    char **strings;
    char **types; /* of the values, each as TYPE/UNIT */
    struct read_sample {
        char *stack;    /* as folded, root first */
        char *labels;   /* KEY=VALUE, between commas */
        uint64_t value; /* the first */
    } * samples;
    uint64_t total;
    size_t size; /* before compression */
};

struct read_pprof pprof_read_valid(const char *path);

/* Also those limits that a server's owner can change, at Pyroscope's defaults. */
void pprof_assert_within_limits(const struct read_pprof *pprof);

void read_pprof_free(struct read_pprof *pprof);
