#include "attach/hotspot/descriptor.h"

#include "attach/base/collections.h"
#include "tests/unit/support.h"

static void assert_parameters(const char *descriptor, const char *wanted)
{
    char *text = NULL;
    descriptor_append_parameters(&text, descriptor);
    arrput(text, '\0');
    ck_assert_str_eq(text, wanted);
    arrfree(text);
}

TEST(parameters_are_written_as_in_java_with_their_packages)
{
    assert_parameters("()V", "()");
    assert_parameters("(LVisit$Call;)V", "(Visit$Call)");
    assert_parameters("(ZBCSIJFD)[I", "(boolean, byte, char, short, int, long, float, double)");
    assert_parameters("([[Ljava/sql/Date;[JLjava/util/Date;)La/B;",
                      "(java.sql.Date[][], long[], java.util.Date)");
    assert_parameters("(La)b;LL;)V", "(a)b, L)");
}

TEST(a_descriptor_that_is_cut_or_damaged_is_told_apart)
{
    static const char *const damaged[] = { "",     "(",    "()",   "(I",   "(L;)V", "(La)V", "([)V",
                                           "(V)V", "()VV", "()[V", "()La", "I)V",   "(I…J)V" };
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        ck_assert_msg(!descriptor_is_of_method(damaged[i]), "%s", damaged[i]);
        assert_parameters(damaged[i], "(" ELLIPSIS ")");
    }
}
