/* A point in a recording, as the user gives it. */
#pragma once

#include <time.h>

#include "attach/store/about.h"

enum moment_kind { MOMENT_NONE, AFTER_START, BEFORE_END, TIME_OF_DAY, DATE_AND_TIME };

struct moment {
    enum moment_kind kind;
    uint64_t nanoseconds; /* the whole span for the first two; else the fraction of a second */
    struct tm time;
    bool has_zone; /* in time.tm_gmtoff; otherwise it is local time */
};

/* Reads 2.5, 90s, 10m, -1h, 14:32, 14:32:05.5, or an ISO 8601 date and time. */
bool moment_parse(const char *text, struct moment *moment);

/* For a time of day, or a date, and a recording that tells them: the nanoseconds since 1970. */
uint64_t moment_time_of_day(const struct moment *moment, const struct about *about);

/* On the samples' clock, and at least 1. A time of day is the one nearest to the recording. False if the
 * recording does not tell the time of day. */
bool moment_resolve(const struct moment *moment, const struct about *about, uint64_t *time);
