/* Passes one reading of a recording to two views. */
#pragma once

#include "attach/query/samples.h"

/* Any function of either sink may be NULL. */
struct sink_pair {
    struct sample_sink sinks[2];
};

/* pair must outlive the result. */
struct sample_sink sink_pair_sink(struct sink_pair *pair);
