/* A segment's samples are compressed as they are written. Its histories and native names are compressed only
 * when it is finished, since repair must be able to end them in place, and since each would need a compressor
 * of its own meanwhile. */
#pragma once

#include "attach/store/store.h"

/* Replaces each file in one step. One that cannot be replaced, as on a full disk, stays as it is. */
void segment_pack_names(const struct store *store);
