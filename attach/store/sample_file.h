/* Writes samples into a perf.data. Only this file knows what records they become.
 *
 * The file is in perf's own format, with these conventions:
 *  - event_types.c marks the attrs of our own events. From version 5 an attr holds its event's rate; for
 *    `live` that is the shortest interval. A sample's period is its weight, in the event's unit.
 *  - From version 5 a file can hold several events, in the order of -e. PERF_SAMPLE_IDENTIFIER tells them
 *    apart, and the thread ids of `alloc` and `live` then have FOREIGN_THREAD_IDS added.
 *  - A sample of `wall` or `lock` has its enum sample_state in addr, and the fields of wait_fields.h. Before
 *    version 5, only PERF_RECORD_MISC_SWITCH_OUT says that its thread was waiting. raw_sample.h has the ids
 *    of virtual threads. A sample of an unmounted one can stand for many, with a period above its span.
 *  - Samples of `live` and `nativemem` are written last, with the times of their allocations. Such a file has
 *    no PERF_RECORD_FINISHED_ROUND, so that perf sorts all of it. A chain of `nativemem` begins with the
 *    first address of the allocator's function.
 *  - A thread's Java name is a further PERF_RECORD_COMM, of up to 512 bytes.
 *  - Frames without code have the invented addresses of hotspot/code/load_record.h.
 *  - A segment is compressed by perf/packer.h. A file gets its features only when it is finished, so
 *    HEADER_COMPRESSED is also its first record, as a PERF_RECORD_HEADER_FEATURE. */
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
