/* The time that a sample stands for, and its part in a range. */
#pragma once

#include "attach/store/about.h"
#include "attach/store/raw_sample.h"
#include "attach/store/selection.h"

/* A stored span is exact only to the millisecond. This moves it onto the milliseconds since the recording's
 * start, in which ranges and the page count, and keeps it within the recording. */
struct time_span span_in_recording(struct time_span stored, const struct about *about);

/* Cuts span, which is not empty, to the selection's range, and returns the part of weight that is left. The
 * parts in adjacent ranges add up to weight. The page's sumRange rounds in the same way. */
uint64_t span_cut(struct time_span *span, uint64_t weight, const struct selection *selection);
