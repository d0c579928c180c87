/* This process's share of the machine. Children inherit it, so start a user's command first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Raises the limits on descriptors and locked memory as far as allowed. Returns the former. */
size_t own_limits_raise(void);

/* Has this thread run soon after it wakes on a saturated machine, as far as allowed; and ends that. */
void own_priority_raise(void);
void own_priority_restore(void);

bool own_has_capability(int capability);

/* Whether we may look into the processes of other users. */
bool own_right_to_trace(void);

/* Whether a thread of ours may take a real-time priority. */
bool own_right_to_real_time(void);

/* The capabilities that our container was given for us, but that have no effect because we are not root, as
 * in "CAP_PERFMON, CAP_BPF"; or NULL. The caller frees it. */
char *own_ineffective_capabilities(void);
