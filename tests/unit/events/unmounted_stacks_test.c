#include "attach/events/waits/unmounted_stacks.h"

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
