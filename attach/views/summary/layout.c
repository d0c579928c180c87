#include "attach/views/summary/layout.h"

#include <math.h>

#include "agent/shared/clock.h"
#include "agent/shared/escape.h"
#include "attach/base/collections.h"
#include "attach/views/profile_comparison.h"

#define LABEL_WIDTH 10
#define JVMS_MAX 8

/* No character takes more columns than bytes. */
static void put_fitted(const char *text, size_t width, FILE *file)
{
    char fitted[SUMMARY_WIDTH + 1];
    escape_name(fitted, width, text, strlen(text), ESCAPE_TEXT);
    fprintf(file, "%s\n", fitted);
}

void put_last_column(const char *text, int used, FILE *file)
{
    bool has_room = used > 0 && used < SUMMARY_WIDTH * 3 / 4;
    put_fitted(text, has_room ? (size_t)(SUMMARY_WIDTH - used) : SUMMARY_WIDTH / 4, file);
}

void put_fact(const char *label, const char *text, FILE *file)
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

void put_head(const struct summary *summary, const char *title, FILE *file)
{
    fprintf(file, "\n%s\n%8s %14s\n", title, "share",
            TEXT("%ss", profile_unit_name(summary->profile, SIDE_MAIN)));
}

int put_share(double amount, double total, FILE *file)
{
    return fprintf(file, "%7.1f%% %14.15g  ", 100 * amount / total, amount);
}

static void put_caveats(const struct about *about, FILE *file)
{
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        put_fact("  Caveat", about->caveats[i], file);
}

static void put_side(const struct profile *profile, enum side side, const char *label, const char *path,
                     FILE *file)
{
    const struct about *about = &profile->abouts[side];
    char start[TEXT_SIZE], doubt[TEXT_SIZE];
    if (!about->event) {
        put_fact(label,
                 profile->events[side] ? TEXT("%s: %.15g %ss of %s", path, profile->totals[side],
                                              profile_unit_name(profile, side), profile->events[side])
                                       : TEXT("%s: %.15g in all", path, profile->totals[side]),
                 file);
        put_caveats(about, file);
        return;
    }
    put_fact(label,
             TEXT("%s: %.15g %ss of %s%s%s", path, profile->totals[side], count_unit_name(about->unit),
                  about->event, *about->rate ? ", at " : "", about->rate),
             file);
    double length = (double)(about->end - about->start) / SECOND, seconds = profile->extents[side].seconds;
    about_time_of_day(about, about->start, start);
    put_fact("  Time",
             TEXT("%s%.2f s%s%s%s%s", length - seconds >= 0.01 ? TEXT("%.2f s of ", seconds) : "", length,
                  *start ? " from " : "", start, *about->host ? ", on " : "", about->host),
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
    put_caveats(about, file);
}

static void put_scale(const struct comparison *comparison, FILE *file)
{
    static const char *const reasons[] = { [BASIS_RUN] = "the same rate of sampling",
                                           [BASIS_SECOND] = "the same length and rate of sampling",
                                           [BASIS_NONE] = "the same total" };
    if (fabs(comparison->scale - 1) > 1e-9)
        put_fact(
            "  Scale",
            TEXT("compared at %.4g times its amounts, for %s", comparison->scale, reasons[comparison->basis]),
            file);
}

void put_facts(const struct summary *summary, FILE *file)
{
    const struct profile *profile = summary->profile;
    const struct summary_options *options = summary->options;
    char text[TEXT_SIZE];
    if (summary->has_base) {
        put_fact("Total", profile_change_in_words(profile, text), file);
        put_fact("Gate", options->has_gate ? summary_gate_in_words(summary, text) : "", file);
        put_side(profile, SIDE_BASE, "Before", options->paths[SIDE_BASE], file);
        put_scale(&summary->comparison, file);
    }
    put_side(profile, SIDE_MAIN, summary->has_base ? "After" : "Recording", options->paths[SIDE_MAIN], file);
    put_fact("Selection", options->selection, file);
    uint64_t length = (uint64_t)(profile->extents[SIDE_MAIN].seconds * SECOND);
    if (options->pauses)
        put_fact("Pauses", pause_totals_in_words(options->pauses, length, text), file);
}
