/* Copies a recording so that perf gives its frames the names that `flame` does. The copy's mappings lead to
 * the stand-ins, and its samples have their addresses. */
#pragma once

#include "attach/query/doubt.h"
#include "attach/views/stock_perf/stand_ins.h"

/* fd is an empty file. with_inlined makes a frame of each Java method, inlined or not; otherwise code keeps
 * its addresses where it can. */
struct report_copy *report_copy_begin(struct stand_ins *stand_ins, bool with_inlined, int fd);

/* For the one recording, or for each segment in turn. -EINTR after an interrupt. */
int report_copy_add(void *copy, struct recording *recording, struct error *err);

struct report_copy_counts {
    uint64_t samples;
    struct doubt doubt; /* empty without inlined frames */
    size_t left_out;    /* segments whose samples have other fields than the first's */
};

/* Writes the stand-ins too, unless rc is a failure, which it then returns. Frees copy. */
int report_copy_finish(struct report_copy *copy, int rc, struct report_copy_counts *counts,
                       struct error *err);
