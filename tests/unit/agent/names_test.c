#include "agent/shared/java_name.h"
#include "agent/shared/known_crashes.h"
#include "tests/unit/support.h"

static const char *escaped(const char *text, enum escape_mode mode)
{
    static char out[NAME_PART_MAX + 1];
    escape_name(out, NAME_PART_MAX, text, strlen(text), mode);
    return out;
}

static const char *class_name(const char *signature)
{
    static char out[NAME_PART_MAX + 1];
    java_class_name(out, signature, strlen(signature));
    return out;
}

TEST(modified_utf8_becomes_utf8)
{
    ck_assert_str_eq(escaped("Gr\xc3\xb6\xc3\x9f \xe8\xa8\x88", ESCAPE_FRAME), "Größ 計");
    ck_assert_str_eq(escaped("\xed\xa0\xbd\xed\xba\x80", ESCAPE_FRAME), "🚀");
    ck_assert_str_eq(escaped("🚀", ESCAPE_FRAME), "🚀");
    ck_assert_str_eq(escaped("nul\xc0\x80", ESCAPE_FRAME), "nul\\x00");
}

TEST(broken_text_is_escaped)
{
    ck_assert_str_eq(escaped("\xed\xa0\xbd!", ESCAPE_TEXT), "\\ud83d!");
    ck_assert_str_eq(escaped("\xff\xc1\x81\xe8\xa8", ESCAPE_TEXT), "\\xff\\xc1\\x81\\xe8\\xa8");
    ck_assert_str_eq(escaped("\x1b[2J\xc2\x9b\xe2\x80\xa8\r\n\x7f", ESCAPE_TEXT),
                     "\\x1b[2J\\u009b\\u2028\\x0d\\x0a\\x7f");
}

TEST(separators_are_escaped_by_mode)
{
    ck_assert_str_eq(escaped("a->b;c\\<init>", ESCAPE_FRAME), "a-\\x3eb\\x3bc\\x5c<init>");
    ck_assert_str_eq(escaped("La->b;", ESCAPE_SIGNATURE), "La-\\x3eb;");
    ck_assert_str_eq(escaped("a->b;c\\", ESCAPE_TEXT), "a->b;c\\");
}

TEST(long_names_lose_their_middle_between_characters)
{
    char out[33];
    const char *text = "計計計計計計計計計計計計計計計End";
    ck_assert_uint_eq(escape_name(out, 32, text, strlen(text), ESCAPE_FRAME), 30);
    ck_assert_str_eq(out, "計計計計計計計…計End");
    ck_assert_uint_eq(escape_name(out, 32, "12345678901234567890123456789012", 32, ESCAPE_FRAME), 32);
    ck_assert_str_eq(out, "12345678901234567890123456789012");
}

TEST(lambdas_lose_their_per_run_suffix)
{
    ck_assert_str_eq(class_name("Ljava/lang/String;"), "java.lang.String");
    ck_assert_str_eq(class_name("La/W$$Lambda$1/1418481495;"), "a.W$$Lambda");
    ck_assert_str_eq(class_name("La/W$$Lambda$12.0x00007f0cd4000a08;"), "a.W$$Lambda");
    ck_assert_str_eq(class_name("La/W$$Lambda.0x00007f855c000a08;"), "a.W$$Lambda");
    ck_assert_str_eq(class_name("a/W$$Lambda+0x00007f855c000a08"), "a.W$$Lambda");
    ck_assert_str_eq(class_name("Ljava/lang/invoke/LambdaForm$MH/791452441;"),
                     "java.lang.invoke.LambdaForm$MH");
}

TEST(ordinary_classes_keep_their_digits)
{
    ck_assert_str_eq(class_name("La/Outer$1;"), "a.Outer$1");
    ck_assert_str_eq(class_name("Lx$y/123;"), "x$y.123");
    ck_assert_str_eq(class_name("Lobfuscated/0x1f;"), "obfuscated.0x1f");
}

TEST(only_old_jdk8_has_known_crashes)
{
    ck_assert(has_known_crashes("25.372-b07") && has_known_crashes("25.0-b70"));
    ck_assert(!has_known_crashes("25.382-b05") && !has_known_crashes("25.0.2+10") &&
              !has_known_crashes("25+36"));
    ck_assert(!has_known_crashes("25.0.2-internal-adhoc") && !has_known_crashes("17.0.15+6"));
}
