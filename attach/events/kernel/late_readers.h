/* The threads that make late copies, one for each CPU, and the copies that wait for their samples' walks. */
#pragma once

#include "attach/events/kernel/late_copy.h"
#include "attach/events/kernel/rings.h"

struct late_readers;

/* header has the rings' one event. Both must stay as they are until late_readers_stop. NULL after a failure.
 */
struct late_readers *late_readers_start(const struct rings *rings, struct perf_header *header);

/* Has each sample of this event wake the reader of its CPU, or, if readers is NULL, nobody. */
void late_readers_listen(struct late_readers *readers, int event, int cpu);

/* Only samples from now on get copies. Call it once the readers listen to all events:
 * a reader takes the newest sample in its ring for the one that woke it. */
void late_readers_begin(struct late_readers *readers);

void late_readers_stop(struct late_readers *readers); /* accepts NULL */

/* Each of those samples also wakes whoever polls its ring. So poll this instead, which is readable when a
 * ring is a quarter full. */
int late_readers_fd(const struct late_readers *readers);

/* The ring of any other CPU must still be polled. Accepts NULL. */
bool late_readers_have_cpu(const struct late_readers *readers, int cpu);

/* Before each round of samples. */
void late_readers_collect(struct late_readers *readers);

/* NULL if the sample has none. Ask in order of time. The copy lasts until the next round. */
const struct late_copy *late_readers_find(struct late_readers *readers, const struct perf_sample *sample);

/* Until a thread has been described, its copies have no anchor. One that was described as a carrier stays so.
 */
void late_readers_describe(struct late_readers *readers, const struct thread_places *places);
