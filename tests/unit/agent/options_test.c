#include <limits.h>

#include "agent/shared/options.h"
#include "tests/unit/support.h"

static struct options options;

static const char *error_of(const char *list)
{
    static char error[OPTIONS_ERROR_MAX];
    return options_parse(list, &options, error) == 0 ? "" : error;
}

TEST(spaces_and_empty_items_are_fine)
{
    ck_assert_str_eq(error_of(NULL), "");
    ck_assert_str_eq(
        error_of(" ,unfoldall , ,msig sourcepos\r\n, interval = 0.25,file= /a b/%p.map ,maxmem=2M,"), "");
    ck_assert(options.style.unfold == UNFOLD_ALL && options.style.signature && options.style.source_position);
    ck_assert_int_eq(options.interval_ms, 250);
    ck_assert_uint_eq(options.memory_cap, 2 << 20);
    ck_assert_str_eq(options.file, "/a b/%p.map");
}

TEST(options_match_exactly)
{
    ck_assert_ptr_nonnull(strstr(error_of("msig,unfoldal"), "unknown agent option 'unfoldal'"));
    ck_assert_ptr_nonnull(strstr(error_of("colour=\x1b"), "'colour'"));
    ck_assert_str_eq(error_of("use_semicolon_unfold_delimiter,file=/tmp/msig"), "");
    ck_assert(options.style.unfold == UNFOLD_NONE && !options.style.signature);
}

TEST(bad_values_are_named)
{
    const char *lists[] = {
        "interval=", "interval=-1", "interval=1s",         "interval=99999999999999999999",
        "maxmem=1",  "maxmem=1x",   "maxmem=99999999999g", "file=",
        "file=%d",   "file=%"
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        ck_assert_msg(strstr(error_of(lists[i]), "bad value"), "%s", lists[i]);
    static char long_list[5000];
    ck_assert_ptr_nonnull(strstr(error_of(memset(long_list, 'x', sizeof(long_list) - 1)), "too long"));
}

TEST(a_tiny_interval_is_not_never)
{
    ck_assert_str_eq(error_of("interval=.00001"), "");
    ck_assert_int_eq(options.interval_ms, 1);
}

TEST(paths_get_the_pid)
{
    char path[PATH_MAX];
    options_expand_path("/%%p/%p-%p", 4194304, path);
    ck_assert_str_eq(path, "/%p/4194304-4194304");
}
