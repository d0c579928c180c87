/* What follows perf's -e. An event is "counted" if each occurrence can be a sample: a tracepoint, a probe, a
 * breakpoint, or a software event other than a clock. */
#pragma once

enum event_mix { EVENTS_COUNTED = 1, EVENTS_TIMED, EVENTS_MIXED };

enum event_mix event_list_mix(const char *list);

/* The list with a period of 1 on each counted event, and this frequency on the others, under their old names.
 * One with terms of its own stays as it is. The caller frees it. */
char *event_list_with_rates(const char *list, unsigned long frequency);
