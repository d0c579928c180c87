#include "attach/views/jfr/timeline.h"

#include "attach/base/collections.h"
#include "attach/diagnosis/diagnosis.h"

static void add_safepoint(struct jfr_chunk *chunk, const struct jvm_pause *pause, uint32_t number)
{
    uint64_t pid = (uint64_t)pause->pid, to_reach = pause->reached - pause->asked;
    jfr_chunk_add_event(chunk, JFR_SAFEPOINT_BEGIN,
                        JFR_VALUES({ pause->asked }, { to_reach }, { number }, { JFR_UNKNOWN_INT },
                                   { JFR_UNKNOWN_INT }, { pid }));
    jfr_chunk_add_event(chunk, JFR_SAFEPOINT_SYNCHRONIZATION,
                        JFR_VALUES({ pause->asked }, { to_reach }, { number }, { pid }));
    if (*pause->operation)
        jfr_chunk_add_event(chunk, JFR_VM_OPERATION,
                            JFR_VALUES({ pause->reached }, { pause->ended - pause->reached },
                                       { jfr_symbol(chunk, pause->operation) }, { true }, { number },
                                       { pid }));
    jfr_chunk_add_event(chunk, JFR_SAFEPOINT_END, JFR_VALUES({ pause->ended }, { 0 }, { number }, { pid }));
}

/* A pause without a cause is one of several in a concurrent cycle, and nothing tells where that began. */
static void add_collection(struct jfr_chunk *chunk, const struct jvm_pause *pause, uint32_t number)
{
    uint64_t pid = (uint64_t)pause->pid, length = pause->ended - pause->asked;
    uint32_t name = jfr_symbol(chunk, *pause->operation ? pause->operation : "N/A");
    jfr_chunk_add_event(chunk, JFR_COLLECTION_PAUSE,
                        JFR_VALUES({ pause->asked }, { length }, { number }, { name }, { pid }));
    if (*pause->cause)
        jfr_chunk_add_event(chunk, JFR_COLLECTION,
                            JFR_VALUES({ pause->asked }, { length }, { number }, { name },
                                       { jfr_symbol(chunk, pause->cause) }, { length }, { length }, { pid }));
}

void jfr_add_pause(struct jfr_constants *constants, const struct selected_pause *selected, uint32_t number)
{
    struct jfr_chunk *chunk = constants->chunk;
    const struct jvm_pause *pause = &selected->pause;
    const struct holder *late = selected->late;
    jfr_chunk_add_event(chunk, JFR_PAUSE,
                        JFR_VALUES({ pause->asked }, { pause->ended - pause->asked },
                                   { (uint64_t)pause->pid }, { pause->reached - pause->asked },
                                   { jfr_symbol_if_known(chunk, pause->operation) },
                                   { jfr_symbol_if_known(chunk, pause->cause) }, { pause->count },
                                   { pause->is_coarse }, { late ? jfr_symbol(chunk, late->thread) : 0 },
                                   { late ? jfr_stack(constants, late->frames, arrlenu(late->frames)) : 0 }));
    /* In the JDK's events, the sum of several safepoints would pass for one long one. */
    if (pause->count > 1)
        return;
    add_safepoint(chunk, pause, number);
    if (pause_is_collection(pause->operation, pause->cause))
        add_collection(chunk, pause, number);
}

void jfr_add_reading(struct jfr_chunk *chunk, const struct gauge_reading *reading, bool is_only_jvm)
{
    uint64_t pid = (uint64_t)reading->pid, length = reading->time - reading->since, values[GAUGE_COUNT];
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        values[i] = reading->values[i] == GAUGE_UNKNOWN ? JFR_UNKNOWN_LONG : reading->values[i];
    jfr_chunk_add_event(chunk, JFR_GAUGES,
                        JFR_VALUES({ reading->time }, { length }, { pid }, { values[GAUGE_HEAP_USED] },
                                   { values[GAUGE_HEAP_KEPT] }, { values[GAUGE_HEAP_MAX] },
                                   { values[GAUGE_RSS] }, { values[GAUGE_THREADS] }, { values[GAUGE_AGE] },
                                   { values[GAUGE_QUOTA] }, { values[GAUGE_ALLOCATED] },
                                   { values[GAUGE_COMPILE_TIME] }, { values[GAUGE_PERIODS] },
                                   { values[GAUGE_THROTTLED_PERIODS] }, { values[GAUGE_THROTTLED_TIME] }));
    for (const struct pool_allocation *pool = reading->pools; pool < reading->pools + reading->pool_count;
         pool++)
        jfr_chunk_add_event(chunk, JFR_POOL_ALLOCATION,
                            JFR_VALUES({ reading->time }, { length }, { pid },
                                       { jfr_symbol(chunk, pool->pool) }, { jfr_symbol(chunk, pool->thread) },
                                       { pool->bytes }));
    if (is_only_jvm && values[GAUGE_HEAP_USED] != JFR_UNKNOWN_LONG)
        jfr_chunk_add_event(
            chunk, JFR_HEAP_USAGE,
            JFR_VALUES({ reading->time }, { values[GAUGE_HEAP_USED] }, { values[GAUGE_HEAP_MAX] }));
    if (is_only_jvm && values[GAUGE_RSS] != JFR_UNKNOWN_LONG)
        jfr_chunk_add_event(chunk, JFR_RESIDENT_SIZE, JFR_VALUES({ reading->time }, { values[GAUGE_RSS] }));
}
