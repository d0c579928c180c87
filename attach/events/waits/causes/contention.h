#pragma once

#include <stdbool.h>

#include "agent/shared/escape.h"

/* Whether a thread that is parked on an object of this class is trying to get a lock. Otherwise it waits for
 * work, a permit, a result or a time. name gets the class that the lock's user knows. */
bool contention_names_lock(const char *class, bool has_owner, char name[NAME_PART_MAX + 1]);
