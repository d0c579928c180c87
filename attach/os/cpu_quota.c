#include "attach/os/cpu_quota.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/cgroups.h"

#define SEARCH_INTERVAL (5 * SECOND)
#define TEXT_MAX 1024

struct throttling cpu_quota_parse_stat(const char *text)
{
    return (struct throttling){ proc_parse_number(text, "\nnr_throttled "),
                                proc_parse_number(text, "\nthrottled_time ") +
                                    proc_parse_number(text, "\nthrottled_usec ") * MICROSECOND,
                                proc_parse_number(text, "nr_periods ") };
}

/* The kernel does not tell on how many CPUs the cgroup was stopped. On k of them, it uses up its quota in
 * quota / k, stalls for the rest of the period, and has k times that counted. This solves for the stall. */
uint64_t cpu_quota_stalled_time(const struct cpu_limit *limit, struct throttling counts)
{
    double periods = (double)counts.periods, time = (double)counts.time;
    if (!counts.periods || !counts.time)
        return 0;
    double stall = periods * (double)limit->period * time / (time + periods * (double)limit->quota);
    return stall < time ? (uint64_t)stall : counts.time;
}

static void read_text(int fd, char text[TEXT_MAX])
{
    ssize_t size = fd < 0 ? 0 : pread(fd, text, TEXT_MAX - 1, 0);
    text[MAX(size, 0)] = '\0';
}

/* False if there is no such file. */
static bool read_setting(int root, const char *directory, const char *name, char text[TEXT_MAX])
{
    int fd = cgroup_open_file(root, directory, name);
    read_text(fd, text);
    close_fd(&fd);
    return *text;
}

static struct throttling read_counts(const struct cpu_limit *limit)
{
    char text[TEXT_MAX];
    read_text(limit->stat_fd, text);
    return cpu_quota_parse_stat(text);
}

/* Version 2 has "QUOTA PERIOD" in one file. Without a quota it says "max", and version 1 says -1. */
static int add_limit(void *context, int root, const char *path)
{
    struct cpu_quota *quota = context;
    char text[TEXT_MAX], *rest = text;
    bool is_version2 = read_setting(root, path, "cpu.max", text);
    if (!is_version2 && !read_setting(root, path, "cpu.cfs_quota_us", text))
        return 0;
    long long microseconds = strtoll(text, &rest, 10);
    if (microseconds <= 0)
        return 0;
    if (!is_version2)
        read_setting(root, path, "cpu.cfs_period_us", rest = text);
    struct cpu_limit limit = { (uint64_t)microseconds * MICROSECOND, strtoull(rest, NULL, 10) * MICROSECOND,
                               cgroup_open_file(root, path, "cpu.stat") };
    limit.counted = read_counts(&limit);
    if (limit.stat_fd >= 0 && limit.period)
        arrput(quota->limits, limit);
    else
        close_fd(&limit.stat_fd);
    return 0;
}

/* The kernel counts the period a moment before the time, so neither is taken without the other. */
static struct quota_use take_use(struct cpu_limit *limit)
{
    struct throttling now = read_counts(limit), before = limit->counted;
    struct quota_use use = { now.all_periods >= before.all_periods };
    if (!use.is_known)
        return use;
    use.periods = now.all_periods - before.all_periods;
    limit->counted.all_periods = now.all_periods;
    if (now.periods <= before.periods || now.time <= before.time)
        return use;
    limit->counted = now;
    use.throttled_periods = MIN(now.periods - before.periods, use.periods);
    use.stalled_time = cpu_quota_stalled_time(
        limit, (struct throttling){ now.periods - before.periods, now.time - before.time });
    return use;
}

uint64_t cpu_limit_millicpus(const struct cpu_limit *limit)
{
    return (uint64_t)(1000 * (double)limit->quota / (double)limit->period + 0.5);
}

const struct cpu_limit *cpu_quota_tightest(const struct cpu_quota *quota)
{
    const struct cpu_limit *tightest = quota->limits;
    for (size_t i = 1; i < arrlenu(quota->limits); i++)
        if (cpu_limit_millicpus(&quota->limits[i]) < cpu_limit_millicpus(tightest))
            tightest = &quota->limits[i];
    return tightest;
}

struct quota_use cpu_quota_take_use(struct cpu_quota *quota, uint64_t now)
{
    const struct cpu_limit *tightest = cpu_quota_tightest(quota);
    struct quota_use worst = { 0 };
    for (size_t i = 0; i < arrlenu(quota->limits); i++) {
        struct quota_use use = take_use(&quota->limits[i]);
        if (use.stalled_time > worst.stalled_time || (!worst.stalled_time && &quota->limits[i] == tightest))
            worst = use;
    }
    if (now >= quota->next_search) {
        cpu_quota_free(quota);
        cgroups_visit(quota->process, "cpu", add_limit, quota);
        quota->next_search = now + MAX(quota->search_interval, SEARCH_INTERVAL);
    }
    return worst;
}

uint64_t cpu_quota_throttled_time(struct cpu_quota *quota, uint64_t now)
{
    return quota->throttled += cpu_quota_take_use(quota, now).stalled_time;
}

void cpu_quota_free(struct cpu_quota *quota)
{
    for (size_t i = 0; i < arrlenu(quota->limits); i++)
        close(quota->limits[i].stat_fd);
    arrfree(quota->limits);
}
