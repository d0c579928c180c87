#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/json_text.h"
#include "attach/views/holder_sums.h"
#include "attach/views/profile_comparison.h"
#include "attach/views/summary/paths.h"
#include "attach/views/summary/pools.h"

static const char *const state_keys[STATE_COUNT] = {
    [STATE_RUNNING] = "running",
    [STATE_CPU_QUEUE] = "cpu_queue",
    [STATE_LOCK] = "lock",
    [STATE_OTHER_WAIT] = "other",
    [STATE_NETWORK] = "network",
    [STATE_DISK] = "disk",
    [STATE_PAUSE] = "pause",
    [STATE_THROTTLED] = "throttled",
    [STATE_IDLE] = "idle",
    [STATE_PINNED] = "pinned",
    [STATE_CARRIER_QUEUE] = "carrier_queue",
};

static json_t *json_name(const struct summary *summary, uint32_t name)
{
    return json_string(summary->profile->names[name].key);
}

static size_t rows_of(const struct summary *summary, size_t count)
{
    return summary->options->lists_all || count < summary->options->rows ? count : summary->options->rows;
}

static void set_amounts(const struct summary *summary, json_t *object, const char *key, const double *amounts)
{
    json_object_set_new(object, key, json_amount(amounts[SIDE_MAIN]));
    if (summary->has_base)
        json_object_set_new(object, TEXT("base_%s", key), json_amount(amounts[SIDE_BASE]));
}

static json_t *json_side(const struct summary *summary, enum side side)
{
    const struct profile *profile = summary->profile;
    const struct about *about = &profile->abouts[side];
    char doubt[TEXT_SIZE];
    json_t *caveats = json_array();
    if (*doubt_in_words(profile->doubts[side], doubt))
        json_array_append_new(caveats, json_text(doubt));
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        json_array_append_new(caveats, json_text(about->caveats[i]));
    return json_pack("{so ss? ss so so? so? so}", "file", json_text(summary->options->paths[side]), "event",
                     profile->events[side], "unit", TEXT("%ss", profile_unit_name(profile, side)), "total",
                     json_amount(profile->totals[side]), "seconds",
                     about->event ? json_real(profile->extents[side].seconds) : NULL, "rate",
                     about->event ? json_text(about->rate) : NULL, "caveats", caveats);
}

static json_t *json_method(const struct summary *summary, const struct name_sum *whole)
{
    const struct name_sum *counted = &summary->sums[whole->name];
    json_t *method = json_pack("{so sb}", "name", json_name(summary, whole->name), "java", whole->is_java);
    set_amounts(summary, method, "self", whole->self);
    set_amounts(summary, method, "total", whole->total);
    set_amounts(summary, method, "own", counted->own);
    if (summary->has_base) {
        struct change change = summary_change(summary, counted, BY_OWN);
        json_object_set_new(method, "change", json_real(change.percent));
        json_object_set_new(method, "noise", json_real(change.noise));
    }
    return method;
}

/* whole has the idle time too. measure is BY_TOTAL for methods, which are in the order of the text. */
static json_t *json_list(const struct summary *summary, const struct name_sum *whole, enum measure measure)
{
    struct ranked_sum *ranked = NULL;
    for (size_t i = 0; i < summary->count; i++) {
        const double *amounts = name_sum_amounts(&whole[i], measure);
        double rank = measure == BY_TOTAL ? summary->sums[i].own[SIDE_MAIN] : amounts[SIDE_MAIN];
        if (amounts[SIDE_MAIN] + amounts[SIDE_BASE] > 0)
            arrput(ranked, ((struct ranked_sum){ &whole[i], rank }));
    }
    summary_sort(summary, ranked);
    json_t *list = json_array();
    for (size_t i = 0; ranked && i < rows_of(summary, arrlenu(ranked)); i++) {
        const struct name_sum *sum = ranked[i].sum;
        json_t *item = measure == BY_TOTAL ? json_method(summary, sum)
                                           : json_pack("{so}", "name", json_name(summary, sum->name));
        if (measure != BY_TOTAL)
            set_amounts(summary, item, "total", name_sum_amounts(sum, measure));
        json_array_append_new(list, item);
    }
    arrfree(ranked);
    return list;
}

static json_t *json_paths(const struct summary *summary)
{
    struct heavy_path *paths =
        heavy_paths_of(summary->profile, OWNER_LEAF, summary->summing.without_idle, summary->options->rows);
    json_t *list = json_array();
    for (size_t i = 0; i < arrlenu(paths); i++) {
        json_t *frames = json_array(), *path = json_pack("{so}", "frames", frames);
        for (size_t j = 0; j < arrlenu(paths[i].names); j++)
            json_array_append_new(frames, json_name(summary, paths[i].names[j]));
        set_amounts(summary, path, "total", paths[i].amounts);
        json_array_append_new(list, path);
    }
    heavy_paths_free(paths);
    return list;
}

static json_t *json_states(const double by_state[STATE_COUNT])
{
    json_t *states = json_object();
    for (size_t i = 0; i < STATE_COUNT; i++)
        json_object_set_new(states, state_keys[sample_states_in_order[i]],
                            json_amount(by_state[sample_states_in_order[i]]));
    return states;
}

static json_t *json_pools(const struct summary *summary)
{
    struct pool_time *pools = pool_times_of(summary);
    json_t *list = json_array();
    for (size_t i = 0; i < rows_of(summary, arrlenu(pools)); i++)
        json_array_append_new(list, json_pack("{ss so so}", "name", pools[i].name, "total",
                                              json_amount(pools[i].total), "states",
                                              json_states(pools[i].by_state)));
    pool_times_free(pools);
    return list;
}

static json_t *json_holders(const struct summary *summary)
{
    struct holder_sum *sums = holder_sums_sorted(summary->profile);
    json_t *list = json_array();
    for (size_t i = 0; i < rows_of(summary, arrlenu(sums)); i++) {
        const struct holder_key *key = &sums[i].key;
        bool is_known = key->state < STATE_COUNT;
        json_array_append_new(
            list, json_pack("{so? so? ss? so}", "thread", is_known ? json_name(summary, key->thread) : NULL,
                            "method", is_known ? json_name(summary, key->method) : NULL, "state",
                            is_known ? state_keys[key->state] : NULL, "total", json_amount(sums[i].value)));
    }
    arrfree(sums);
    return list;
}

static json_t *json_pauses(const struct pause_totals *pauses)
{
    return json_pack("{sI sf sf}", "count", (json_int_t)pauses->count, "ms",
                     (double)pauses->length / MILLISECOND, "longest_ms",
                     (double)pauses->longest / MILLISECOND);
}

static json_t *json_gate(const struct summary *summary)
{
    char text[TEXT_SIZE];
    json_t *failures = json_array();
    for (size_t i = 0; i < arrlenu(summary->failures); i++) {
        const struct gate_failure *failure = &summary->failures[i];
        json_array_append_new(failures, json_pack("{ss? sf sf}", "method", failure->method, "change",
                                                  failure->change.percent, "noise", failure->change.noise));
    }
    return json_pack("{sf sb so so}", "limit", summary->options->limit, "passed", !summary->failures,
                     "failures", failures, "text", json_text(summary_gate_in_words(summary, text)));
}

json_t *summary_json(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    const struct summary_options *options = summary->options;
    json_t *all = json_side(summary, SIDE_MAIN);
    json_object_set_new(all, "selection", json_text(options->selection));
    if (summary->has_base) {
        json_object_set_new(all, "base", json_side(summary, SIDE_BASE));
        json_object_set_new(all, "comparison", profile_comparison_json(profile));
    }
    if (options->has_gate)
        json_object_set_new(all, "gate", json_gate(summary));
    if (options->pauses && profile->abouts[SIDE_MAIN].has_timeline)
        json_object_set_new(all, "pauses", json_pauses(options->pauses));
    if (summary->has_states) {
        json_object_set_new(all, "states", json_states(profile->by_state));
        json_object_set_new(all, "pools", json_pools(summary));
    }
    if (profile->holders)
        json_object_set_new(all, "holders", json_holders(summary));
    struct name_sum *whole = profile_sums(profile, &(struct sum_options){ 0 });
    json_object_set_new(all, "methods", json_list(summary, whole, BY_TOTAL));
    json_object_set_new(all, "threads", json_list(summary, whole, BY_THREAD));
    json_object_set_new(all, "jvms", json_list(summary, whole, BY_JVM));
    json_object_set_new(all, "paths", json_paths(summary));
    free(whole);
    return all;
}
