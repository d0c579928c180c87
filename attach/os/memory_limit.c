#include "attach/os/memory_limit.h"

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/cgroups.h"

/* Version 1 has a number near 2^63 for no limit. */
#define LIMIT_MAX ((uint64_t)1 << 62)
#define NUMBER_SIZE_MAX 64

/* 0 for "max", and if the file is missing. */
static uint64_t read_number(int root, const char *path, const char *name)
{
    char *text;
    if (files_read(cgroup_open_file(root, path, name), NUMBER_SIZE_MAX, &text, NULL) < 0)
        return 0;
    uint64_t number = strtoull(text, NULL, 10);
    free(text);
    return number < LIMIT_MAX ? number : 0;
}

static int lower_limit(void *limit, int root, const char *path)
{
    static const struct {
        const char *limit, *usage;
    } versions[] = { { "memory.max", "memory.current" },
                     { "memory.limit_in_bytes", "memory.usage_in_bytes" } };
    struct memory_limit *lowest = limit;
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        uint64_t found = read_number(root, path, versions[i].limit);
        if (found && (!lowest->limit || found <= lowest->limit))
            *lowest = (struct memory_limit){ found, read_number(root, path, versions[i].usage) };
    }
    return 0;
}

struct memory_limit memory_limit_read(const struct process *process)
{
    struct memory_limit limit = { 0 };
    cgroups_visit(process, "memory", lower_limit, &limit);
    return limit;
}
