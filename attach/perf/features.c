#include "attach/perf/features.h"

#include <limits.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/process.h"

#define TEXT_ALIGNMENT 64
#define MISC_BUILD_ID_SIZE (1U << 15)
#define ANY_PROCESS (-1)

struct clock_reference {
    uint32_t version, clock;
    uint64_t time_of_day, time;
};

static uint32_t padded_size(const char *text)
{
    return (uint32_t)(strlen(text) + TEXT_ALIGNMENT) / TEXT_ALIGNMENT * TEXT_ALIGNMENT;
}

static void put_padded(char **feature, const char *text)
{
    uint32_t size = padded_size(text);
    strncpy(arraddnptr(*feature, size), text, size);
}

static void put_number(char **feature, uint32_t number)
{
    append_bytes(feature, &number, sizeof(number));
}

static void put_text(char **feature, const char *text)
{
    put_number(feature, padded_size(text));
    put_padded(feature, text);
}

static void describe_events(char **feature, const struct perf_event *events, const char *const *names)
{
    put_number(feature, (uint32_t)arrlen(events));
    put_number(feature, events->attr.size);
    for (size_t i = 0; i < arrlenu(events); i++) {
        struct perf_event event = events[i];
        perf_event_drop_stack_copy(&event);
        append_bytes(feature, event.attr_bytes, event.attr.size);
        put_number(feature, (uint32_t)arrlen(event.ids));
        put_text(feature, names[i]);
        append_bytes(feature, event.ids, arrlenu(event.ids) * sizeof(*event.ids));
    }
}

void perf_features_describe(struct perf_header *header, const char *const *event_names)
{
    char **features = header->features;
    struct utsname system = { 0 };
    uname(&system);
    put_text(&features[PERF_FEATURE_HOST], system.nodename);
    put_text(&features[PERF_FEATURE_KERNEL_RELEASE], system.release);
    put_text(&features[PERF_FEATURE_MACHINE], system.machine);
    put_number(&features[PERF_FEATURE_CPU_COUNT], (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
    put_number(&features[PERF_FEATURE_CPU_COUNT], (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    describe_events(&features[PERF_FEATURE_EVENTS], header->events, event_names);
    perf_features_set_clock(header);
}

void perf_features_set_clock(struct perf_header *header)
{
    const struct clock_reference reference = { 1, CLOCK_MONOTONIC, clock_read(CLOCK_REALTIME),
                                               sample_clock_now() };
    arrclear(header->features[PERF_FEATURE_CLOCK_REFERENCE]);
    append_bytes(&header->features[PERF_FEATURE_CLOCK_REFERENCE], &reference, sizeof(reference));
}

/* The path follows it. */
struct build_id_entry {
    struct perf_event_header header;
    pid_t host;
    struct build_id id;
};

void perf_features_add_build_id(struct perf_header *header, const char *path, struct build_id id,
                                bool is_kernel)
{
    struct build_id_entry entry = {
        { 0, (is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) | MISC_BUILD_ID_SIZE,
          (uint16_t)(sizeof(entry) + padded_size(path)) },
        ANY_PROCESS,
        id
    };
    if (id.size == 0 || strlen(path) >= PATH_MAX)
        return;
    append_bytes(&header->features[PERF_FEATURE_BUILD_ID], &entry, sizeof(entry));
    put_padded(&header->features[PERF_FEATURE_BUILD_ID], path);
}

void perf_features_read_build_ids(const char *bytes, size_t size, build_id_handler *take, void *context)
{
    struct build_id_entry entry;
    for (size_t at = 0; size - at > sizeof(entry); at += entry.header.size) {
        memcpy(&entry, bytes + at, sizeof(entry));
        const char *path = bytes + at + sizeof(entry);
        if (entry.header.size <= sizeof(entry) || entry.header.size > size - at ||
            !memchr(path, '\0', entry.header.size - sizeof(entry)))
            return;
        if (!(entry.header.misc & MISC_BUILD_ID_SIZE) || entry.id.size > sizeof(entry.id.bytes))
            entry.id.size = sizeof(entry.id.bytes);
        take(context, path, entry.id);
    }
}

char *perf_features_text(const struct perf_header *header, size_t number)
{
    const char *feature = header->features[number];
    size_t size = arrlenu(feature);
    return size > sizeof(uint32_t) ? must_strndup(feature + sizeof(uint32_t), size - sizeof(uint32_t)) : NULL;
}

int64_t perf_features_time_of_day_offset(const struct perf_header *header)
{
    struct clock_reference reference;
    if (arrlenu(header->features[PERF_FEATURE_CLOCK_REFERENCE]) < sizeof(reference))
        return 0;
    memcpy(&reference, header->features[PERF_FEATURE_CLOCK_REFERENCE], sizeof(reference));
    return (int64_t)(reference.time_of_day - reference.time);
}

void perf_features_set_sample_times(struct perf_header *header, uint64_t first, uint64_t last)
{
    arrclear(header->features[PERF_FEATURE_SAMPLE_TIMES]);
    append_bytes(&header->features[PERF_FEATURE_SAMPLE_TIMES], (uint64_t[]){ first, last },
                 2 * sizeof(uint64_t));
}

/* The feature has two numbers, and then for each event its attr, the count of its ids, its name, and the ids.
 */
char *perf_features_event_name(const struct perf_header *header, size_t index)
{
    const char *feature = header->features[PERF_FEATURE_EVENTS];
    uint64_t size = arrlenu(feature);
    uint32_t head[2], sizes[2];
    if (size < sizeof(head))
        return NULL;
    memcpy(head, feature, sizeof(head));
    for (uint64_t at = sizeof(head) + (uint64_t)head[1]; at + sizeof(sizes) <= size; index--) {
        memcpy(sizes, feature + at, sizeof(sizes));
        at += sizeof(sizes);
        if (index == 0)
            return sizes[1] <= size - at ? must_strndup(feature + at, sizes[1]) : NULL;
        at += sizes[1] + sizes[0] * sizeof(uint64_t) + head[1];
    }
    return NULL;
}
