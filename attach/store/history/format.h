/* The file PID.history in a recording's directory: this head, then records as in wire.h. Users keep these
 * files, so a change needs a new version, a migration, and a sample in tests/recordings.
 *
 * A reader skips records of unknown types, and stops at the first damaged one. Recordings of versions 1 to 4
 * all have the number 1 here; version 3 added the flags of a load, and the kinds CODE_KERNEL and CODE_CLASS.
 * A segment's files can be compressed: see packing.h. */
#pragma once

#include "attach/base/error.h"
#include "attach/hotspot/code/load_record.h"

#define HISTORY_MAGIC "PJAVAHIS"
#define HISTORY_VERSION 5 /* of the recording */
#define HISTORY_VERSION_FIRST 1

struct history_head {
    char magic[8];
    uint32_t version;
    int32_t pid;
    uint64_t process_start; /* field 22 of /proc/PID/stat, which tells this process from a later one */
    uint64_t began;
};
_Static_assert(sizeof(struct history_head) == 32, "stored in recordings");

uint32_t history_checksum(const struct wire_head *record);

/* The stored names share this framing, under their own magic. bytes is aligned to 8; name is for messages. */
int history_read_head(struct history_head *head, const char *magic, uint32_t first_version, uint32_t version,
                      const char *bytes, size_t size, const char *name, struct error *err);

/* The record at *at, which moves past it; NULL at the end, or if it is damaged. */
const struct wire_head *history_next_record(const char *bytes, size_t size, size_t *at);

/* Such a record can follow the end: a JVM's code can be lost while -e alloc goes on finding new frames. */
static inline bool history_is_invented_name(const struct wire_head *record)
{
    const struct wire_load *load = load_of(record);
    return load && load->start >= INVENTED_START;
}
