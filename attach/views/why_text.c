#include <math.h>
#include <time.h>

#include "agent/shared/clock.h"
#include "agent/shared/escape.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/phrases.h"
#include "attach/views/why.h"

#define FINDINGS_MAX 10
#define POOLS_MAX 8
#define POOL_NAME_MAX 48
#define POOL_PART_MIN 0.01        /* of the first row's time */
#define JVM_THREADS_BUSY_MIN 0.05 /* less shows as 0.0 */
#define TIME_SIZE 40

char *why_escape(const char *text)
{
    size_t size = strlen(text), limit = 6 * size + 32;
    char *escaped = must_calloc(limit + 1, 1);
    escape_name(escaped, limit, text, size, ESCAPE_TEXT);
    return escaped;
}

static void put_line(int indent, const char *text, FILE *file)
{
    char *escaped = why_escape(text);
    fprintf(file, "%*s%s\n", indent, "", escaped);
    free(escaped);
}

/* The time of day, with the day if the recording has several; or else the seconds since its start. */
static const char *time_text(const struct why_report *report, uint64_t time, char out[TIME_SIZE])
{
    const struct about *about = report->about;
    time_t seconds = (time_t)(((uint64_t)about->start_of_day + (time - about->start) + SECOND / 2) / SECOND);
    struct tm local;
    if (about->start_of_day && localtime_r(&seconds, &local))
        strftime(out, TIME_SIZE, about->end - about->start > 86400 * SECOND ? "%b %e %H:%M:%S" : "%H:%M:%S",
                 &local);
    else
        snprintf(out, TIME_SIZE, "%.1f s", (double)(int64_t)(time - report->origin) / SECOND);
    return out;
}

static void put_heading(const struct why_report *report, const struct verdict *verdict, FILE *file)
{
    const struct about_jvm *jvm = &verdict->jvm;
    char from[TIME_SIZE], to[TIME_SIZE];
    put_line(0,
             TEXT("%s (%d)%s%s%s%s, %s to %s%s%s", *jvm->main ? jvm->main : "JVM", jvm->pid,
                  *jvm->container ? " in " : "", jvm->container, *jvm->jdk ? ", JDK " : "", jvm->jdk,
                  time_text(report, verdict->from, from), time_text(report, verdict->to, to),
                  *report->selection ? "; selection: " : "", report->selection),
             file);
}

/* Frees command. */
static void put_entry(const struct why_report *report, uint64_t from, uint64_t to, const char *headline,
                      const char *detail, char *command, FILE *file)
{
    char first[TIME_SIZE], last[TIME_SIZE];
    fputc('\n', file);
    int indent = fprintf(file, "%s-%s  ", time_text(report, from, first), time_text(report, to, last));
    put_line(0, headline, file);
    put_line(indent, detail, file);
    fprintf(file, "%*s%s\n", indent, "", command);
    free(command);
}

static void put_findings(const struct why_report *report, const struct verdict *verdict, FILE *file)
{
    size_t count = arrlenu(verdict->findings);
    if (count == 0)
        fprintf(file, "\nNothing stands out%s%s.\n", verdict->unjudged ? " in what could be judged" : "",
                verdict->growths ? ", except its memory" : "");
    for (size_t i = 0; i < count && i < FINDINGS_MAX; i++) {
        const struct finding *finding = &verdict->findings[i];
        put_entry(report, finding->from, finding->to, finding->headline, finding->detail,
                  why_next_command(report, verdict, finding), file);
    }
    if (count > FINDINGS_MAX)
        fprintf(file, "\n--json has %zu smaller findings too.\n", count - FINDINGS_MAX);
    for (size_t i = 0; i < arrlenu(verdict->growths); i++) {
        const struct growth *growth = &verdict->growths[i];
        put_entry(report, growth->from, growth->to, growth->headline, growth->detail,
                  why_growth_command(verdict, growth), file);
    }
}

static double busy_ms_of(const struct pool_split *pool)
{
    double ms = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        ms += state == STATE_IDLE ? 0 : pool->ms[state];
    return ms;
}

static void put_pool(const struct pool_split *pool, double elapsed_ms, FILE *file)
{
    double ms[COLUMN_COUNT], busy = busy_ms_of(pool);
    const char *shown = pool->only_thread ? pool->only_thread : pool->name;
    char name[POOL_NAME_MAX + 1];
    why_columns_of(pool, ms);
    fprintf(file, "%7zu %7.1f", pool->threads, busy / elapsed_ms);
    for (int i = 0; i < COLUMN_IDLE; i++) {
        int width = (int)strlen(why_column_names[i]) + 1;
        if (ms[i] >= 0.005 * busy)
            fprintf(file, " %*.0f%%", width - 1, 100 * ms[i] / busy);
        else
            fprintf(file, " %*s", width, "-");
    }
    escape_name(name, POOL_NAME_MAX, shown, strlen(shown), ESCAPE_TEXT);
    fprintf(file, "  %s\n", name);
}

static void put_pools_heading(FILE *file)
{
    fprintf(file, "\nWhere the time went, without idle time\nthreads    busy");
    for (int i = 0; i < COLUMN_IDLE; i++)
        fprintf(file, "  %s", why_column_names[i]);
    fputc('\n', file);
}

static void put_pools(const struct verdict *verdict, FILE *file)
{
    double elapsed_ms = fmax((double)(int64_t)(verdict->to - verdict->from) / MILLISECOND, 1), least_ms = 0;
    for (size_t i = 0, rows = 0; i < arrlenu(verdict->pools) && rows < POOLS_MAX; i++) {
        const struct pool_split *pool = &verdict->pools[i];
        bool is_noise = !pool->runs_own_code && !pool->serves_requests &&
                        busy_ms_of(pool) < JVM_THREADS_BUSY_MIN * elapsed_ms;
        if (pool->active_ms <= least_ms || is_noise)
            continue;
        if (rows++ == 0) {
            put_pools_heading(file);
            least_ms = POOL_PART_MIN * pool->active_ms;
        }
        put_pool(pool, elapsed_ms, file);
    }
}

static void put_pauses(const struct verdict *verdict, FILE *file)
{
    double total = 0, longest = 0;
    unsigned long long count = 0;
    for (size_t i = 0; i < arrlenu(verdict->pauses); i++) {
        double ms = (double)verdict->pauses[i].span.length / MILLISECOND;
        count += verdict->pauses[i].count;
        total += ms;
        longest = fmax(longest, ms / verdict->pauses[i].count);
    }
    if (count)
        fprintf(file, "\nPauses: %llu, for %s in all; the longest took %s\n", count, DURATION(total),
                DURATION(longest));
}

static void put_long_waits(const struct why_report *report, const struct verdict *verdict, FILE *file)
{
    if (verdict->long_waits)
        fputs("\nThe longest single waits\n", file);
    for (size_t i = 0; i < arrlenu(verdict->long_waits); i++) {
        const struct long_wait *wait = &verdict->long_waits[i];
        char at[TIME_SIZE];
        put_line(0,
                 TEXT("%s %8s  \"%s\" in %s (%s)", time_text(report, wait->span.start, at),
                      DURATION((double)wait->span.length / MILLISECOND), wait->thread, wait->method,
                      phrase_doing(wait->state)),
                 file);
    }
}

static void put_list(const char *title, const char *const *lines, FILE *file)
{
    if (arrlen(lines) > 0)
        fprintf(file, "\n%s\n", title);
    for (size_t i = 0; i < arrlenu(lines); i++)
        put_line(2, lines[i], file);
}

void why_write_text(const struct why_report *report, FILE *file)
{
    for (size_t i = 0; i < arrlenu(report->verdicts); i++) {
        const struct verdict *verdict = &report->verdicts[i];
        fputs(i ? "\n\n" : "", file);
        put_heading(report, verdict, file);
        put_findings(report, verdict, file);
        put_pools(verdict, file);
        put_pauses(verdict, file);
        put_long_waits(report, verdict, file);
        put_list("Could not be judged", verdict->unjudged, file);
    }
    put_list("Caveats of the recording", (const char *const *)report->about->caveats, file);
}
