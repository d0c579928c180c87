/* The event with which each chunk declares its types. */
#pragma once

#include <time.h>

/* Returns the whole event as an stb array. Readers show times in the local zone as it was at time. */
char *jfr_metadata_event(time_t time);
