#pragma once

#include "attach/store/history/history.h"

/* Writes a struct history whose samples are counted to fd, without what no sample needs: machine code, and
 * the inline ranges of code that was never sampled. That is most of its size. */
int history_write_pruned(const void *history, int fd);
