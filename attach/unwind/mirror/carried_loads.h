/* The load records of compiled methods, carried over from one segment's history to the next. Each segment
 * must name its methods itself, but a compilation never changes, so it need not be read and decoded again. */
#pragma once

#include "attach/hotspot/code/load_draft.h"

/* All zero is empty. */
struct carried_loads {
    struct carried_load *by_code;
};

/* Copies record, the whole load of blob, unless a new reading may tell more than it does. */
void carried_loads_add(struct carried_loads *loads, const struct blob *blob, const struct wire_head *record);

/* Takes out the record of this very compilation, as a draft for the caller. NULL if there is none. */
char *carried_loads_take(struct carried_loads *loads, const struct blob *blob);

/* Leaves it empty. */
void carried_loads_free(struct carried_loads *loads);
