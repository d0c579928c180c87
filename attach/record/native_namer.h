/* Names the native and kernel addresses of samples while their files are still there, and stores the names in
 * the recording. Reading symbols takes up to a tenth of a second, so a thread of its own does that. */
#pragma once

#include "attach/base/error.h"
#include "attach/unwind/native_code.h"

struct native_namer;

int native_namer_start(struct native_namer **namer, struct error *err);

/* What is noted from now on goes to fd, which is taken over, or nowhere if that is a negative errno. The file
 * before is ended soon. */
int native_namer_begin_file(struct native_namer *namer, int fd);

struct namer_progress {
    uint64_t files_ended;
    uint64_t size; /* of the file at hand */
    int error;     /* likewise */
};

struct namer_progress native_namer_progress(struct native_namer *namer);

/* For native_code_sweep. */
void native_namer_forget(void *namer, const struct native_file *file);

/* For each address of a sample, in order of time. pid is KERNEL_PID for the kernel's. */
void native_namer_note(struct native_namer *namer, struct native_code *code, pid_t pid, uint64_t address,
                       uint64_t time);

/* Has what was noted so far named and written soon. */
void native_namer_flush(struct native_namer *namer);

/* Waits for the rest, and frees namer. Returns the first failure to write, or -ETIMEDOUT. */
int native_namer_finish(struct native_namer *namer);
