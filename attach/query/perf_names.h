/* Has perf name the addresses for which a recording stores no names: all the native ones of version 1 and of
 * plain perf. It gets a file with the recording's mappings and one sample for each distinct address, which is
 * far less work than printing every stack. */
#pragma once

#include "attach/store/recording.h"

struct perf_question {
    uint64_t address;
    pid_t pid;
    uint32_t epoch; /* how many side records precede it; 0 in the kernel */
};

struct perf_name {
    char *symbol, *file; /* symbol is NULL where perf does not know it */
};

struct perf_names {
    struct recording *recording;
    uint32_t *epochs; /* for each side record: the position after the last mapping of a file so far */
    struct {
        struct perf_question key;
        struct perf_name value;
    } * questions;
};

void perf_names_init(struct perf_names *names, struct recording *recording);

/* The epoch for questions about a sample at this time. */
uint32_t perf_names_epoch(const struct perf_names *names, uint64_t time);

/* Returns the index of the question in names->questions. */
size_t perf_names_ask(struct perf_names *names, struct perf_question question);

/* Drops what perf took from a file that may not be the one that ran, and lists in the recording's nameless
 * the files that are without names for that reason. */
int perf_names_answer(struct perf_names *names, struct error *err);
void perf_names_free(struct perf_names *names);
