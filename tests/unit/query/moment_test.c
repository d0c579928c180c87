#include "agent/shared/clock.h"
#include "attach/query/moment.h"
#include "tests/unit/support.h"

/* An hour from 2026-03-01 23:30:00 in a zone two hours east of UTC. */
static const struct about about = { 1000 * SECOND, 4600 * SECOND,
                                    .start_of_day = 1772400600 * (int64_t)SECOND };

static double seconds_into(const char *text)
{
    struct moment moment;
    uint64_t time;
    setenv("TZ", "EET-2", 1);
    tzset();
    ck_assert_msg(moment_parse(text, &moment) && moment_resolve(&moment, &about, &time), "%s", text);
    return ((double)time - (double)about.start) / SECOND;
}

TEST(each_way_to_give_a_time_means_its_instant)
{
    static const struct {
        const char *text;
        double seconds;
    } cases[] = { { "0", 0 },
                  { "2.5", 2.5 },
                  { ".5s", 0.5 },
                  { "250ms", 0.25 },
                  { "10m", 600 },
                  { "-10m", 3000 },
                  { "-0", 3600 },
                  { "23:45", 900 },
                  { "00:10:05.5", 2405.5 },
                  { "2026-03-02T00:00:00", 1800 },
                  { "2026-03-01 23:31", 60 },
                  { "2026-03-01T21:30:01,25Z", 1.25 },
                  { "2026-03-01T16:30:02-05:00", 2 },
                  { "2026-03-01 23:30:03 +0200", 3 } };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_double_eq_tol(seconds_into(cases[i].text), cases[i].seconds, 1e-6);
    ck_assert(seconds_into("-2h") < 0 && seconds_into("23:00") < 0 && seconds_into("1970-01-01T00:00Z") < 0);
    ck_assert(seconds_into("9999-01-01T00:00Z") > 3600);
}

TEST(anything_else_is_no_time)
{
    static const char *const texts[] = { "",
                                         "-",
                                         "--1",
                                         "+1",
                                         "1e3",
                                         "0x10",
                                         "nan",
                                         "1,5",
                                         "1.2.3",
                                         "10min",
                                         "24:00",
                                         "12:60",
                                         "12:00Z",
                                         "12:00:",
                                         "2026-03-01",
                                         "2026-13-01T00:00",
                                         "2026-03-01T00:00x",
                                         "99999999999999999999d" };
    struct moment moment;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!moment_parse(texts[i], &moment), "%s", texts[i]);
}
