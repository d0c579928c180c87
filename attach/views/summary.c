#include "attach/views/summary.h"

#include "agent/shared/clock.h"
#include "agent/shared/escape.h"
#include "attach/base/collections.h"
#include "attach/views/holder_sums.h"
#include "attach/views/profile_sums.h"

#define LABEL_WIDTH 10
#define JVMS_MAX 8
#define HOLDER_NAME_MAX 32

/* A change counts once it is this many standard deviations of the sampling's own noise. */
#define SIGNIFICANCE 2.5

struct summary {
    const struct profile *profile;
    struct name_sum *sums;
    size_t count, rows;
    FILE *file;
    size_t field; /* the offset of the sum that the table at hand is of */
    double sign;  /* of the changes in it; 0 if it is of amounts */
};

/* No character takes more columns than bytes. */
static void put_fitted(const char *text, size_t width, FILE *file)
{
    char fitted[SUMMARY_WIDTH + 1];
    escape_name(fitted, width, text, strlen(text), ESCAPE_TEXT);
    fprintf(file, "%s\n", fitted);
}

/* Wraps text between words. */
static void put_fact(const char *label, const char *text, FILE *file)
{
    const size_t room = SUMMARY_WIDTH - LABEL_WIDTH;
    for (; *text; label = "") {
        const char *space = strlen(text) > room ? memrchr(text, ' ', room) : NULL;
        char *line = must_strndup(text, space ? (size_t)(space - text) : strlen(text));
        fprintf(file, "%-*s", LABEL_WIDTH, label);
        put_fitted(line, room, file);
        text += strlen(line) + (space != NULL);
        free(line);
    }
}

static void put_side(const struct profile *profile, enum side side, const char *label, const char *path,
                     FILE *file)
{
    const struct about *about = &profile->abouts[side];
    char start[TEXT_SIZE], doubt[TEXT_SIZE];
    if (!about->event) {
        put_fact(label, TEXT("%s: %.15g in all", path, profile->totals[side]), file);
        return;
    }
    put_fact(label,
             TEXT("%s: %.15g %ss of %s%s%s", path, profile->totals[side], count_unit_name(about->unit),
                  about->event, *about->rate ? ", at " : "", about->rate),
             file);
    about_time_of_day(about, about->start, start);
    put_fact("  Time",
             TEXT("%.2f s%s%s%s%s", (double)(about->end - about->start) / SECOND, *start ? " from " : "",
                  start, *about->host ? ", on " : "", about->host),
             file);
    for (const struct about_jvm *jvm = about->jvms;
         jvm && jvm < about->jvms + arrlen(about->jvms) && jvm < about->jvms + JVMS_MAX; jvm++)
        put_fact("  JVM",
                 TEXT("%s%spid %d%s%s%s%s", jvm->main, *jvm->main ? ", " : "", jvm->pid,
                      *jvm->jdk ? ", JDK " : "", jvm->jdk, *jvm->container ? ", in " : "", jvm->container),
                 file);
    if (arrlen(about->jvms) > JVMS_MAX)
        put_fact("", TEXT("and %zu more", arrlenu(about->jvms) - JVMS_MAX), file);
    put_fact("  Note", doubt_in_words(profile->doubts[side], doubt), file);
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        put_fact("  Caveat", about->caveats[i], file);
}

static void put_pauses(const struct profile *profile, const struct pause_totals *pauses, FILE *file)
{
    const struct about *about = &profile->abouts[SIDE_MAIN];
    char text[TEXT_SIZE];
    if (pauses)
        put_fact("Pauses", pause_totals_in_words(pauses, about->end - about->start, text), file);
}

static const double *amounts_of(const struct summary *summary, const struct name_sum *sum)
{
    return (const double *)((const char *)sum + summary->field);
}

static double share(const struct summary *summary, const double *amounts, enum side side)
{
    return 100 * amounts[side] / summary->profile->totals[side];
}

/* Only counts of samples tell how large their noise is. */
static bool is_noise(const struct profile *profile, const double *amounts)
{
    const double *totals = profile->totals;
    double both = (amounts[0] + amounts[1]) / (totals[0] + totals[1]),
           change = amounts[0] / totals[0] - amounts[1] / totals[1];
    return change * change < 0.001 * 0.001 ||
           (profile->units[SIDE_MAIN] == UNIT_SAMPLES &&
            change * change <
                SIGNIFICANCE * SIGNIFICANCE * both * (1 - both) * (1 / totals[0] + 1 / totals[1]));
}

/* Those with a rank above 0 are listed, the highest first. */
static double rank_of(const struct summary *summary, const struct name_sum *sum)
{
    const double *amounts = amounts_of(summary, sum);
    if (summary->sign == 0)
        return amounts[SIDE_MAIN];
    return is_noise(summary->profile, amounts)
               ? 0
               : summary->sign * (share(summary, amounts, SIDE_MAIN) - share(summary, amounts, SIDE_BASE));
}

static int compare_ranks(const void *a, const void *b, void *context)
{
    const struct summary *summary = context;
    const struct name_sum *first = a, *second = b;
    int order = COMPARE(rank_of(summary, second), rank_of(summary, first));
    return order
               ? order
               : strcmp(summary->profile->names[first->name].key, summary->profile->names[second->name].key);
}

static size_t room_after(int width)
{
    return width > 0 && width < SUMMARY_WIDTH * 3 / 4 ? (size_t)(SUMMARY_WIDTH - width) : SUMMARY_WIDTH / 4;
}

static int put_share(const struct summary *summary, double amount)
{
    return fprintf(summary->file, "%7.1f%% %14.15g  ", 100 * amount / summary->profile->totals[SIDE_MAIN],
                   amount);
}

static void put_row(const struct summary *summary, const struct name_sum *sum)
{
    const double *amounts = amounts_of(summary, sum);
    double after = share(summary, amounts, SIDE_MAIN);
    int width = summary->sign == 0
                    ? put_share(summary, amounts[SIDE_MAIN])
                    : fprintf(summary->file, "%+7.1f%% %6.1f%% %12.15g %6.1f%% %12.15g  ",
                              after - share(summary, amounts, SIDE_BASE), share(summary, amounts, SIDE_BASE),
                              amounts[SIDE_BASE], after, amounts[SIDE_MAIN]);
    put_fitted(summary->profile->names[sum->name].key, room_after(width), summary->file);
}

static void put_table(struct summary *summary, const char *title, size_t field, double sign, bool only_java)
{
    summary->field = field;
    summary->sign = sign;
    qsort_r(summary->sums, summary->count, sizeof(*summary->sums), compare_ranks, summary);
    const char *unit = TEXT("%ss", count_unit_name(summary->profile->units[SIDE_MAIN]));
    size_t rows = 0;
    for (const struct name_sum *sum = summary->sums;
         sum < summary->sums + summary->count && rows < summary->rows && rank_of(summary, sum) > 0; sum++) {
        if (only_java && !sum->is_java)
            continue;
        if (rows++ == 0 && sign == 0)
            fprintf(summary->file, "\n%s\n%8s %14s\n", title, "share", unit);
        else if (rows == 1)
            fprintf(summary->file, "\n%s\n%8s %7s %12s %7s %12s\n", title, "change", "before", unit, "after",
                    unit);
        put_row(summary, sum);
    }
    if (rows == 0 && sign != 0)
        fprintf(summary->file, "\n%s\n  Nothing, beyond the noise of sampling.\n", title);
}

static void put_states(const struct summary *summary)
{
    fprintf(summary->file, "\nBy state\n%8s %14s\n", "share", "milliseconds");
    for (size_t i = 0; i < STATE_COUNT; i++) {
        enum sample_state state = sample_states_in_order[i];
        if (summary->profile->by_state[state] > 0) {
            put_share(summary, summary->profile->by_state[state]);
            fprintf(summary->file, "%s\n", sample_state_name(state));
        }
    }
}

static void put_holders(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    struct holder_sum *sums = holder_sums_sorted(profile);
    if (sums)
        fprintf(summary->file, "\nHolders of the locks, by the time that others waited\n%8s %14s\n", "share",
                "milliseconds");
    for (size_t i = 0; i < arrlenu(sums) && i < summary->rows; i++) {
        const struct holder_key *key = &sums[i].key;
        char thread[HOLDER_NAME_MAX + 1];
        const char *name = profile->names[key->thread].key;
        escape_name(thread, HOLDER_NAME_MAX, name, strlen(name), ESCAPE_TEXT);
        int width = put_share(summary, sums[i].value);
        if (key->state < STATE_COUNT) {
            width += fprintf(summary->file, "%s (%s) in ", thread, sample_state_name(key->state));
            name = profile->names[key->method].key;
        }
        put_fitted(name, room_after(width), summary->file);
    }
    arrfree(sums);
}

void summary_write(const struct profile *profile, const struct summary_options *options, FILE *file)
{
    struct summary summary = { profile, profile_sums(profile), shlenu(profile->names), options->rows, file };
    bool has_java = false, is_of_callers = profile->units[SIDE_MAIN] >= UNIT_MILLISECONDS;
    for (size_t i = 0; i < summary.count; i++)
        has_java |= summary.sums[i].is_java;
    if (options->paths[SIDE_BASE])
        put_side(profile, SIDE_BASE, "Before", options->paths[SIDE_BASE], file);
    put_side(profile, SIDE_MAIN, options->paths[SIDE_BASE] ? "After" : "Recording", options->paths[SIDE_MAIN],
             file);
    put_fact("Selection", options->selection, file);
    put_pauses(profile, options->pauses, file);

    /* The last frame of a wait or an allocation says what it was, and the Java method before it who did it.
     */
    size_t own =
        has_java && is_of_callers ? offsetof(struct name_sum, java_self) : offsetof(struct name_sum, self);
    const char *by = own == offsetof(struct name_sum, self) ? "by self" : "by the innermost Java method";
    if (profile->totals[SIDE_BASE] > 0) {
        put_table(&summary, TEXT("Grew, %s", by), own, 1, false);
        put_table(&summary, TEXT("Shrank, %s", by), own, -1, false);
        put_table(&summary, "Grew, by total", offsetof(struct name_sum, total), 1, has_java);
        put_table(&summary, "Shrank, by total", offsetof(struct name_sum, total), -1, has_java);
    }
    if (profile->events[SIDE_MAIN] && event_type_named(profile->events[SIDE_MAIN]) == EVENT_WALL)
        put_states(&summary);
    put_holders(&summary);
    put_table(&summary, "Hottest by self", offsetof(struct name_sum, self), 0, false);
    if (own != offsetof(struct name_sum, self))
        put_table(&summary, TEXT("Hottest %s", by), own, 0, false);
    put_table(&summary, has_java ? "Hottest Java methods by total" : "Hottest by total",
              offsetof(struct name_sum, total), 0, has_java);
    put_table(&summary, "Busiest JVMs", offsetof(struct name_sum, jvm), 0, false);
    put_table(&summary, "Busiest threads", offsetof(struct name_sum, thread), 0, false);
    free(summary.sums);
}
