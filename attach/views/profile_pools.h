/* Gives the threads of a large pool one name in a profile. */
#pragma once

#include "attach/views/profile.h"

/* As profile_name, but with profile->pools it can be the name of the thread's pool. */
uint32_t profile_thread_name(struct profile *profile, const char *thread, bool is_virtual);

/* Once all samples are in, for each event: renames the threads that came before their pool was large.
 * Siblings can then have the same name, which the page and a summary add up. */
void profile_merge_pools(struct profile *profile);
