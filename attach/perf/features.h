/* The optional sections of a perf.data, as `perf record` writes them. */
#pragma once

#include "attach/os/symbols/elf_file.h"
#include "attach/perf/header.h"

/* The machine, the clock, and the names of the header's events, whose attrs are of one size. */
void perf_features_describe(struct perf_header *header, const char *const *event_names);

/* Notes the time of day again, which may have been set since. */
void perf_features_set_clock(struct perf_header *header);

void perf_features_add_build_id(struct perf_header *header, const char *path, struct build_id id,
                                bool is_kernel);
void perf_features_set_sample_times(struct perf_header *header, uint64_t first, uint64_t last);

/* Passes on each build id in bytes, which is that feature or one PERF_RECORD_BUILD_ID. */
typedef void build_id_handler(void *context, const char *path, struct build_id id);
void perf_features_read_build_ids(const char *bytes, size_t size, build_id_handler *take, void *context);

/* These two give NULL if the file does not say. The caller frees the result. */
char *perf_features_text(const struct perf_header *header,
                         size_t number); /* for a feature that is one text */
char *perf_features_event_name(const struct perf_header *header, size_t index);

/* What to add to a sample's time for the nanoseconds since 1970; 0 if the file does not say. */
int64_t perf_features_time_of_day_offset(const struct perf_header *header);
