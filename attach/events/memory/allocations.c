#include "attach/events/memory/allocations.h"

#include <errno.h>
#include <math.h>

#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/hotspot/descriptor.h"

/* The agent describes the sites in use anew, several times in this span. The rest may have been unloaded. */
#define SWEEP_INTERVAL (60 * SECOND)

/* 2^31 elements of 8 bytes, and a header. */
#define OBJECT_SIZE_MAX ((uint64_t)1 << 35)

/* HotSpot draws the distance between samples from an exponential distribution, so it takes an object with a
 * chance of 1 - e^(-size/distance). */
uint64_t allocation_weight(uint64_t size, uint64_t distance, uint64_t interval)
{
    double chance = distance ? -expm1(-(double)size / (double)distance) : 1;
    return (uint64_t)((double)size / (chance * share_passed_on(size, distance, interval)) + 0.5);
}

/* Finds the count texts that fill record from offset on. */
static bool split_texts(const struct wire_head *record, size_t offset, const char **texts, size_t count)
{
    const char *payload = (const char *)(record + 1);
    for (size_t i = 0; i < count; i++) {
        const char *end =
            offset < record->size ? memchr(payload + offset, '\0', record->size - offset) : NULL;
        if (!end)
            return false;
        texts[i] = payload + offset;
        offset = (size_t)(end + 1 - payload);
    }
    return offset == record->size;
}

static void forget_old_sites(struct allocations *allocations, uint64_t time)
{
    if (time - allocations->swept < SWEEP_INTERVAL || time < allocations->swept)
        return;
    for (size_t i = hmlenu(allocations->sites); i-- > 0;)
        if (allocations->sites[i].described < allocations->swept)
            (void)hmdel(allocations->sites, allocations->sites[i].key);
    allocations->swept = time;
}

static int take_site(struct allocations *allocations, struct invented_names *invented,
                     const struct wire_head *record)
{
    static char name[JAVA_NAME_MAX + 1], file[NAME_PART_MAX + 1], descriptor[NAME_PART_MAX + 1];
    const struct wire_site *site = (const struct wire_site *)(record + 1);
    enum { CLASS, METHOD, SOURCE_FILE, DESCRIPTOR, TEXTS };
    const char *texts[TEXTS];
    if (!split_texts(record, sizeof(*site), texts, TEXTS) || site->site == UNKNOWN_SITE)
        return -EPROTO;
    java_method_name(name, texts[CLASS], strlen(texts[CLASS]), texts[METHOD], strlen(texts[METHOD]));
    escape_name(file, NAME_PART_MAX, texts[SOURCE_FILE], strlen(texts[SOURCE_FILE]), ESCAPE_FRAME);
    escape_name(descriptor, NAME_PART_MAX, texts[DESCRIPTOR], strlen(texts[DESCRIPTOR]), ESCAPE_SIGNATURE);
    uint64_t address = invented_line(invented, (struct load_method){ name, file, descriptor },
                                     (uint16_t)site->line, CODE_COMPILED);
    forget_old_sites(allocations, record->time);
    hmputs(allocations->sites, ((struct known_site){ site->site, address, record->time }));
    return 0;
}

static struct raw_sample sample_of_chain(const struct allocations *allocations, uint64_t weight, pid_t tid,
                                         const char *thread)
{
    return (struct raw_sample){ .event = EVENT_ALLOC,
                                .time = allocations->latest,
                                .weight = weight,
                                .chain = allocations->chain,
                                .chain_size = arrlenu(allocations->chain),
                                .thread = { tid, thread } };
}

static int take_allocation(struct allocations *allocations, struct invented_names *invented,
                           const struct wire_head *record, struct raw_sample *sample)
{
    static char type[TYPE_NAME_MAX + 1];
    const struct wire_allocation *allocation = (const struct wire_allocation *)(record + 1);
    enum { CLASS, THREAD, TEXTS };
    const char *texts[TEXTS];
    if (record->size < sizeof(*allocation) || allocation->depth > ALLOCATION_FRAMES_MAX ||
        !split_texts(record, sizeof(*allocation) + allocation->depth * sizeof(uint64_t), texts, TEXTS) ||
        allocation->size == 0 || allocation->size > OBJECT_SIZE_MAX || allocation->reading.tid <= 0 ||
        allocation->reading.occasion != READ_AT_SAMPLE || !*texts[CLASS])
        return -EPROTO;

    descriptor_name_type(type, texts[CLASS]);
    arrclear(allocations->chain);
    arrput(allocations->chain, (uint64_t)PERF_CONTEXT_USER);
    arrput(allocations->chain, invented_address(invented, type, CODE_CLASS));
    const uint64_t *sites = (const uint64_t *)(allocation + 1);
    for (size_t i = 0; i < allocation->depth; i++) {
        const struct known_site *known = hmgetp_null(allocations->sites, sites[i]);
        arrput(allocations->chain,
               known ? known->address : invented_address(invented, UNKNOWN_METHOD, CODE_COMPILED));
    }
    if (allocation->is_truncated)
        arrput(allocations->chain, invented_address(invented, TRUNCATED_STACK, CODE_MARKER));

    const char *thread = allocation->is_virtual ? VIRTUAL_THREADS : texts[THREAD];
    escape_name(allocations->thread_name, JAVA_TEXT_MAX, thread, strlen(thread), ESCAPE_TEXT);
    allocations->has_virtual_threads |= allocation->is_virtual != 0;
    uint64_t estimate =
        allocation_weight(allocation->size, allocation->distance, allocations->balances.interval);
    uint64_t weight = allocation->is_only_live
                          ? 0
                          : pool_balances_weigh(&allocations->balances, &allocation->reading,
                                                allocations->thread_name, allocation->size, estimate);
    *sample = sample_of_chain(allocations, weight, allocation->reading.tid, allocations->thread_name);
    return 1;
}

static int take_reading(struct allocations *allocations, const struct wire_head *record)
{
    const struct wire_reading *reading = (const struct wire_reading *)(record + 1);
    const char *thread;
    if (!split_texts(record, sizeof(*reading), &thread, 1) || reading->tid <= 0 ||
        reading->occasion > READ_UNSENT)
        return -EPROTO;
    escape_name(allocations->thread_name, JAVA_TEXT_MAX, thread, strlen(thread), ESCAPE_TEXT);
    pool_balances_read(&allocations->balances, reading, allocations->thread_name);
    return 0;
}

bool allocations_next_unsampled(struct allocations *allocations, struct invented_names *invented,
                                struct raw_sample *sample)
{
    if (arrlen(allocations->balances.unsampled) == 0)
        return false;
    struct unsampled_bytes unsampled = arrpop(allocations->balances.unsampled);
    arrclear(allocations->chain);
    arrput(allocations->chain, (uint64_t)PERF_CONTEXT_USER);
    arrput(allocations->chain, invented_address(invented, NO_STACK, CODE_MARKER));
    *sample = sample_of_chain(allocations, unsampled.bytes, unsampled.tid, unsampled.thread);
    return true;
}

int allocations_take(struct allocations *allocations, struct invented_names *invented,
                     const struct wire_head *record, struct raw_sample *sample)
{
    allocations->latest = record->time;
    if (record->type == WIRE_READING)
        return take_reading(allocations, record);
    if (record->type == WIRE_SITE)
        return take_site(allocations, invented, record);
    if (record->type == WIRE_ALLOCATION)
        return take_allocation(allocations, invented, record, sample);
    bool is_of_alloc = record->type == WIRE_LOST;
    if ((!is_of_alloc && record->type != WIRE_LIVE_LOST) || record->size != sizeof(uint64_t))
        return -EPROTO;
    *(is_of_alloc ? &allocations->lost : &allocations->lost_live) += *(const uint64_t *)(record + 1);
    allocations->balances.has_lost_samples |= is_of_alloc;
    return 0;
}

void allocations_free(struct allocations *allocations)
{
    pool_balances_free(&allocations->balances);
    hmfree(allocations->sites);
    arrfree(allocations->chain);
}
