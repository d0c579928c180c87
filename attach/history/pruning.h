#pragma once

#include "attach/recording/recording.h"

/* Rewrites the histories of a surveyed recording without what no sample needs: machine code, and the inline
 * ranges of code that was never sampled. That is most of their size. After a failure they are as they were.
 */
void history_prune(const struct recording *recording);
