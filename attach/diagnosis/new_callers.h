/* More load raises the calls of a backend from all of the application's methods alike. Calls that come
 * through one method that hardly makes any at other times, such as a loop with a query for each row, are
 * something else. */
#pragma once

#include "attach/diagnosis/pool_study.h"

/* The outermost such method that has most of the study's time in window, or NULL. */
const char *new_caller(const struct study *study, struct window window, const struct calm_time *calm);
