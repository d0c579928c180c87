/* Writes samples into a perf.data. Only this file knows what records they become. */
#pragma once

#include "attach/perf/writer.h"
#include "attach/store/raw_sample.h"

/* All zero at first. It can write one file after another. */
struct sample_file {
    struct perf_header *header; /* the kernel source's if that has the only event, or else own_header */
    struct perf_header own_header;
    uint64_t ids[EVENT_TYPE_COUNT]; /* all 0 unless there are several */
    struct perf_writer writer;
    uint64_t samples, lost, first_time, last_time; /* of the file at hand */
    uint64_t record[PERF_RECORD_SIZE_MAX / 8];
};

struct stored_event {
    enum event_type type;
    uint64_t rate; /* as for event_type_attr */
};

/* Call it once. events is an stb array. kernel is NULL if the kernel samples nothing, and must outlive file.
 */
void sample_file_describe(struct sample_file *file, const struct stored_event *events,
                          struct perf_header *kernel);
void sample_file_free(struct sample_file *file);

/* Takes over fd. If that is a negative errno, nothing is kept. */
void sample_file_begin(struct sample_file *file, int fd);

/* Its stack has been walked. */
void sample_file_add(struct sample_file *file, const struct raw_sample *sample);

/* Any other record of perf's. size includes any bytes that trail it. */
void sample_file_add_record(struct sample_file *file, const struct perf_event_header *record, size_t size);

/* Of two names with one time, the later call counts. */
void sample_file_name_thread(struct sample_file *file, pid_t pid, pid_t tid, const char *name, uint64_t time);

/* Returns the first failure to write. */
int sample_file_end(struct sample_file *file);
