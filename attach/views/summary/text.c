#include "agent/shared/escape.h"
#include "attach/base/collections.h"
#include "attach/views/holder_sums.h"
#include "attach/views/summary/layout.h"
#include "attach/views/summary/paths.h"
#include "attach/views/summary/pools.h"

#define THREAD_NAME_MAX 32
#define STATES_MAX 3
#define PATHS_MAX 5
#define INNERMOST_FRAMES 6

/* A pool is idle if less than this part of its time is anything else, and of all such time too. */
#define ACTIVE_MIN 0.01

static const char *name_of(const struct summary *summary, uint32_t name)
{
    return summary->profile->names[name].key;
}

/* Every thread's native start would lead a table of totals. */
static bool is_listed(const struct summary *summary, const struct name_sum *sum, enum measure measure)
{
    return measure != BY_TOTAL || sum->is_java || !summary->has_java;
}

static void put_changes(const struct summary *summary, const char *by, enum measure measure, int direction,
                        FILE *file)
{
    struct ranked_sum *rows = NULL;
    for (const struct name_sum *sum = summary->sums; sum < summary->sums + summary->count; sum++) {
        struct change change = summary_change(summary, sum, measure);
        if (is_listed(summary, sum, measure) && change_direction(&change) == direction)
            arrput(rows, ((struct ranked_sum){ sum, direction * change.percent }));
    }
    summary_sort(summary, rows);
    fprintf(file, "\n%s, %s\n", direction > 0 ? "Grew" : "Shrank", by);
    if (rows)
        fprintf(file, "%8s %14s %14s  (%ss; changes are in %% of the total before)\n", "change", "before",
                "after", profile_unit_name(summary->profile, SIDE_MAIN));
    else
        fputs("  Nothing, beyond the noise of sampling.\n", file);
    for (size_t i = 0; i < arrlenu(rows) && i < summary->options->rows; i++) {
        struct change change = summary_change(summary, rows[i].sum, measure);
        int width = fprintf(file, "%+7.1f%% %14.15g %14.15g  ", change.percent, amount_rounded(change.before),
                            change.after);
        put_last_column(name_of(summary, rows[i].sum->name), width, file);
    }
    arrfree(rows);
}

static void put_both_changes(const struct summary *summary, const char *by, enum measure measure, FILE *file)
{
    put_changes(summary, by, measure, 1, file);
    put_changes(summary, by, measure, -1, file);
}

/* As in "80% waiting for a lock, 15% running": the largest, without the slight ones. */
static const char *states_in_words(const double by_state[STATE_COUNT], char out[TEXT_SIZE])
{
    double left[STATE_COUNT], total = 0;
    memcpy(left, by_state, sizeof(left));
    for (size_t state = 0; state < STATE_COUNT; state++)
        total += left[state];
    *out = '\0';
    for (size_t count = 0; count < STATES_MAX; count++) {
        enum sample_state most = STATE_RUNNING;
        for (enum sample_state state = STATE_RUNNING; state < STATE_COUNT; state++)
            most = left[state] > left[most] ? state : most;
        if (left[most] < total * ACTIVE_MIN)
            break;
        text_format(
            out, "%s",
            TEXT("%s%s%.0f%% %s", out, count ? ", " : "", 100 * left[most] / total, sample_state_name(most)));
        left[most] = 0;
    }
    return out;
}

static void put_table(const struct summary *summary, const char *title, enum measure measure, FILE *file)
{
    char states[TEXT_SIZE];
    struct ranked_sum *rows = NULL;
    for (const struct name_sum *sum = summary->sums; sum < summary->sums + summary->count; sum++) {
        double amount = name_sum_amounts(sum, measure)[SIDE_MAIN];
        if (amount > 0 && is_listed(summary, sum, measure))
            arrput(rows, ((struct ranked_sum){ sum, amount }));
    }
    summary_sort(summary, rows);
    if (rows)
        put_head(summary, title, file);
    for (size_t i = 0; i < arrlenu(rows) && i < summary->options->rows; i++) {
        const char *name = name_of(summary, rows[i].sum->name);
        int width = put_share(rows[i].rank, summary->total, file);
        put_last_column(measure == BY_OWN && summary->has_states
                            ? TEXT("%s  (%s)", name, states_in_words(rows[i].sum->own_states, states))
                            : name,
                        width, file);
    }
    arrfree(rows);
}

static void put_states(const struct summary *summary, FILE *file)
{
    const struct profile *profile = summary->profile;
    put_head(summary, "By state", file);
    for (size_t i = 0; i < STATE_COUNT; i++) {
        enum sample_state state = sample_states_in_order[i];
        if (profile->by_state[state] > 0) {
            put_share(profile->by_state[state], profile->totals[SIDE_MAIN], file);
            fprintf(file, "%s\n", sample_state_name(state));
        }
    }
}

static bool is_idle(const struct summary *summary, const struct pool_time *pool)
{
    double active = pool->total - pool->by_state[STATE_IDLE];
    return summary->summing.without_idle && active < pool->total * ACTIVE_MIN &&
           active <= summary->total * ACTIVE_MIN;
}

static void put_idle_pools(const struct summary *summary, const struct pool_time *pools, FILE *file)
{
    char names[TEXT_SIZE] = "";
    size_t count = 0, listed = 0;
    for (size_t i = 0; i < arrlenu(pools); i++) {
        if (is_idle(summary, &pools[i]) && count++ < summary->options->rows && strlen(names) < TEXT_SIZE / 2)
            text_format(names, "%s", TEXT("%s%s%s", names, listed++ ? ", " : "", pools[i].name));
    }
    fputs(count ? "\n" : "", file);
    put_fact("Idle", count > listed ? TEXT("%s, and %zu more", names, count - listed) : names, file);
}

static void put_pools(const struct summary *summary, FILE *file)
{
    char states[TEXT_SIZE];
    struct pool_time *pools = pool_times_of(summary);
    bool without_idle = summary->summing.without_idle;
    for (size_t i = 0, rows = 0; i < arrlenu(pools) && rows < summary->options->rows; i++) {
        const struct pool_time *pool = &pools[i];
        if (is_idle(summary, pool))
            continue;
        if (rows++ == 0)
            put_head(summary,
                     without_idle ? "Pools; from here on, shares and amounts are without idle time" : "Pools",
                     file);
        int width =
            put_share(pool->total - (without_idle ? pool->by_state[STATE_IDLE] : 0), summary->total, file);
        put_last_column(TEXT("%s  (%s)", pool->name, states_in_words(pool->by_state, states)), width, file);
    }
    put_idle_pools(summary, pools, file);
    pool_times_free(pools);
}

static void put_holders(const struct summary *summary, FILE *file)
{
    struct holder_sum *sums = holder_sums_sorted(summary->profile);
    if (sums)
        put_head(summary, "Holders of the locks, by the time that others waited", file);
    for (size_t i = 0; i < arrlenu(sums) && i < summary->options->rows; i++) {
        const struct holder_key *key = &sums[i].key;
        char thread[THREAD_NAME_MAX + 1];
        const char *name = name_of(summary, key->thread);
        escape_name(thread, THREAD_NAME_MAX, name, strlen(name), ESCAPE_TEXT);
        int width = put_share(sums[i].value, summary->total, file);
        if (key->state < STATE_COUNT) {
            width += fprintf(file, "%s (%s) in ", thread, sample_state_name(key->state));
            name = name_of(summary, key->method);
        }
        put_last_column(name, width, file);
    }
    arrfree(sums);
}

/* Whether the frame that lies so far from the leaf is the first that tells path from one of the others. */
static bool tells_apart(const struct heavy_path *paths, const struct heavy_path *path, size_t distance)
{
    for (const struct heavy_path *other = paths; other < paths + arrlen(paths); other++) {
        size_t own = arrlenu(path->names), theirs = arrlenu(other->names), same = 0;
        while (same < own && same < theirs && path->names[own - 1 - same] == other->names[theirs - 1 - same])
            same++;
        if (same == distance)
            return true;
    }
    return false;
}

static void put_path(const struct summary *summary, const struct heavy_path *paths,
                     const struct heavy_path *path, FILE *file)
{
    size_t depth = arrlenu(path->names), count = depth - heavy_paths_shared(paths), skipped = 0;
    int indent = put_share(path->amounts[SIDE_MAIN], summary->total, file);
    put_last_column(name_of(summary, path->names[depth - 1]), indent, file);
    for (size_t distance = 1; distance <= count; distance++) {
        if (distance < count && distance >= INNERMOST_FRAMES && !tells_apart(paths, path, distance)) {
            skipped++;
            continue;
        }
        if (skipped)
            fprintf(file, "%*s  ... %zu more\n", indent, "", skipped);
        skipped = 0;
        if (distance < count)
            put_last_column(name_of(summary, path->names[depth - 1 - distance]),
                            fprintf(file, "%*s  ", indent, ""), file);
    }
}

static void put_paths(const struct summary *summary, FILE *file)
{
    /* All waits end in the same few frames of the JDK and the kernel. */
    enum owner end = summary->summing.owner == OWNER_OUTSIDE_JDK ? OWNER_OUTSIDE_JDK : OWNER_LEAF;
    size_t rows = summary->options->rows;
    struct heavy_path *paths = heavy_paths_of(summary->profile, end, summary->summing.without_idle,
                                              rows < PATHS_MAX ? rows : PATHS_MAX);
    size_t shared = heavy_paths_shared(paths);
    if (paths)
        put_head(summary,
                 TEXT("Heaviest call paths, the innermost frame first%s",
                      shared ? TEXT(", without the outermost %zu that all share", shared) : ""),
                 file);
    for (size_t i = 0; i < arrlenu(paths); i++)
        put_path(summary, paths, &paths[i], file);
    heavy_paths_free(paths);
}

void summary_write(const struct summary *summary, FILE *file)
{
    static const char *const by_owner[] = { [OWNER_LEAF] = "by self",
                                            [OWNER_JAVA] = "by the innermost Java method",
                                            [OWNER_OUTSIDE_JDK] = "by the innermost method outside the JDK" };
    const char *by = by_owner[summary->summing.owner], *event = summary->profile->events[SIDE_MAIN];
    put_facts(summary, file);
    if (summary->has_base) {
        if (summary->profile->has_jvm_roots[SIDE_MAIN])
            put_both_changes(summary, "by JVM", BY_JVM, file);
        put_both_changes(summary, by, BY_OWN, file);
        put_both_changes(summary, "by total", BY_TOTAL, file);
    }
    if (summary->has_states) {
        put_states(summary, file);
        put_pools(summary, file);
    }
    put_holders(summary, file);
    /* The last frame is the class of a lock or an object; but for wall it is the kernel's, and says nothing.
     */
    if (summary->summing.owner != OWNER_LEAF && !(event && event_type_named(event) == EVENT_WALL))
        put_table(summary, "Hottest by self", BY_SELF, file);
    put_table(summary, TEXT("Hottest %s", by), BY_OWN, file);
    put_table(summary, summary->has_java ? "Hottest Java methods by total" : "Hottest by total", BY_TOTAL,
              file);
    put_paths(summary, file);
    put_table(summary, "Busiest JVMs", BY_JVM, file);
    put_table(summary, "Busiest threads", BY_THREAD, file);
}
