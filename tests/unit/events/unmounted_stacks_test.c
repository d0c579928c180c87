#include "attach/events/waits/unmounted_stacks.h"

#include "attach/events/waits/causes/frame_roles.h"
#include "tests/unit/support.h"

TEST(the_caveat_about_untracked_threads_changes_only_when_they_outnumber_it)
{
    const struct {
        uint64_t untracked;
        const char *start;
    } files[] = { { 100, "up to 100 " }, { 97, "up to 100 " },  { 0, "up to 100 " },
                  { 101, "up to 200 " }, { 150, "up to 200 " }, { 999, "up to 999 " } };
    uint64_t bound = 0;
    ck_assert_ptr_null(unmounted_stacks_caveat(42, (struct scan_gaps){ 0 }, &bound));
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *caveat = unmounted_stacks_caveat(42, (struct scan_gaps){ files[i].untracked }, &bound);
        ck_assert_ptr_eq(strstr(caveat, files[i].start), caveat);
        free(caveat);
    }
}

TEST(a_half_thawed_stack_is_told_from_a_parked_one_and_from_one_without_names)
{
    const struct {
        const char *innermost;
        bool lacks_yield;
    } cases[] = { { "jdk.internal.vm.Continuation.yield0", false },
                  { "Shop.checkOut", true },
                  { "Interpreter", false } };
    struct invented_names names = { 0 };
    struct frame_roles roles = { 0 };
    static struct java_process java;
    static struct walk walk = { .java = &java, .depth = 1 };
    java.invented = &names;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        walk.frames[0] = invented_address(&names, cases[i].innermost, CODE_INTERPRETED);
        ck_assert_int_eq(frame_roles_lack_yield(&roles, &walk), cases[i].lacks_yield);
    }
    frame_roles_free(&roles);
    invented_names_clear(&names);
}
