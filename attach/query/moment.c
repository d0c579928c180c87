#include "attach/query/moment.h"

#include <math.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define DIGITS "0123456789"
#define DAY (86400 * SECOND)

/* Far beyond any recording, and far from an overflow. */
#define SPAN_MAX (36500.0 * DAY)

static bool parse_span(const char *text, struct moment *moment)
{
    static const struct {
        const char *name;
        uint64_t length;
    } units[] = { { "", SECOND },       { "us", MILLISECOND / 1000 }, { "ms", MILLISECOND }, { "s", SECOND },
                  { "m", 60 * SECOND }, { "h", 3600 * SECOND },       { "d", DAY } };
    moment->kind = *text == '-' ? BEFORE_END : AFTER_START;
    text += *text == '-';
    char *unit;
    double number = strtod(text, &unit);
    if (unit == text || unit != text + strspn(text, DIGITS "."))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double span = number * (double)units[i].length;
        if (strcmp(unit, units[i].name) == 0 && span < SPAN_MAX) {
            moment->nanoseconds = (uint64_t)(span + 0.5);
            return true;
        }
    }
    return false;
}

static bool parse_time_of_day(const char *text, struct moment *moment)
{
    const char *rest = strptime(text, "%H:%M", &moment->time);
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", &moment->time);
    if (rest && (*rest == '.' || *rest == ',') && strspn(rest + 1, DIGITS) > 0)
        for (uint64_t worth = SECOND / 10; *++rest && strchr(DIGITS, *rest); worth /= 10)
            moment->nanoseconds += (uint64_t)(*rest - '0') * worth;
    if (rest && *rest && moment->kind == DATE_AND_TIME) {
        rest = strptime(rest, " %z", &moment->time);
        moment->has_zone = true;
    }
    return rest && !*rest;
}

bool moment_parse(const char *text, struct moment *moment)
{
    *moment = (struct moment){ 0 };
    if (!strchr(text, ':'))
        return parse_span(text, moment);
    const char *rest = strptime(text, "%Y-%m-%d", &moment->time);
    moment->kind = rest ? DATE_AND_TIME : TIME_OF_DAY;
    return (!rest || *rest == 'T' || *rest == ' ') && parse_time_of_day(rest ? rest + 1 : text, moment);
}

/* In nanoseconds after the start of the recording. */
static double offset_of(struct tm time, const struct moment *moment, const struct about *about)
{
    long zone = time.tm_gmtoff;
    time.tm_isdst = -1;
    time_t seconds = moment->has_zone ? timegm(&time) - zone : mktime(&time);
    int64_t whole_seconds = seconds - about->start_of_day / (int64_t)SECOND;
    return (double)whole_seconds * SECOND + (double)moment->nanoseconds -
           (double)(about->start_of_day % (int64_t)SECOND);
}

static double nearest_offset(const struct moment *moment, const struct about *about)
{
    double middle = (double)(about->end - about->start) / 2, best = INFINITY;
    time_t seconds = (time_t)(((double)about->start_of_day + middle) / SECOND);
    struct tm day = { 0 };
    localtime_r(&seconds, &day);
    for (int step = -1; step <= 1; step++) {
        struct tm time = { moment->time.tm_sec, moment->time.tm_min, moment->time.tm_hour,
                           day.tm_mday + step,  day.tm_mon,          day.tm_year };
        double offset = offset_of(time, moment, about);
        if (fabs(offset - middle) < fabs(best - middle))
            best = offset;
    }
    return best;
}

static double offset_by_the_day(const struct moment *moment, const struct about *about)
{
    return moment->kind == TIME_OF_DAY ? nearest_offset(moment, about)
                                       : offset_of(moment->time, moment, about);
}

uint64_t moment_time_of_day(const struct moment *moment, const struct about *about)
{
    double offset = fmax(fmin(offset_by_the_day(moment, about), SPAN_MAX), -(double)about->start_of_day);
    uint64_t time = (uint64_t)about->start_of_day + (uint64_t)(int64_t)offset;
    return offset < 0 && time > (uint64_t)about->start_of_day ? 0 : time;
}

bool moment_resolve(const struct moment *moment, const struct about *about, uint64_t *time)
{
    if (moment->kind >= TIME_OF_DAY && !about->start_of_day)
        return false;
    double offset = moment->kind == AFTER_START ? (double)moment->nanoseconds
                    : moment->kind == BEFORE_END
                        ? (double)(about->end - about->start) - (double)moment->nanoseconds
                        : offset_by_the_day(moment, about);
    *time = offset < 0 ? 1 : about->start + (uint64_t)(offset < SPAN_MAX ? offset : SPAN_MAX);
    *time += *time == 0;
    return true;
}
