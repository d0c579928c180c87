/* What the race test expects of the agent's output. Any thread may call these; a fault ends the test. */
#pragma once

#include <stddef.h>

#include "agent/shared/wire.h"
#include "tests/unit/support.h"

/* Method N stands at fake_address(N % RACE_SLOTS), so new methods evict old ones. */
#define RACE_SLOTS 1500
#define RACE_STUB "blob"

/* A ck_assert that passes takes a lock, which would order the threads and hide races. */
#define require(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

/* text is whole lines and a NUL. *end is where the lines before them ended, and is moved on. */
void check_lines(const char *text, uint64_t *end);

void check_load(const struct wire_head *record);

/* A stack of a sample starts at a method below this, and is at most as deep. */
#define RACE_LEAVES 64

/* Any record of a stream of allocations. described holds a flag for each method, and starts as zeros. */
void check_allocation_record(const struct wire_head *record, bool described[2 * RACE_LEAVES]);
