/* What the unit tests share. */
#pragma once

#include <check.h>
#include <errno.h>
#include <stdio.h>

#include "agent/shared/map_writer.h"
#include "attach/base/collections.h"
#include "attach/os/sample_clock.h"

/* Defines a test and adds it to the suite, under its file's name. */
#define TEST(name)                                                                                           \
    static void name##_body(void);                                                                           \
    START_TEST(name)                                                                                         \
    {                                                                                                        \
        name##_body();                                                                                       \
    }                                                                                                        \
    END_TEST                                                                                                 \
    __attribute__((constructor)) static void name##_register(void)                                           \
    {                                                                                                        \
        register_test(__FILE__, name);                                                                       \
    }                                                                                                        \
    static void name##_body(void)

void register_test(const char *file, const TTest *test);

/* The allocation or write that many calls from now fails; -1 for none. Each is -1 again once it has struck.
 */
extern long allocations_until_failure, writes_until_failure;

/* For logic that takes its time from a port. Each test starts at one second. */
extern uint64_t fake_time;
extern const struct sample_clock fake_clock;

/* Repeatable. Each test starts from the same seed. */
uint32_t random_below(uint32_t limit);

/* These return text that stays valid until the next call. */
const char *map_text(struct symtab *tab, const struct style *style);
const char *file_text(const char *path);

/* A sink that appends to an stb array of char. */
int collect_text(void *context, const char *bytes, size_t size);

void write_file(const char *path, const void *bytes, size_t size);
int count_entries(const char *directory);

/* Each test runs in an empty directory of its own. This is where the tests were started. */
extern const char *source_directory;
