#include <time.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/shell_word.h"
#include "attach/diagnosis/growth.h"
#include "attach/diagnosis/phrases.h"
#include "attach/views/why.h"

static void add_word(char **command, const char *word)
{
    char *quoted = shell_word(word);
    phrase_add(command, " %s", quoted);
    free(quoted);
}

/* It has no backslashes and only printable ASCII, so that it can be shown and pasted as it is. */
static char *pattern_of_pool(const char *pool)
{
    char *pattern = must_format("^");
    bool is_open = false; /* any text can follow */
    for (const char *at = pool; *at; at++) {
        if (*at < ' ' || *at > '~' || strchr("*\\^'", *at)) {
            is_open = true;
            continue;
        }
        phrase_add(&pattern, strchr(".[]()+?{}|$", *at) ? "%s[%c]" : "%s%c", is_open ? ".*" : "", *at);
        is_open = false;
    }
    phrase_add(&pattern, "%s", is_open ? "" : "$");
    return pattern;
}

/* A directory drops its oldest segments, which moves its start. So it gets the date and the time of day. */
static void add_time(char **command, const char *option, const struct why_report *report, uint64_t time)
{
    const struct about *about = report->about;
    if (!report->is_directory || !about->start_of_day) {
        uint64_t ms = (time - report->origin) / MILLISECOND;
        phrase_add(command, " %s %.10g", option, (double)ms / 1000);
        return;
    }
    uint64_t moment = (uint64_t)about->start_of_day + (time - about->start);
    time_t seconds = (time_t)(moment / SECOND);
    struct tm local = { 0 };
    char date[64] = "", zone[16] = "";
    if (localtime_r(&seconds, &local)) {
        strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", &local);
        strftime(zone, sizeof(zone), "%z", &local);
    }
    phrase_add(command, " %s %s.%d%s", option, date, (int)(moment % SECOND / (SECOND / 10)),
               local.tm_gmtoff ? zone : "Z");
}

char *why_next_command(const struct why_report *report, const struct verdict *verdict,
                       const struct finding *finding)
{
    char *command = must_format("perf-java flame -i");
    add_word(&command, report->path);
    phrase_add(&command, " -e %s", event_type_name(finding->view.event));
    if (arrlen(report->about->jvms) > 1 || arrlen(report->verdicts) > 1)
        phrase_add(&command, " --jvm %d", verdict->jvm.pid);
    if (finding->view.pool) {
        char *pattern = pattern_of_pool(finding->view.pool);
        phrase_add(&command, " --thread");
        add_word(&command, pattern);
        free(pattern);
    }
    add_time(&command, "--from", report, finding->from);
    add_time(&command, "--to", report, finding->to);
    if (report->with_signatures)
        phrase_add(&command, " --signatures");
    return command;
}

char *why_growth_command(const struct verdict *verdict, const struct growth *growth)
{
    long feature = strtol(verdict->jvm.jdk, NULL, 10); /* 1 for JDK 8, and 0 if it is unknown */
    return growth_command(growth->id, verdict->jvm.pid, feature == 0 || feature >= 11);
}
