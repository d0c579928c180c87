/* A stored recording, opened for reading. samples.h goes through its samples. */
#pragma once

#include "attach/perf/reader.h"
#include "attach/store/about.h"
#include "attach/store/file_proofs.h"
#include "attach/store/history/history.h"
#include "attach/store/selection.h"
#include "attach/store/side_records.h"
#include "attach/store/stored_names.h"
#include "attach/store/timeline_file.h"

#define LOST_NAMES_WARNING                                                                                   \
    "%s.java/" NAMES_FILE " is missing or empty, so native frames can differ, or have no names; copy it "    \
    "again"

#define NO_SIGNATURES_CAUSE                                                                                  \
    "%s has Java methods without signatures, which earlier releases and perf maps do not store"
#define NO_SIGNATURES_WARNING                                                                                \
    "warning: " NO_SIGNATURES_CAUSE "; their overloads stay together until you record again"

struct mapped_bytes {
    const char *bytes;
    size_t size;
};

/* What goes with a history. */
struct recorded_process {
    char *history_name;
    size_t about; /* its index among the about's JVMs */
};

struct recording {
    const char *path; /* for messages */
    struct store *store;
    bool owns_store;
    struct perf_reader perf;
    struct side_records side;
    struct history *histories;          /* an stb array; empty for a recording of plain perf */
    struct recorded_process *processes; /* likewise */
    struct {
        pid_t key;
        size_t *value; /* an stb array of indexes */
    } * histories_by_pid;
    struct about about;
    uint64_t origin;            /* for a directory, the start of its oldest segment; else 0 */
    bool is_of_several;         /* JVMs, so that samples say which is theirs */
    struct selection selection; /* left to the caller */
    struct stored_names names;
    bool has_names;         /* false for version 1, and for plain perf */
    bool has_lost_names;    /* it has none, though its description shows that it was made with them */
    bool has_damaged_names; /* a history or the native names are compressed, and cannot be unpacked */
    struct timeline timeline;
    bool has_lost_timeline;     /* all or a part of one that it was made with */
    bool has_foreign_directory; /* another recording's, and so ignored */
    bool lacks_signatures;      /* once the samples are named, if the selection asks for them */
    struct file_proofs proofs;  /* see recording_proofs */
    char **nameless;            /* an stb array, once the samples are named: files that were refused */
    struct mapped_bytes *files; /* an stb array: what histories, names and the timeline point into */
};

/* These read the file once. The first is for a path that the user gave; the second borrows store. Call
 * recording_close in any case. */
int recording_open(struct recording *recording, const char *path, struct error *err);
int recording_load(struct recording *recording, struct store *store, struct error *err);
void recording_close(struct recording *recording);

/* The part of its time that lies in the range of its selection. */
uint64_t recording_selected_length(const struct recording *recording);

/* Found on first use. */
struct file_proofs *recording_proofs(struct recording *recording);

/* NULL if none covers that time. */
struct history *recording_history_at(struct recording *recording, pid_t pid, uint64_t time);

bool recording_has_history(struct recording *recording, pid_t pid);

/* Drops from the stored histories what no sample needs. Count the samples before. */
void recording_prune(const struct recording *recording);
