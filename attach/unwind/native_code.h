/* The files that the sampled processes have mapped, as perf's records tell of them. */
#pragma once

#include "agent/shared/spans.h"
#include "attach/hotspot/jvm_memory.h"
#include "attach/perf/record_parser.h"
#include "attach/unwind/native_file.h"

struct native_mapping {
    uint64_t start, end, offset, inode;
    uint64_t serial; /* no other mapping of the recording has it */
    char *path;
    unsigned spans;           /* that hold it */
    struct native_file *file; /* opened when a sample first touches it */
};

struct native_code {
    struct {
        pid_t key;
        struct spans value; /* of native_mapping */
    } * processes;
    struct {
        char *key; /* the build id and size, or the device and inode; and the path */
        struct native_file *value;
    } * files;
    uint64_t changes; /* grows whenever an address may have come to mean something else */

    /* May be NULL, and may return NULL. With a process's memory, a known file need not be opened again. */
    const struct jvm_memory *(*memory_of)(void *context, pid_t pid);
    void *context;
};

/* Follows mappings, forks and exits. */
void native_code_note(struct native_code *code, const struct perf_event_header *record);

bool native_code_holds(struct native_code *code, pid_t pid, uint64_t pc);

/* The span of the native_mapping at pc, with its file opened; or NULL. Valid until the next note. */
const struct span *native_code_at(struct native_code *code, pid_t pid, uint64_t pc);

/* libdw's call frame information at pc, or NULL. The caller frees it. */
Dwarf_Frame *native_code_rule(struct native_code *code, pid_t pid, uint64_t pc);

/* Of the files that samples have touched, the path of one that could not be opened, and how many such there
 * are. NULL if none. */
const char *native_code_find_unread(const struct native_code *code, size_t *count);

/* Likewise for those that have not answered yet. */
const char *native_code_find_awaited(const struct native_code *code, size_t *count);

/* Of the files that samples have touched. */
void native_code_add_build_ids(const struct native_code *code, struct perf_header *header);

/* Closes the files that no process has mapped since the last sweep. Each is passed to
 * forget first. */
void native_code_sweep(struct native_code *code,
                       void (*forget)(void *context, const struct native_file *file), void *context);

void native_code_free(struct native_code *code);
