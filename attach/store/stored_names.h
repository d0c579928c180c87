/* The names of a recording's native and kernel code, as they were found while it was made. Users keep this
 * file, so a change needs a new version, a migration, and a sample in tests/recordings.
 *
 * The framing is that of history/format.h, with zeros in the head after the version, and an end record last.
 * Each other record is a struct name_payload of stored_names.c, with the time of the first sample that it
 * names. A later record for the same addresses holds from its own time on. A caller is looked up one byte
 * before its return address. */
#pragma once

#include <sys/types.h>

#include "agent/shared/spans.h"
#include "attach/base/error.h"
#include "attach/store/history/writer.h"

#define STORED_NAMES_MAGIC "PJAVANAT"
#define STORED_NAMES_VERSION 5 /* of the recording */
#define STORED_NAMES_VERSION_FIRST 2

#define KERNEL_PID (-1)

struct stored_name {
    uint64_t time; /* of the first sample in it */
    uint64_t start, size;
    pid_t pid;
    const char *name; /* "" if the file has none for these bytes */
    const char *file;
};

/* As history_writer_open. */
int stored_names_create(struct history_writer *writer, int fd);
void stored_names_write(struct history_writer *writer, const struct stored_name *name);

/* Stands at a time, which only moves on: a library can take the place of another. */
struct stored_names {
    struct stored_name *names; /* an stb array */
    struct {
        pid_t key;
        struct spans value;
    } * by_pid;
    const struct stored_name *
        *successors; /* an stb array, in order of time: those that cover an earlier one */
    size_t next_successor;
    bool is_cut;
};

/* bytes is aligned to 8 and must outlive names. Takes what is whole of a damaged file. Call stored_names_free
 * in any case. */
int stored_names_parse(struct stored_names *names, const char *bytes, size_t size, const char *path,
                       struct error *err);
void stored_names_free(struct stored_names *names);

/* Goes back to before the first sample. */
void stored_names_rewind(struct stored_names *names);

/* Returns true if an address has changed its name. */
bool stored_names_advance(struct stored_names *names, uint64_t time);

/* Whether it has moved past a change after this time, so that only stored_names_rewind leads there. */
bool stored_names_are_past(const struct stored_names *names, uint64_t time);

/* NULL if there is none. */
const struct stored_name *stored_names_find(struct stored_names *names, pid_t pid, uint64_t address);
