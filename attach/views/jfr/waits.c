#include "attach/views/jfr/waits.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* JMC's parser loses and repeats events of one type that begin or end at the very same time, as ours would,
 * which are exact only to the millisecond. So each is moved by another part of one. This step, in
 * nanoseconds, is the golden section, which keeps successive parts far apart. */
#define OFFSET_STEP 618033

struct held_wait {
    struct wait_identity {
        uint64_t start;
        uint32_t thread, stack, class, type;
    } key;
    uint64_t from;   /* of its earliest piece */
    uint64_t weight; /* in milliseconds */
    uint32_t holder; /* the last one */
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* JFR_MONITOR_ENTER if no call tells otherwise. A virtual thread is some frames of the JDK below its call,
 * and parks in order to sleep, so the outermost call counts. */
static enum jfr_type_id type_by_call(const struct frame *frames)
{
    static const struct {
        const char *prefix;
        enum jfr_type_id type;
    } calls[] = { { "java.util.concurrent.locks.LockSupport.park", JFR_THREAD_PARK },
                  { "jdk.internal.misc.Unsafe.park", JFR_THREAD_PARK },
                  { "sun.misc.Unsafe.park", JFR_THREAD_PARK },
                  { "java.lang.Thread.sleep", JFR_THREAD_SLEEP },
                  { "java.lang.Object.wait", JFR_MONITOR_WAIT } };
    enum jfr_type_id type = JFR_MONITOR_ENTER;
    for (size_t i = 0; i < arrlenu(frames); i++) {
        if (!frame_kind_is_java(frames[i].kind))
            continue;
        for (size_t call = 0; call < COUNT_OF(calls); call++)
            type = starts_with(frames[i].name, calls[call].prefix) ? calls[call].type : type;
        if (!starts_with(frames[i].name, "java.lang.") && !starts_with(frames[i].name, "jdk.internal."))
            break;
    }
    return type;
}

static void hold(struct jfr_waits *waits, const struct sample *sample, enum jfr_type_id type,
                 struct jfr_sample_ids ids)
{
    uint64_t from = sample->span.length ? sample->span.start : sample->time;
    struct wait_identity key = { sample->wait.length ? sample->wait.start : from, ids.thread, ids.stack,
                                 ids.class, type };
    if (hmgeti(waits->held, key) < 0)
        hmputs(waits->held, ((struct held_wait){ key, from }));
    struct held_wait *wait = hmgetp(waits->held, key);
    wait->from = MIN(wait->from, from);
    wait->weight += sample->weight;
    wait->holder = ids.holder ? ids.holder : wait->holder;
}

/* A thread in Object.wait that waits for a lock has been notified, and enters its monitor again. */
void jfr_waits_add_lock(struct jfr_waits *waits, const struct sample *sample, struct jfr_sample_ids ids)
{
    hold(waits, sample, type_by_call(sample->frames) == JFR_THREAD_PARK ? JFR_THREAD_PARK : JFR_MONITOR_ENTER,
         ids);
}

void jfr_waits_add_wall(struct jfr_waits *waits, struct jfr_constants *constants, const struct sample *sample,
                        uint32_t thread)
{
    if (sample->state != STATE_IDLE && sample->state != STATE_OTHER_WAIT && sample->state != STATE_PINNED)
        return;
    enum jfr_type_id type = type_by_call(sample->frames);
    if (type == JFR_MONITOR_ENTER)
        return;
    size_t java = 0;
    while (!frame_kind_is_java(sample->frames[java].kind))
        java++;
    uint32_t stack = jfr_stack(constants, sample->frames + java, arrlenu(sample->frames) - java);
    hold(waits, sample, type, (struct jfr_sample_ids){ thread, stack });
}

size_t jfr_waits_size(const struct jfr_waits *waits)
{
    return hmlenu(waits->held) * sizeof(*waits->held);
}

void jfr_waits_move_to(struct jfr_waits *waits, struct jfr_chunk *chunk)
{
    for (size_t i = 0; i < hmlenu(waits->held); i++) {
        const struct held_wait *wait = &waits->held[i];
        bool is_park = wait->key.type == JFR_THREAD_PARK;
        waits->offset = (waits->offset + OFFSET_STEP) % MILLISECOND;
        /* After the class come a park's timeout and deadline, or a monitor's owner. The other two end before
         * it. */
        jfr_chunk_add_event(chunk, wait->key.type,
                            JFR_VALUES({ wait->from + waits->offset }, { wait->weight * MILLISECOND },
                                       { wait->key.thread }, { wait->key.stack }, { wait->key.class },
                                       { is_park ? JFR_UNKNOWN_LONG : wait->holder },
                                       { is_park ? JFR_UNKNOWN_LONG : 0 }));
    }
    hmfree(waits->held);
}

void jfr_waits_free(struct jfr_waits *waits)
{
    hmfree(waits->held);
}
