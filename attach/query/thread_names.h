/* The name of each thread through time. A new thread has its parent's name until it sets its own. */
#pragma once

#include "attach/os/threads.h"
#include "attach/store/side_records.h"

struct thread_name {
    uint64_t since;
    const char *name;
};

struct thread_names {
    struct {
        pid_t key;
        struct thread_name *value;
    } * by_tid;
};

/* The names point into side, which must outlive them. */
void thread_names_init(struct thread_names *threads, const struct side_records *side);
const char *thread_name_at(struct thread_names *threads, pid_t tid, uint64_t time);
void thread_names_free(struct thread_names *threads);
