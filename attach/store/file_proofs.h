/* Whether the files at a recording's paths, here and now, are those that ran. perf takes its names from them,
 * and checks them only if the recording has their build ids. */
#pragma once

#include "attach/store/side_records.h"

enum file_proof {
    FILE_SAME,       /* or perf's cache has the right one */
    FILE_GONE,       /* it is missing, or perf can tell that it is another */
    FILE_MISLEADING, /* perf would take names from a file that may be another */
};

struct file_proofs {
    struct {
        char *key;
        enum file_proof value;
    } * files;
    enum file_proof kernel;
    bool has_misleading;
};

void file_proofs_find(struct file_proofs *proofs, const struct perf_reader *perf,
                      const struct side_records *side);

/* path is that of a mapping, or KERNEL_FILE. What is no file, or holds Java code, counts as the same. */
enum file_proof file_proof_of(struct file_proofs *proofs, const char *path);

void file_proofs_free(struct file_proofs *proofs); /* accepts all zero */
