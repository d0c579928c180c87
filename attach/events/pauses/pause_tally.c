#include "attach/events/pauses/pause_tally.h"

#include <string.h>
#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/os/sample_clock.h"

/* For how long the VM thread may lose its CPU to the threads that it has released. */
#define COUNTER_LAG_MAX SECOND

/* The total is read first and the count last. If the count shows that no further safepoint has begun, the
 * names between them are therefore those of the last one that has ended. */
bool counter_reading_take(struct counter_reading *reading, const struct jvm_memory *memory,
                          const struct safepoint_symbols *symbols, const struct safepoint_counters *counters)
{
    uint64_t young = 0, full = 0, end_time = 0;
    *reading = (struct counter_reading){ .total_lacks_reach = counters->total_lacks_reach };
    const struct jvm_range all[] = {
        { counters->total_time, &reading->total, 8 },
        { counters->reach_time, &reading->reach, 8 },
        { counters->collections[0], &young, 8 },
        { counters->collections[1], &full, 8 },
        { counters->last_cause, reading->last_cause, sizeof(reading->last_cause) },
        { symbols->operation_type, &reading->operation_type, 4 },
        { symbols->end_time, &end_time, 8 },
        { symbols->state, &reading->state, 4 },
        { counters->count, &reading->count, 8 },
    };
    struct jvm_range ranges[COUNT_OF(all)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].address)
            ranges[count++] = all[i];
    jvm_read_many(memory, ranges, count);
    reading->time = sample_clock_now();
    reading->collections = young + full;
    if (!end_time) /* the type is that of a safepoint that has just begun */
        reading->operation_type = 0;
    constant_text_check(reading->last_cause);
    for (size_t i = 0; i < count; i++)
        if (!ranges[i].is_read)
            return false;
    return true;
}

static uint64_t ended_count(const struct counter_reading *reading)
{
    return reading->count - (reading->count && reading->state != THREADS_RUNNING);
}

struct pause_tally pause_tally_at(const struct counter_reading *reading)
{
    return (struct pause_tally){ ended_count(reading),      reading->reach, reading->total,
                                 reading->collections,      reading->time,  0,
                                 reading->total_lacks_reach };
}

void pause_tally_add(struct pause_tally *tally, const struct jvm_pause *pause)
{
    tally->count += pause->count;
    tally->reach += pause->reached - pause->asked;
    tally->last_gain = pause->ended - (tally->total_lacks_reach ? pause->reached : pause->asked);
    tally->total += tally->last_gain;
    tally->since = pause->ended;
    tally->first_seen = 0;
}

bool pause_tally_is_ahead(const struct pause_tally *tally, const struct counter_reading *reading)
{
    return tally->last_gain > NOTABLE_TIME && tally->total > reading->total + tally->last_gain / 2 &&
           reading->time < tally->since + COUNTER_LAG_MAX;
}

/* Safepoints that the tally lacks must leave a gain, however small, or they would never become a pause. */
void pause_tally_take_over(struct pause_tally *tally, const struct counter_reading *reading)
{
    tally->collections = reading->collections;
    tally->reach = reading->count > tally->count ? MIN(tally->reach, reading->reach) : reading->reach;
    if (ended_count(reading) > tally->count)
        tally->total = MIN(tally->total, MAX(reading->total, 1) - 1);
    else if (!pause_tally_is_ahead(tally, reading))
        tally->total = reading->total;
}

/* In the middle of the time in which it can lie. */
static uint64_t place(const struct pause_tally *tally, uint64_t now, uint64_t length)
{
    uint64_t latest = tally->first_seen ? MIN(tally->first_seen, now - length) : now - length;
    return latest > tally->since ? tally->since + (latest - tally->since) / 2 : latest;
}

/* Without symbols, a safepoint that is under way can be counted with those before it. The tally then is ahead
 * by one, until a later pause stands for several. */
bool pause_tally_advance(struct pause_tally *tally, const struct counter_reading *reading,
                         struct jvm_pause *pause)
{
    if (reading->total <= tally->total) {
        if (reading->count <= tally->count)
            tally->since = reading->time;
        else if (!tally->first_seen)
            tally->first_seen = reading->time;
        return false;
    }
    uint64_t gain = reading->total - tally->total,
             reach = reading->reach > tally->reach ? reading->reach - tally->reach : 0,
             length = tally->total_lacks_reach ? gain + reach : gain;
    if (MAX(gain, length) > reading->time) { /* a counter is damaged */
        *tally = pause_tally_at(reading);
        return false;
    }
    reach = MIN(reach, length);
    uint64_t count = ended_count(reading) > tally->count ? ended_count(reading) - tally->count : 1,
             asked = place(tally, reading->time, length);
    *pause = (struct jvm_pause){ .asked = asked,
                                 .reached = asked + reach,
                                 .ended = asked + length,
                                 .is_coarse = true,
                                 .count = (uint32_t)MIN(count, UINT32_MAX) };
    bool is_single = reading->count == tally->count + 1 && reading->state == THREADS_RUNNING;
    if (is_single && reading->collections > tally->collections && strcmp(reading->last_cause, "No GC") != 0)
        pause->cause = reading->last_cause;
    pause_tally_add(tally, pause);
    tally->collections = reading->collections;
    if (reading->count > tally->count)
        tally->first_seen = reading->time;
    else
        tally->since = reading->time;
    return true;
}

bool pause_tally_is_stopping(const struct pause_tally *tally, const struct counter_reading *reading)
{
    return reading->count == tally->count + 1 && reading->reach == tally->reach;
}
