#include "tests/unit/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "attach/base/files.h"

long allocations_until_failure = -1, writes_until_failure = -1;
const char *source_directory;
static char scratch[] = "/tmp/perf-java-unit-XXXXXX";
static Suite *suite;

static bool strikes(long *countdown)
{
    return *countdown >= 0 && (*countdown)-- == 0;
}

#define WRAP(type, name, parameters, arguments, countdown, failure)                                          \
    type __real_##name parameters;                                                                           \
    type __wrap_##name parameters;                                                                           \
    type __wrap_##name parameters                                                                            \
    {                                                                                                        \
        return strikes(&(countdown)) ? (failure) : __real_##name arguments;                                  \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
WRAP(void *, malloc, (size_t size), (size), allocations_until_failure, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), allocations_until_failure, NULL)
WRAP(void *, realloc, (void *memory, size_t size), (memory, size), allocations_until_failure, NULL)
WRAP(ssize_t, write, (int fd, const void *bytes, size_t size), (fd, bytes, size), writes_until_failure,
     (errno = ENOSPC, -1))
// NOLINTEND(bugprone-macro-parentheses)

uint32_t random_below(uint32_t limit)
{
    static _Thread_local unsigned short state[3] = { 1, 2, 3 };
    return (uint32_t)nrand48(state) % limit;
}

int collect_text(void *context, const char *bytes, size_t size)
{
    append_bytes(context, bytes, size);
    return 0;
}

const char *map_text(struct symtab *tab, const struct style *style)
{
    static char *text;
    arrfree(text);
    ck_assert_int_eq(map_write(tab, NULL, style, MAP_ALIGNED_PARTS, collect_text, &text), 0);
    arrput(text, '\0');
    return text;
}

const char *file_text(const char *path)
{
    static char *text;
    free(text);
    return files_read(open(path, O_RDONLY), SIZE_MAX, &text, NULL) == 0 ? text : "(missing)";
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    ck_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

int count_entries(const char *directory)
{
    int count = -2;
    DIR *entries = opendir(directory);
    ck_assert_ptr_nonnull(entries);
    while (readdir(entries))
        count++;
    closedir(entries);
    return count;
}

static void enter_empty_directory(void)
{
    char name[] = "XXXXXX";
    ck_assert(chdir(scratch) == 0 && mkdtemp(name) && chdir(name) == 0);
}

void register_test(const char *file, const TTest *test)
{
    if (!suite)
        suite = suite_create("unit");
    TCase *group = tcase_create(basename(file));
    tcase_set_timeout(group, 120);
    tcase_add_checked_fixture(group, enter_empty_directory, NULL);
    tcase_add_test(group, test);
    suite_add_tcase(suite, group);
}

int main(void)
{
    source_directory = get_current_dir_name();
    if (!mkdtemp(scratch))
        return EXIT_FAILURE;
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    remove_tree(scratch);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

uint64_t fake_time = 1000000000;

static uint64_t read_fake_time(void)
{
    return fake_time;
}

const struct sample_clock fake_clock = { read_fake_time };
