#include "attach/os/syscall_file.h"
#include "tests/unit/support.h"

#define CFS "0000000000000000 t task_tick_fair\n0000000000000000 T wait_task_inactive\n"
#define EEVDF CFS "0000000000000000 T avg_vruntime\n"

static bool is_safe(const char *release, const char *symbols)
{
    FILE *file = symbols ? fmemopen((char *)symbols, strlen(symbols), "r") : NULL;
    bool found = syscall_file_is_safe_on(release, file);
    if (file)
        fclose(file);
    return found;
}

TEST(the_syscall_file_is_safe_in_releases_that_have_the_fix)
{
    ck_assert(is_safe("6.12.54", EEVDF));
    ck_assert(is_safe("6.12.57+deb12-cloud-amd64", NULL));
    ck_assert(is_safe("6.18.0-rc1", EEVDF));
    ck_assert(is_safe("7.0", EEVDF));
}

TEST(the_syscall_file_is_unsafe_in_any_other_release_with_eevdf)
{
    const char *const releases[] = { "6.12.43+deb12-cloud-amd64",
                                     "6.12.53",
                                     "6.12.0-124.el10.x86_64",
                                     "6.12-60",
                                     "6.8.0-60-generic",
                                     "6.16.12",
                                     "6.17.0-5-generic",
                                     "5.14.0-700.el9.x86_64",
                                     "" };
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        ck_assert_msg(!is_safe(releases[i], EEVDF), "%s", releases[i]);
}

TEST(an_older_kernel_must_show_that_it_has_the_older_scheduler)
{
    ck_assert(is_safe("5.10.0-32-amd64", CFS));
    ck_assert(!is_safe("5.10.0-32-amd64", NULL));
    ck_assert(!is_safe("5.10.0-32-amd64", "\n"));
}
