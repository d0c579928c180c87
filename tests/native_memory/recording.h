/* A recording of this very process, by the real agent, without a JVM. The reader is a thread that never calls
 * malloc. Any failure ends the process with a message. */
#pragma once

#include <pthread.h>

#include "agent/shared/native_memory_wire.h"

#define SAMPLES_MAX (1 << 20)

#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))
_Noreturn void fail_at(const char *file, int line, const char *condition);

struct heard_sample {
    uint64_t size, weight, function;
    uint64_t pc;
    uint32_t stack_size;
    int32_t tid;
    char thread[16];
    bool is_freed;
};

struct recording {
    int socket;
    pthread_t reader;
    struct wire_status status;
    struct heard_sample *samples; /* by id, less 1 */
    _Atomic size_t count;
    uint64_t lost;
    int end; /* an enum wire_end */
};

/* Asks the agent at that path as a JVM would, and returns the status's error. Only then is there a reader. */
int recording_start(struct recording *recording, const char *agent, const char *interval);

/* Waits until the agent has sent all samples that were taken so far. The interval is at most 1m. */
void recording_await_round(struct recording *recording);

/* Asks for the end, and waits for it. */
void recording_stop(struct recording *recording);

/* Of the samples of this size that were not freed: the sum of their weights, and the last one or NULL. */
uint64_t recording_leaked_bytes(const struct recording *recording, uint64_t size);
const struct heard_sample *recording_leak(const struct recording *recording, uint64_t size);
