/* Makes up perf's records, for our own events, of what the kernel does not report: what was there before
 * sampling began, and with a clock for each CPU what changes later. */
#pragma once

#include "attach/events/sampling.h"
#include "attach/os/process.h"

struct seen_mapping {
    uint64_t start, end, offset, inode;
};

/* Set the first five members, and leave the rest zero. */
struct proc_records {
    struct process *process;
    bool has_cpu_field;
    void (*take)(void *context, const struct perf_event_header *record, size_t size);
    void *context;
    const struct pace *pace; /* NULL for the usual one */

    struct seen_mapping *mappings; /* an stb array, in order */
    uint64_t library_size, next_look;
    int size_fd; /* 0 until it is opened */
    uint64_t size, writable_size;
    bool may_be_loading;
};

void proc_records_kernel(struct proc_records *records);
void proc_records_thread_name(struct proc_records *records, pid_t tid, const char *name, uint64_t time);

void proc_records_exit(struct proc_records *records, uint64_t time);

/* The executable mappings that are new since the last call, dated at time. Cheap while there are none. */
void proc_records_mappings(struct proc_records *records, uint64_t time);

/* In their place, for samples that have only invented addresses: `report` gives names to a process beside its
 * generated code, so this makes up a page of that. The process may have ended. */
void proc_records_token_code(struct proc_records *records);

bool proc_records_has_seen(const struct proc_records *records, uint64_t address);

void proc_records_free(struct proc_records *records);
