/* A stored recording: FILE, which is perf's, and FILE.java/, with a history for each JVM. */
#pragma once

#include <sys/types.h>

#include "attach/history/history.h"
#include "attach/perf/reader.h"
#include "attach/perf/record_parser.h"

struct address_range {
    pid_t pid;
    uint64_t start, end;
};

struct recording {
    const char *path;
    struct perf_reader perf;
    struct history *histories;       /* an stb array; empty for a recording of plain perf */
    struct address_range *generated; /* an stb array: memory that has no file behind it */
};

/* The caller frees these. */
char *recording_directory(const char *path);
char *recording_history_path(const char *path, pid_t pid);

/* path must outlive recording. Call recording_close in any case. */
int recording_open(struct recording *recording, const char *path, struct error *err);
void recording_close(struct recording *recording);

/* The history that covers this sample, or NULL. */
struct history *recording_history(struct recording *recording, const struct perf_sample *sample);

bool recording_is_generated(const struct recording *recording, pid_t pid, uint64_t address);

/* Fails if path.java is anything but a recording's directory. It could well be someone's source file. */
int recording_check_replaceable(const char *path, struct error *err);

/* Moves both parts, over whatever is at to. */
int recording_move(const char *from, const char *to, struct error *err);
void recording_remove(const char *path);
