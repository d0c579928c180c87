#pragma once

#include "attach/store/history/history.h"

/* Rewrites the file of a history whose samples are counted, without what no sample needs: machine code, and
 * the inline ranges of code that was never sampled. That is most of its size. After a failure it is as it
 * was. */
void history_prune(const struct history *history, const char *path);
