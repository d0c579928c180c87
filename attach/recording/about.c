#include "attach/recording/about.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/json_text.h"
#include "attach/base/output_file.h"
#include "attach/perf/features.h"
#include "attach/recording/storage.h"

json_t *about_json(const struct about *about)
{
    json_t *jvms = json_array(), *caveats = json_array();
    for (size_t i = 0; i < arrlenu(about->jvms); i++)
        json_array_append_new(jvms, json_pack("{si so so}", "pid", about->jvms[i].pid, "main",
                                              json_text(about->jvms[i].main), "jdk",
                                              json_text(about->jvms[i].jdk)));
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        json_array_append_new(caveats, json_text(about->caveats[i]));
    return json_pack("{sI sI so so so}", "start", (json_int_t)about->start, "end", (json_int_t)about->end,
                     "rate", json_text(about->rate), "jvms", jvms, "caveats", caveats);
}

void about_store(const struct about *about, const char *recording_path)
{
    json_t *all = about_json(about);
    char *path = recording_about_path(recording_path);
    struct output_file out;
    struct error ignored;
    if (output_replace(&out, path, 0600, &ignored) == 0)
        output_finish(&out, json_dumpfd(all, out.file.fd, JSON_INDENT(2)) == 0 ? 0 : -EIO, &ignored);
    free(path);
    json_decref(all);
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
    if (start > 0 && end > start) {
        about->start = (uint64_t)start;
        about->end = (uint64_t)end;
    }
    take_text(&about->rate, json_object_get(all, "rate"));
    json_array_foreach(json_object_get(all, "jvms"), i, item)
    {
        struct about_jvm jvm = { (pid_t)json_integer_value(json_object_get(item, "pid")) };
        take_text(&jvm.main, json_object_get(item, "main"));
        take_text(&jvm.jdk, json_object_get(item, "jdk"));
        arrput(about->jvms, jvm);
    }
    json_array_foreach(json_object_get(all, "caveats"), i, item) if (json_is_string(item))
        arrput(about->caveats, must_format("%s", json_string_value(item)));
    json_decref(all);
}

struct about_jvm *about_jvm(struct about *about, pid_t pid)
{
    for (size_t i = 0; i < arrlenu(about->jvms); i++)
        if (about->jvms[i].pid == pid)
            return &about->jvms[i];
    arrput(about->jvms, ((struct about_jvm){ pid, must_calloc(1, 1), must_calloc(1, 1) }));
    return &arrlast(about->jvms);
}

char *about_event_name(const struct perf_header *header, size_t index)
{
    const struct perf_event_attr *attr = index < arrlenu(header->events) ? &header->events[index].attr : NULL;
    if (attr && made_event_of(attr))
        return must_format("%s", made_event_name(made_event_of(attr)));
    char *name = perf_features_event_name(header, index);
    return name ? name : must_format("%s", !attr || perf_is_clock(attr) ? "cpu-clock" : "an unnamed event");
}

static char *rate_of(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return must_format("%" PRIu64 " Hz", (uint64_t)attr->sample_freq);
    if (attr->sample_period <= 1)
        return must_format("every event");
    return must_format("every %" PRIu64 " %s", (uint64_t)attr->sample_period,
                       perf_is_clock(attr) ? "ns" : "events");
}

void about_complete(struct about *about, const struct perf_header *header, const struct side_records *side)
{
    const struct perf_event_attr *attr =
        side->main_event < arrlenu(header->events) ? &header->events[side->main_event].attr : NULL;
    if (side->first_sample && (!about->start || side->first_sample < about->start))
        about->start = side->first_sample;
    if (side->last_sample >= about->end)
        about->end = side->last_sample + 1;
    int64_t offset = perf_features_time_of_day_offset(header);
    about->start_of_day = offset ? (int64_t)(about->start + (uint64_t)offset) : 0;
    about->unit = attr ? count_unit_of(attr) : UNIT_SAMPLES;
    free(about->event);
    about->event = about_event_name(header, side->main_event);
    if (!about->host && !(about->host = perf_features_text(header, PERF_FEATURE_HOST)))
        about->host = must_calloc(1, 1);
    if (attr && !made_event_of(attr)) {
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
                          must_format("%s", from->rate),
                          NULL,
                          from->start_of_day,
                          must_format("%s", from->host),
                          must_format("%s", from->event),
                          from->unit };
    for (size_t i = 0; i < arrlenu(from->jvms); i++)
        arrput(to->jvms, ((struct about_jvm){ from->jvms[i].pid, must_format("%s", from->jvms[i].main),
                                              must_format("%s", from->jvms[i].jdk) }));
    for (size_t i = 0; i < arrlenu(from->caveats); i++)
        arrput(to->caveats, must_format("%s", from->caveats[i]));
}

void about_free(struct about *about)
{
    for (size_t i = 0; i < arrlenu(about->jvms); i++) {
        free(about->jvms[i].main);
        free(about->jvms[i].jdk);
    }
    arrfree(about->jvms);
    free_strings(about->caveats);
    free(about->rate);
    free(about->host);
    free(about->event);
    *about = (struct about){ 0 };
}
