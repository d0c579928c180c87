#include "attach/views/why.h"

#include "agent/shared/clock.h"
#include "tests/unit/support.h"

#define ODD_POOL "a'b $(x) [1]\033\xff-*"

static struct about about = { 100 * SECOND, 130 * SECOND, .start_of_day = 1700000000 * SECOND };

static struct why_report report_on(const char *path, bool is_directory)
{
    static struct verdict *verdicts;
    static char empty[] = "", headline[] = ODD_POOL " waited", detail[] = "in A.b";
    struct verdict verdict = { { 7, empty, empty, empty }, about.start, about.end };
    arrput(verdict.findings, ((struct finding){ FINDING_LOCK,
                                                106 * SECOND,
                                                110500 * MILLISECOND,
                                                1,
                                                ODD_POOL,
                                                .headline = headline,
                                                detail,
                                                { EVENT_LOCK, ODD_POOL } }));
    arrput(verdicts, verdict);
    return (struct why_report){ verdicts, &about, path, "", is_directory, about.start };
}

static void assert_next(struct why_report report, const char *expected)
{
    char *command = why_next_command(&report, report.verdicts, report.verdicts->findings);
    ck_assert_str_eq(command, expected);
    free(command);
}

TEST(the_next_command_quotes_names_and_fits_its_input)
{
    setenv("TZ", "CET-1", 1);
    tzset();
    assert_next(report_on("it's here", false),
                "perf-java flame -i 'it'\\''s here' -e lock --thread '^a.*b [$][(]x[)] [[]1[]].*-' "
                "--from 6 --to 10.5");
    assert_next(report_on("a\nb", true),
                "perf-java flame -i $'a\\012b' -e lock --jvm 7 --thread '^a.*b [$][(]x[)] [[]1[]].*-' "
                "--from 2023-11-14T23:13:26.0+0100 --to 2023-11-14T23:13:30.5+0100");
}

TEST(the_next_command_keeps_a_path_that_is_no_text)
{
    assert_next(
        report_on("caf\xe9", false),
        "perf-java flame -i $'caf\\351' -e lock --thread '^a.*b [$][(]x[)] [[]1[]].*-' --from 6 --to 10.5");
}

static const char *text_of(const struct why_report *report)
{
    FILE *file = fopen("why.txt", "w");
    ck_assert_ptr_nonnull(file);
    why_write_text(report, file);
    fclose(file);
    return file_text("why.txt");
}

TEST(the_split_goes_on_after_an_idle_pool_and_leaves_out_the_jvms_noise)
{
    struct why_report report = report_on("perf.data", false);
    struct verdict *verdicts = NULL;
    arrput(verdicts, *report.verdicts);
    report.verdicts = verdicts;
    const struct pool_split pools[] = {
        { "admin-*", 4, true, true },
        { "C2 CompilerThread*", 1, false, false, "C2 CompilerThread0", { 6000 }, 6000 },
        { "VM Thread", 1, false, false, "VM Thread", { 900 }, 900 },
        { "mailer-*", 2, false, true, NULL, { 600 }, 600 },
    };
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        arrput(verdicts->pools, pools[i]);
    const char *text = text_of(&report);
    ck_assert(strstr(text, " C2 CompilerThread0\n") && strstr(text, " mailer-*\n"));
    ck_assert(!strstr(text, "admin") && !strstr(text, "VM Thread"));
    arrfree(verdicts->pools);
    arrfree(verdicts);
}

TEST(a_calm_recording_says_so_in_one_line)
{
    struct why_report report = report_on("perf.data", false);
    struct verdict *verdicts = NULL;
    arrput(verdicts, ((struct verdict){ report.verdicts->jvm, about.start, about.end }));
    report.verdicts = verdicts;
    ck_assert_ptr_nonnull(strstr(text_of(&report), "\nNothing stands out.\n"));
    arrfree(verdicts);
}

TEST(growth_is_a_note_with_a_command_that_suits_the_jdk)
{
    static char headline[] = "It grew", old[] = "1.8.0_472";
    struct why_report report = report_on("perf.data", false);
    struct verdict *verdicts = NULL;
    arrput(verdicts, ((struct verdict){ report.verdicts->jvm, about.start, about.end }));
    arrput(verdicts->growths,
           ((struct growth){ GROWTH_HEAP, about.start, about.end, 5, headline, "A leak" }));
    report.verdicts = verdicts;
    const char *text = text_of(&report);
    ck_assert(strstr(text, "except its memory.\n") && strstr(text, " perf-java flame -e live -d 60 7\n"));
    verdicts->jvm.jdk = old;
    json_t *json = why_json(&report), *growth = json_array_get(json_object_get(json, "growth"), 0);
    ck_assert_uint_eq(json_array_size(json_object_get(json, "findings")), 0);
    ck_assert_str_eq(json_string_value(json_object_get(growth, "id")), "heap");
    ck_assert_str_eq(json_string_value(json_object_get(growth, "next")),
                     "perf-java attach 7 jcmd GC.class_histogram");
    json_decref(json);
    arrfree(verdicts->growths);
    arrfree(verdicts);
}

TEST(names_stay_text_in_both_forms)
{
    const struct why_report report = report_on("perf.data", false);
    ck_assert_ptr_nonnull(strstr(text_of(&report), "[1]\\x1b\\xff-* waited\n"));
    json_t *json = why_json(&report), *finding = json_array_get(json_object_get(json, "findings"), 0);
    ck_assert_str_eq(json_string_value(json_object_get(finding, "pool")), "a'b $(x) [1]\\x1b\\xff-*");
    ck_assert(json_is_null(json_object_get(finding, "culprit")));
    ck_assert_double_eq(json_real_value(json_object_get(finding, "to")), 10.5);
    json_decref(json);
}
