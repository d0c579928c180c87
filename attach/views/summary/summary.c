#include "attach/views/summary/summary.h"

#include "attach/base/collections.h"
#include "attach/views/profile_comparison.h"

const double *name_sum_amounts(const struct name_sum *sum, enum measure measure)
{
    const double *const pairs[] = { [BY_SELF] = sum->self,
                                    [BY_TOTAL] = sum->total,
                                    [BY_OWN] = sum->own,
                                    [BY_THREAD] = sum->thread,
                                    [BY_JVM] = sum->jvm };
    return pairs[measure];
}

struct change summary_change(const struct summary *summary, const struct name_sum *sum, enum measure measure)
{
    const double *amounts = name_sum_amounts(sum, measure);
    bool has_grown = amounts[SIDE_MAIN] > amounts[SIDE_BASE] * summary->comparison.scale;
    double of_own = has_grown ? sum->unproved_growth : sum->unproved_fall,
           of_total = has_grown ? sum->unproved_total_growth : sum->unproved_total_fall;
    double unproved = measure == BY_OWN ? of_own : measure == BY_TOTAL ? of_total : 0;
    return change_of(&summary->comparison, amounts[SIDE_BASE], amounts[SIDE_MAIN],
                     measure == BY_JVM ? 1 : summary->candidates, unproved);
}

static int compare_ranks(const void *a, const void *b, void *context)
{
    const struct profile *profile = context;
    const struct ranked_sum *first = a, *second = b;
    int order = COMPARE(second->rank, first->rank);
    return order ? order
                 : strcmp(profile->names[first->sum->name].key, profile->names[second->sum->name].key);
}

void summary_sort(const struct summary *summary, struct ranked_sum *ranked)
{
    if (ranked)
        qsort_r(ranked, arrlenu(ranked), sizeof(*ranked), compare_ranks, (void *)summary->profile);
}

static void judge(struct summary *summary)
{
    struct change total = profile_total_change(summary->profile);
    if (change_exceeds(&total, summary->options->limit))
        arrput(summary->failures, ((struct gate_failure){ NULL, total }));
    struct ranked_sum *methods = NULL;
    for (size_t i = 0; i < summary->count; i++) {
        struct change change = summary_change(summary, &summary->sums[i], BY_OWN);
        if (change_exceeds(&change, summary->options->limit))
            arrput(methods, ((struct ranked_sum){ &summary->sums[i], change.percent }));
    }
    summary_sort(summary, methods);
    for (size_t i = 0; i < arrlenu(methods); i++)
        arrput(summary->failures, ((struct gate_failure){ summary->profile->names[methods[i].sum->name].key,
                                                          summary_change(summary, methods[i].sum, BY_OWN) }));
    arrfree(methods);
}

static enum owner owner_for(enum count_unit unit)
{
    return unit == UNIT_MILLISECONDS ? OWNER_OUTSIDE_JDK : unit == UNIT_BYTES ? OWNER_JAVA : OWNER_LEAF;
}

struct summary summary_of(const struct profile *profile, const struct summary_options *options)
{
    const char *event = profile->abouts[SIDE_MAIN].event;
    struct summary summary = { profile,
                               options,
                               .count = shlenu(profile->names),
                               .has_states = event && event_type_named(event) == EVENT_WALL,
                               .has_base = profile->totals[SIDE_BASE] > 0,
                               .total = profile_counted_total(profile, SIDE_MAIN) };
    for (uint32_t node = 1; node < arrlenu(profile->nodes) && !summary.has_java; node++)
        summary.has_java = profile_node_is_java(profile, node);
    if (summary.has_base)
        summary.comparison = profile_compare(profile);
    summary.summing =
        (struct sum_options){ summary.has_java ? owner_for(profile->units[SIDE_MAIN]) : OWNER_LEAF,
                              profile_sets_idle_apart(profile), summary.comparison.scale };
    summary.sums = profile_sums(profile, &summary.summing);
    for (size_t i = 0; i < summary.count; i++)
        summary.candidates += summary.sums[i].own[SIDE_MAIN] + summary.sums[i].own[SIDE_BASE] > 0;
    if (options->has_gate)
        judge(&summary);
    return summary;
}

void summary_free(struct summary *summary)
{
    free(summary->sums);
    arrfree(summary->failures);
}

/* Whatever is above the limit in the tables must not read as if it were below. */
static bool is_saved_by_noise(const struct summary *summary)
{
    bool is_above = profile_total_change(summary->profile).percent > summary->options->limit;
    for (size_t i = 0; i < summary->count && !is_above; i++)
        is_above = summary_change(summary, &summary->sums[i], BY_OWN).percent > summary->options->limit;
    return is_above;
}

const char *summary_gate_in_words(const struct summary *summary, char out[TEXT_SIZE])
{
    const struct gate_failure *first = summary->failures;
    size_t count = arrlenu(summary->failures);
    double limit = summary->options->limit;
    if (count == 0 && is_saved_by_noise(summary))
        return text_format(out,
                           "passed: noise can explain the growth above %g%%; for a sharper gate, record for "
                           "longer, or raise -F",
                           limit);
    if (count == 0)
        return text_format(out, "passed: nothing grew by more than %g%% of the base's total", limit);
    const char *others = count == 1      ? ""
                         : count == 2    ? TEXT(" and %s", first[1].method)
                         : first->method ? TEXT(" and %zu more methods", count - 1)
                                         : TEXT(" and %zu methods, led by %s,", count - 1, first[1].method);
    return text_format(out, "failed: %s%s grew by more than %g%% of the base's total, beyond noise",
                       first->method ? first->method : "the total", others, limit);
}
