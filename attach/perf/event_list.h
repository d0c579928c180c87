/* What follows perf's -e. An event is "counted" if each occurrence can be a sample: a tracepoint, a probe, a
 * breakpoint, or a software event other than a clock. */
#pragma once

#include <stdbool.h>

bool event_list_is_all_counted(const char *list);

/* The list with a period of 1 on each counted event that has no terms of its own. The caller frees it. */
char *event_list_with_periods(const char *list);
