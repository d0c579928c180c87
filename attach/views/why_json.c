#include <math.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/json_text.h"
#include "attach/diagnosis/growth.h"
#include "attach/views/why.h"

const char *const why_column_names[COLUMN_COUNT] = { "running", "cpu_queue", "throttled", "pause", "lock",
                                                     "network", "disk",      "other",     "idle" };

void why_columns_of(const struct pool_split *pool, double ms[COLUMN_COUNT])
{
    static const enum why_column columns[STATE_COUNT] = {
        [STATE_RUNNING] = COLUMN_RUNNING,
        [STATE_CPU_QUEUE] = COLUMN_CPU_QUEUE,
        [STATE_CARRIER_QUEUE] = COLUMN_CPU_QUEUE,
        [STATE_THROTTLED] = COLUMN_THROTTLED,
        [STATE_PAUSE] = COLUMN_PAUSE,
        [STATE_LOCK] = COLUMN_LOCK,
        [STATE_NETWORK] = COLUMN_NETWORK,
        [STATE_DISK] = COLUMN_DISK,
        [STATE_OTHER_WAIT] = COLUMN_OTHER,
        [STATE_PINNED] = COLUMN_OTHER,
        [STATE_IDLE] = COLUMN_IDLE,
    };
    memset(ms, 0, COLUMN_COUNT * sizeof(*ms));
    for (int state = 0; state < STATE_COUNT; state++)
        ms[columns[state]] += pool->ms[state];
}

static json_t *name_json(const char *name)
{
    return name && *name ? json_text(name) : json_null();
}

/* Frees text, which can be longer than one name may be. */
static json_t *sentence_json(char *text)
{
    char *escaped = why_escape(text);
    json_t *json = json_string(escaped);
    free(escaped);
    free(text);
    return json;
}

static double seconds_of(const struct why_report *report, uint64_t time)
{
    return round((double)(int64_t)(time - report->origin) / 1000) / 1e6;
}

static double ms_of(uint64_t length)
{
    return round((double)length / 1000) / 1000;
}

static json_t *thread_json(const char *thread, const char *method)
{
    return thread ? json_pack("{so so}", "thread", json_text(thread), "method", name_json(method))
                  : json_null();
}

static json_t *finding_json(const struct why_report *report, const struct verdict *verdict,
                            const struct finding *finding)
{
    return json_pack("{ss si sf sf sI so so so so so so}", "id", finding_id_name(finding->id), "pid",
                     verdict->jvm.pid, "from", seconds_of(report, finding->from), "to",
                     seconds_of(report, finding->to), "lost_ms", (json_int_t)finding->lost_ms, "pool",
                     name_json(finding->pool), "method", name_json(finding->method), "own_method",
                     name_json(finding->own_method), "culprit",
                     thread_json(finding->culprit_thread, finding->culprit_method), "text",
                     sentence_json(must_format("%s. %s.", finding->headline, finding->detail)), "next",
                     sentence_json(why_next_command(report, verdict, finding)));
}

static json_t *growth_json(const struct why_report *report, const struct verdict *verdict,
                           const struct growth *growth)
{
    return json_pack("{ss si sf sf sI so so}", "id", growth_id_name(growth->id), "pid", verdict->jvm.pid,
                     "from", seconds_of(report, growth->from), "to", seconds_of(report, growth->to),
                     "bytes_per_second", (json_int_t)growth->bytes_per_second, "text",
                     sentence_json(must_format("%s. %s.", growth->headline, growth->detail)), "next",
                     sentence_json(why_growth_command(verdict, growth)));
}

static json_t *pool_json(const struct pool_split *pool, pid_t pid)
{
    double ms[COLUMN_COUNT];
    json_t *columns = json_object();
    why_columns_of(pool, ms);
    for (int i = 0; i < COLUMN_COUNT; i++)
        json_object_set_new(columns, why_column_names[i], json_integer(llround(ms[i])));
    return json_pack("{so si sI so}", "name", json_text(pool->name), "pid", pid, "threads",
                     (json_int_t)pool->threads, "ms", columns);
}

static json_t *pause_json(const struct why_report *report, const struct seen_pause *pause, pid_t pid)
{
    return json_pack("{si sf sf sf so so so sI sb}", "pid", pid, "at", seconds_of(report, pause->span.start),
                     "ms", ms_of(pause->span.length), "reach_ms", ms_of(pause->reach), "operation",
                     name_json(pause->operation), "cause", name_json(pause->cause), "late",
                     thread_json(pause->late_thread, pause->late_method), "count", (json_int_t)pause->count,
                     "coarse", pause->is_coarse);
}

static json_t *wait_json(const struct why_report *report, const struct long_wait *wait, pid_t pid)
{
    return json_pack("{si sf sf so so ss}", "pid", pid, "at", seconds_of(report, wait->span.start), "ms",
                     ms_of(wait->span.length), "thread", json_text(wait->thread), "method",
                     name_json(wait->method), "state", sample_state_name(wait->state));
}

static json_t *jvm_json(const struct verdict *verdict)
{
    json_t *unjudged = json_array();
    for (size_t i = 0; i < arrlenu(verdict->unjudged); i++)
        json_array_append_new(unjudged, json_string(verdict->unjudged[i]));
    return json_pack("{si so so so so}", "pid", verdict->jvm.pid, "main", name_json(verdict->jvm.main), "jdk",
                     name_json(verdict->jvm.jdk), "container", name_json(verdict->jvm.container), "unjudged",
                     unjudged);
}

json_t *why_json(const struct why_report *report)
{
    json_t *findings = json_array(), *pools = json_array(), *pauses = json_array(), *waits = json_array(),
           *jvms = json_array(), *caveats = json_array(), *growth = json_array();
    for (size_t j = 0; j < arrlenu(report->verdicts); j++) {
        const struct verdict *verdict = &report->verdicts[j];
        pid_t pid = verdict->jvm.pid;
        for (size_t i = 0; i < arrlenu(verdict->findings); i++)
            json_array_append_new(findings, finding_json(report, verdict, &verdict->findings[i]));
        for (size_t i = 0; i < arrlenu(verdict->growths); i++)
            json_array_append_new(growth, growth_json(report, verdict, &verdict->growths[i]));
        for (size_t i = 0; i < arrlenu(verdict->pools); i++)
            json_array_append_new(pools, pool_json(&verdict->pools[i], pid));
        for (size_t i = 0; i < arrlenu(verdict->pauses); i++)
            json_array_append_new(pauses, pause_json(report, &verdict->pauses[i], pid));
        for (size_t i = 0; i < arrlenu(verdict->long_waits); i++)
            json_array_append_new(waits, wait_json(report, &verdict->long_waits[i], pid));
        json_array_append_new(jvms, jvm_json(verdict));
    }
    for (size_t i = 0; i < arrlenu(report->about->caveats); i++)
        json_array_append_new(caveats, json_text(report->about->caveats[i]));
    return json_pack("{so so so so so so so}", "findings", findings, "growth", growth, "pools", pools,
                     "pauses", pauses, "waits", waits, "jvms", jvms, "caveats", caveats);
}
