#include "attach/store/about.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/json_text.h"
#include "attach/perf/features.h"

#define ABOUT_SIZE_MAX ((size_t)16 << 20)
#define CAVEATS_MAX 20

json_t *about_json(const struct about *about)
{
    json_t *jvms = json_array(), *caveats = json_array();
    for (size_t i = 0; i < arrlenu(about->jvms); i++) {
        const struct about_jvm *jvm = &about->jvms[i];
        json_array_append_new(jvms,
                              json_pack("{si so so so sI}", "pid", jvm->pid, "main", json_text(jvm->main),
                                        "jdk", json_text(jvm->jdk), "container", json_text(jvm->container),
                                        "process_start", (json_int_t)jvm->process_start));
    }
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        json_array_append_new(caveats, json_text(about->caveats[i]));
    return json_pack("{sI sI sI so so so sI sI sb so so}", "start", (json_int_t)about->start, "end",
                     (json_int_t)about->end, "start_of_day", (json_int_t)about->start_of_day, "host",
                     json_text(about->host), "event", json_text(about->event), "rate", json_text(about->rate),
                     "samples", (json_int_t)about->samples, "all_samples", (json_int_t)about->all_samples,
                     "has_timeline", about->has_timeline, "jvms", jvms, "caveats", caveats);
}

int about_store(const struct about *about, const struct store *store)
{
    json_t *all = about_json(about);
    char *text = json_dumps(all, JSON_INDENT(2));
    int rc = store_write_json(store, ABOUT_FILE, text);
    free(text);
    json_decref(all);
    return rc;
}

bool about_load(struct about *about, const struct store *store)
{
    char *text;
    size_t size;
    int fd = files_open_located(store_open_file(store, ABOUT_FILE, O_PATH));
    bool is_read = files_read(fd, ABOUT_SIZE_MAX, &text, &size) == 0;
    if (is_read)
        about_parse(about, text, size);
    free(text);
    return is_read;
}

static void take_text(char **text, const json_t *value)
{
    free(*text);
    *text = must_format("%s", json_is_string(value) ? json_string_value(value) : "");
}

void about_parse(struct about *about, const char *text, size_t size)
{
    json_t *all = json_loadb(text, size, 0, NULL), *item;
    size_t i;
    json_int_t start = json_integer_value(json_object_get(all, "start")),
               end = json_integer_value(json_object_get(all, "end"));
    if (start > 0 && (end > start || end == 0)) {
        about->start = about->stored_start = (uint64_t)start;
        about->end = (uint64_t)end;
        about->start_of_day = json_integer_value(json_object_get(all, "start_of_day"));
    }
    about->samples = (uint64_t)json_integer_value(json_object_get(all, "samples"));
    const json_t *all_samples = json_object_get(all, "all_samples");
    about->all_samples = all_samples ? (uint64_t)json_integer_value(all_samples) : about->samples;
    about->has_timeline = json_is_true(json_object_get(all, "has_timeline"));
    take_text(&about->host, json_object_get(all, "host"));
    take_text(&about->event, json_object_get(all, "event"));
    take_text(&about->rate, json_object_get(all, "rate"));
    json_array_foreach(json_object_get(all, "jvms"), i, item)
    {
        about_add_jvm(about, &(struct about_jvm){
                                 (pid_t)json_integer_value(json_object_get(item, "pid")),
                                 (char *)json_string_value(json_object_get(item, "main")),
                                 (char *)json_string_value(json_object_get(item, "jdk")),
                                 (char *)json_string_value(json_object_get(item, "container")),
                                 (uint64_t)json_integer_value(json_object_get(item, "process_start")) });
    }
    json_array_foreach(json_object_get(all, "caveats"), i, item) if (json_is_string(item))
        arrput(about->caveats, must_format("%s", json_string_value(item)));
    json_decref(all);
}

static char *copy_of(const char *text)
{
    return must_format("%s", text ? text : "");
}

void about_add_jvm(struct about *about, const struct about_jvm *jvm)
{
    arrput(about->jvms, ((struct about_jvm){ jvm->pid, copy_of(jvm->main), copy_of(jvm->jdk),
                                             copy_of(jvm->container), jvm->process_start }));
}

void about_add_caveat(struct about *about, const char *caveat)
{
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        if (strcmp(about->caveats[i], caveat) == 0)
            return;
    if (arrlen(about->caveats) < CAVEATS_MAX)
        arrput(about->caveats, must_format("%s", caveat));
}

void about_clear_jvms(struct about *about)
{
    for (size_t i = 0; i < arrlenu(about->jvms); i++) {
        free(about->jvms[i].main);
        free(about->jvms[i].jdk);
        free(about->jvms[i].container);
    }
    arrfree(about->jvms);
}

/* perf's name has the modifiers and terms that the user may leave out. */
bool about_is_event_named(const char *name, const char *wanted)
{
    size_t size = strlen(wanted);
    if (strcmp(wanted, "cpu") == 0)
        return strncmp(name, "cpu-clock", 9) == 0 || strncmp(name, "task-clock", 10) == 0;
    return strncmp(name, wanted, size) == 0 && (!name[size] || name[size] == ':' || name[size] == '/');
}

char *about_event_name(const struct perf_header *header, size_t index)
{
    const struct perf_event_attr *attr = index < arrlenu(header->events) ? &header->events[index].attr : NULL;
    if (attr && event_type_of(attr))
        return must_format("%s", event_type_name(event_type_of(attr)));
    char *name = perf_features_event_name(header, index);
    return name ? name : must_format("%s", !attr || perf_is_clock(attr) ? "cpu-clock" : "an unnamed event");
}

static char *rate_of(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return must_format("%s%" PRIu64 " Hz", event_type_of(attr) ? "up to " : "",
                           (uint64_t)attr->sample_freq);
    if (attr->sample_period <= 1)
        return must_format("every event");
    /* The agent lengthens the interval of these when their samples cost too much, or fill its table. */
    bool is_least = event_type_of(attr) == EVENT_LIVE || event_type_of(attr) == EVENT_NATIVEMEM;
    return must_format("every %" PRIu64 " %s%s", (uint64_t)attr->sample_period,
                       perf_is_clock(attr) ? "ns" : TEXT("%ss", count_unit_name(count_unit_of(attr))),
                       is_least ? " or more" : "");
}

void about_complete(struct about *about, const struct perf_header *header, const struct side_records *side)
{
    const struct perf_event_attr *attr =
        side->main_event < arrlenu(header->events) ? &header->events[side->main_event].attr : NULL;
    uint64_t offset = (uint64_t)perf_features_time_of_day_offset(header);
    if (!offset && about->start_of_day)
        offset = (uint64_t)about->start_of_day - about->start;
    if (side->first_sample && (!about->start || side->first_sample < about->start))
        about->start = side->first_sample;
    uint64_t last = side->last_sample > about->start ? side->last_sample : about->start;
    if (last >= about->end)
        about->end = last + 1;
    about->start_of_day = offset ? (int64_t)(about->start + offset) : 0;
    about->unit = attr ? count_unit_of(attr) : UNIT_SAMPLES;
    if (header->features[PERF_FEATURE_EVENTS] || !about->event || !*about->event ||
        arrlen(header->events) > 1) {
        free(about->event);
        about->event = about_event_name(header, side->main_event);
    }
    if (!about->host || !*about->host) {
        free(about->host);
        if (!(about->host = perf_features_text(header, PERF_FEATURE_HOST)))
            about->host = must_calloc(1, 1);
    }
    /* Before version 5, the rate of our own events is only in the description. */
    if (attr && (!event_type_of(attr) || attr->freq || attr->sample_period > 1)) {
        free(about->rate);
        about->rate = rate_of(attr);
    }
    if (!about->rate)
        about->rate = must_calloc(1, 1);
}

const char *about_time_of_day(const struct about *about, uint64_t time, char out[TEXT_SIZE])
{
    time_t seconds = (time_t)(((uint64_t)about->start_of_day + time - about->start) / SECOND);
    struct tm local;
    if (!about->start_of_day || !localtime_r(&seconds, &local) ||
        !strftime(out, TEXT_SIZE, "%F %T %z", &local))
        *out = '\0';
    return out;
}

void about_copy(struct about *to, const struct about *from)
{
    *to = (struct about){ from->start,
                          from->end,
                          NULL,
                          copy_of(from->rate),
                          NULL,
                          from->start_of_day,
                          copy_of(from->host),
                          copy_of(from->event),
                          from->unit,
                          from->samples,
                          from->all_samples,
                          .has_timeline = from->has_timeline };
    for (size_t i = 0; i < arrlenu(from->jvms); i++)
        about_add_jvm(to, &from->jvms[i]);
    for (size_t i = 0; i < arrlenu(from->caveats); i++)
        arrput(to->caveats, must_format("%s", from->caveats[i]));
}

void about_free(struct about *about)
{
    about_clear_jvms(about);
    free_strings(about->caveats);
    free(about->rate);
    free(about->host);
    free(about->event);
    *about = (struct about){ 0 };
}
