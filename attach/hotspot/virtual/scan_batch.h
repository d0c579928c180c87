/* The first half of a scan's step: reads some bins and their members through the snapshot. What of that
 * counts is decided afterwards, in virtual_scan.c. */
#pragma once

#include "attach/hotspot/virtual/thread_reading.h"

/* The members at the end of a route whose hashes have certain residues. */
struct scan_task {
    struct route route;
    uint32_t modulus; /* 0 until the sets have been looked at, and the residues chosen */
    struct choice residues;
    uint32_t offset; /* is added to each of those */
    unsigned failures;
};

static inline struct scan_task scan_task_of_one(const struct route *route, uint32_t modulus, uint32_t residue,
                                                double weight)
{
    return (struct scan_task){ *route, modulus, { .count = 1, .all = 1, .weight = weight }, residue };
}

/* What has been read for a task. */
struct batch_visit {
    struct scan_task task; /* as it was given */
    struct scan_task rest; /* what is left of it */
    struct read_span route;
    bool is_whole;            /* see containers_follow */
    bool has_grown;           /* a table has more bins than the modulus by now, so nothing was read */
    uint64_t size, untracked; /* only if the residues were chosen in this visit */
};

/* One residue that has members. It counts whole or not at all. */
struct batch_bin {
    size_t visit;
    uint32_t residue;
    struct read_span chain;
    bool is_whole;
    size_t first_member, member_count;
};

struct batch_member {
    struct set_member entry;
    struct read_span identity;
    bool is_thread, is_observed;
    bool has_sets;
    struct thread_reading reading;
};

/* For an stb map. */
struct java_id {
    uint64_t key;
};

/* Set the first members, and leave the rest zero. The last three are stb arrays. */
struct scan_batch {
    struct virtual_threads *threads;
    struct sample_plan *plan; /* NULL to read all bins */
    bool is_search;           /* it observes only the wanted threads */
    struct java_id *wanted;
    struct batch_visit *visits;
    struct batch_bin *bins;
    struct batch_member *members;
};

/* Reads bins for task, with about room members at most. Returns the room that it has used, which is never 0.
 */
size_t scan_batch_visit(struct scan_batch *batch, const struct scan_task *task, size_t room);

/* After the visits. */
void scan_batch_read_members(struct scan_batch *batch);

void scan_batch_clear(struct scan_batch *batch);
void scan_batch_free(struct scan_batch *batch);
