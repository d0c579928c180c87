/* The files that the sampled processes have mapped, as perf's records tell of them. */
#pragma once

#include <elfutils/libdw.h>

#include "agent/shared/spans.h"
#include "attach/perf/record_parser.h"
#include "attach/process/elf_file.h"

struct native_file {
    char *path;
    struct elf_file file;
    Dwarf_CFI *cfi;
};

struct native_mapping {
    uint64_t start, end, offset;
    char *path;
    unsigned spans;           /* that hold it */
    struct native_file *file; /* opened when a walk first passes through */
};

struct native_process {
    struct spans mappings;
    struct {
        uint64_t key;
        Dwarf_Frame *value;
    } * rules;
};

struct native_code {
    struct {
        pid_t key;
        struct native_process value;
    } * processes;
    struct {
        char *key; /* device, inode and path */
        struct native_file *value;
    } * files;
};

/* Follows mappings, forks and exits. */
void native_code_note(struct native_code *code, const struct perf_event_header *record);

bool native_code_holds(struct native_code *code, pid_t pid, uint64_t pc);

/* libdw's call frame information at pc, or NULL. Valid until the next call. */
Dwarf_Frame *native_code_rule(struct native_code *code, pid_t pid, uint64_t pc);

/* Records the build ids of the files that were walked through, as `perf record` does for a file of its own.
 */
void native_code_add_build_ids(const struct native_code *code, struct perf_header *header);

/* Has perf keep copies of those files, so that they outlast the container of pid. */
void native_code_cache_files(struct native_code *code, pid_t pid);

void native_code_free(struct native_code *code);
