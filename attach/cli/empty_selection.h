/* The error for a selection without samples, which says what the recording does hold. */
#pragma once

#include "attach/query/segment_reader.h"

/* Both always fail, and change the selection. */
int empty_selection_explain(struct recording *recording, bool is_of_base, struct error *err);
int empty_selection_explain_segments(struct segment_reader *reader, bool is_of_base, struct error *err);
