/* Where a recorder's files go: into one recording, or into segment after segment. The recorder writes the
 * files, and drives the output:
 *
 *     open  start  tick...  (is_due  end  begin  tick...)...  end  finish  close
 *
 * Times are on the clock of the samples. */
#pragma once

#include "attach/store/about.h"
#include "attach/store/segments/segment_store.h"

/* The samples of the current recording that its head covers, and that its other files name. */
struct published_part {
    uint64_t size, last_time;
    uint64_t samples, all_samples; /* as in struct about */
};

struct output_progress {
    uint64_t size; /* of all files of the current recording */
    struct published_part published;
    uint64_t names_ended; /* the number of recordings whose native names are all written */
};

struct output {
    struct store *store; /* of the current recording */
    uint64_t kept;       /* the number of recordings that have ended, and were worth keeping */
    int full_disk_code;  /* -ENOSPC or -EDQUOT once the current recording has met a full disk; or 0 */
    pid_t child;         /* a process that the output waits for itself, or 0 */

    /* It is read while it is written, and may never end. So the recorder compresses and publishes samples
     * and says its notes as they come, and gathers nothing for a report at the end. */
    bool is_continuous;

    /* Sampling has begun. Returns the start of the first recording. */
    uint64_t (*start)(struct output *output);

    /* rc is the result of a write. Returns it if the recorder must end, or 0 if it can wait for room. */
    int (*check_write)(struct output *output, int rc);

    /* About twice a second, and once a recording has its first records. */
    void (*tick)(struct output *output, const struct output_progress *progress);

    /* Whether the current recording must end now, with the samples before time. */
    bool (*is_due)(struct output *output, uint64_t time);

    /* Its files are complete, but for the native names. Stores about, after correcting it if the recording
     * had to be cut. Returns the result of that write. */
    int (*end)(struct output *output, struct about *about);

    /* Gives the next recording a store, even after a failure. NULL if none is ever due. */
    int (*begin)(struct output *output, uint64_t start, struct error *err);

    /* Hands the last recording over to the user. */
    int (*finish)(struct output *output, struct error *err);

    /* Removes what has not been handed over, and frees output. */
    void (*close)(struct output *output);
};

/* These give the first recording its store. Close *output in any case. */

/* One recording. Until finish, its store has a temporary name, so that a failed attempt displaces nothing,
 * and no other run's files can be taken for its own. An earlier recording becomes PATH.old. */
int single_output_open(struct output **output, const char *path, struct error *err);

int segments_output_open(struct output **output, const char *directory, const struct keeping *keeping,
                         const struct segment_ports *ports, void (*say)(const char *text), struct error *err);
