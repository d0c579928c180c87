/* A method's names lie on some eight pages, behind five levels of pointers. This brings them into the
 * reader's cache with one system call for each level, for several methods at once. It only saves time. */
#pragma once

#include "attach/hotspot/code/code_reader.h"

/* So that their pages fit into a small cache together. */
#define PREFETCH_METHODS_MAX 5

/* For the first PREFETCH_METHODS_MAX of these. Of one that the reader knows, it takes only what proves that.
 */
void methods_prefetch(struct code_reader *reader, const uint64_t *methods, size_t count);
