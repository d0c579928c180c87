/* The error for a selection without samples, which says what the recording does hold. */
#pragma once

#include "attach/query/segment_reader.h"

/* Both always fail, and change the selection. */
int empty_selection_explain(struct recording *recording, struct error *err);
int empty_selection_explain_segments(struct segment_reader *reader, struct error *err);
