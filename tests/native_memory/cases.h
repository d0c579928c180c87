/* The cases of `hooked CASE...`. Each makes recordings of its own. */
#pragma once

#include <stdlib.h>

#include "tests/native_memory/recording.h"

/* Blocks of these sizes are always sampled, and each case tells them apart by their size. */
#define INTERVAL "64k"
#define SIZE(number) (((size_t)1 << 20) + (size_t)4096 * (number))

/* The library of that name beside this program. Valid until the next call. */
const char *beside(const char *name);
const char *agent_path(void);
void *function_of(void *library, const char *name);

/* in function_cases.c */
void check_family(void);
void check_realloc(void);
void check_operators(void);
void check_own_entry_points(void);
void check_small_blocks(void);
void check_stacks(void);

/* in process_cases.c */
void check_libraries(void);
void check_kept_pointers(void);
void check_removal(void);
void check_second_recording(void);
void check_turmoil(void);

/* in loader_cases.c */
void check_forks(void);
void check_new_libraries(void);

/* Prints lines of the nanoseconds for a malloc with its free: without hooks, with them, and the difference.
 */
void measure_cost(void);
