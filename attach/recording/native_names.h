/* Has perf name the native and kernel addresses of a recording. perf gets a file with the recording's
 * mappings and one sample for each distinct address, which is far less work than printing every stack. */
#pragma once

#include "attach/recording/recording.h"

struct native_question {
    uint64_t address;
    pid_t pid;
    uint32_t epoch; /* how many side records precede it; 0 in the kernel */
};

struct native_name {
    char *symbol, *file; /* symbol is NULL where perf does not know it */
};

struct native_names {
    const struct recording *recording;
    uint32_t *epochs; /* for each side record: the position after the last mapping of a file so far */
    struct {
        struct native_question key;
        struct native_name value;
    } * questions;
};

void native_names_init(struct native_names *names, const struct recording *recording);

/* The epoch for questions about a sample at this time. */
uint32_t native_names_epoch(const struct native_names *names, uint64_t time);

/* Returns the index of the question in names->questions. */
size_t native_names_ask(struct native_names *names, struct native_question question);

int native_names_answer(struct native_names *names, struct error *err);
void native_names_free(struct native_names *names);
