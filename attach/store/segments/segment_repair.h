/* Makes a whole recording of a segment that a kill or a full disk has cut short. It needs no free space, and
 * can be repeated if it is interrupted itself. */
#pragma once

#include "attach/store/store.h"

/* Keeps only the first data_size bytes of its records. */
void segment_repair_cut(const struct store *store, uint64_t data_size);

/* For a segment whose description has no end: gives it one, and cuts off the samples that were never
 * published. Returns false if it holds no samples. */
bool segment_repair_samples(struct store *store);

/* Gives an end record to each history and to the native names, where they lack one. end is the segment's. */
void segment_repair_names(const struct store *store, uint64_t end);
