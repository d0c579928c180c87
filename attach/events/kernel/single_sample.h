/* One sample of one thread, with its registers and its stack, as soon as it has run for a moment. */
#pragma once

#include "attach/perf/record_parser.h"

struct single_sampler {
    struct perf_header header;
};

struct single_sample {
    int fd;
    char *ring; /* NULL unless it is open */
};

void single_sampler_init(struct single_sampler *sampler, bool without_kernel);
void single_sampler_free(struct single_sampler *sampler);

/* -ENOBUFS if no more memory may be locked; other codes are those of perf_event_open. */
int single_sample_open(struct single_sample *single, const struct single_sampler *sampler, pid_t tid);

/* False until the sample has been taken. It lasts until single is closed. */
bool single_sample_read(const struct single_sample *single, struct single_sampler *sampler,
                        struct perf_sample *sample);

/* Accepts one that is not open. */
void single_sample_close(struct single_sample *single);
