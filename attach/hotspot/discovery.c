#include "attach/hotspot/discovery.h"

#include <errno.h>
#include <math.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/container.h"
#include "attach/os/helper.h"

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static int compare_pids(const void *a, const void *b)
{
    return COMPARE(((const struct jvm_entry *)a)->pid, ((const struct jvm_entry *)b)->pid);
}

static void add_if_jvm(struct jvm_entry **entries, pid_t pid)
{
    struct jvm jvm;
    struct error ignored;
    int rc = jvm_peek(&jvm, pid, &ignored);
    bool starting =
        rc == -EAGAIN && jvm.detected.launcher && jvm.detected.libjvm.start && jvm.process.status.threads > 1;
    if (rc == 0 || rc == -ENOTSUP || starting) {
        struct jvm_entry entry = {
            .pid = jvm.pid,
            .inner_pid = jvm.inner_pid,
            .uid = jvm.process.status.uid,
            .in_container = jvm.pid != jvm.inner_pid || !process_shares_namespace(&jvm.process, "mnt"),
            .openj9 = jvm.detected.openj9,
            .version = jvm_version(&jvm),
            .main = jvm_main(&jvm),
            .container = container_name(&jvm.process),
        };
        arrput(*entries, entry);
    }
    jvm_close(&jvm);
}

struct jvm_entry *discovery_list(void)
{
    struct jvm_entry *entries = NULL;
    pid_t *pids = proc_list_ids("/proc");
    uint64_t patience =
        helpers_set_patience(HELPER_PATIENCE); /* one JVM's dead mount must not hide the others */
    for (size_t i = 0; i < arrlenu(pids); i++)
        add_if_jvm(&entries, pids[i]);
    arrfree(pids);
    helpers_set_patience(patience);
    arrsort(entries, compare_pids);
    return entries;
}

void discovery_free(struct jvm_entry *entries)
{
    for (size_t i = 0; i < arrlenu(entries); i++) {
        free(entries[i].main);
        free(entries[i].container);
    }
    arrfree(entries);
}

/* /proc counts only in steps of 10 ms. 0 if the process has ended. */
static uint64_t cpu_time_of(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0
               ? (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec
               : 0;
}

static int compare_cpu(const void *a, const void *b)
{
    int order = COMPARE(((const struct jvm_entry *)b)->cpu, ((const struct jvm_entry *)a)->cpu);
    return order ? order : compare_pids(a, b);
}

void discovery_measure(struct jvm_entry *entries, uint64_t time)
{
    uint64_t *before = NULL, began = clock_now();
    for (size_t i = 0; i < arrlenu(entries); i++)
        arrput(before, cpu_time_of(entries[i].pid));
    if (before)
        clock_sleep(time);
    time = clock_now() - began;
    for (size_t i = 0; i < arrlenu(before); i++) {
        uint64_t after = cpu_time_of(entries[i].pid);
        entries[i].cpu =
            after > before[i] ? round(1000.0 * (double)(after - before[i]) / (double)time) / 10 : 0;
    }
    arrfree(before);
    arrsort(entries, compare_cpu);
}

/* The whole name, a jar without its directory, or a class without its package or module. */
static bool matches(const char *main, const char *target)
{
    size_t size = strlen(main), wanted = strlen(target);
    if (wanted == 0 || wanted > size || strcmp(main + size - wanted, target) != 0)
        return false;
    bool is_jar = size > 4 && strcmp(main + size - 4, ".jar") == 0;
    return wanted == size || main[size - wanted - 1] == '/' || (!is_jar && main[size - wanted - 1] == '.');
}

int discovery_find(const char *target, pid_t *pid, struct error *err)
{
    if (is_number(target)) {
        long number = strtol(target, NULL, 10);
        *pid = (pid_t)number;
        return number > 0 && number <= INT_MAX ? 0
                                               : fail(err, -ESRCH, TEXT("there is no process %s", target),
                                                      "`perf-java list` shows the running JVMs");
    }
    struct jvm_entry *entries = discovery_list();
    char pids[TEXT_SIZE] = "";
    int count = 0;
    for (size_t i = 0; i < arrlenu(entries); i++) {
        if (!matches(entries[i].main, target))
            continue;
        *pid = entries[i].pid;
        text_format(pids, "%s", TEXT("%s%s %d (%s)", pids, count++ ? "," : "", *pid, entries[i].main));
    }
    discovery_free(entries);
    if (count == 0)
        return fail(err, -ESRCH, TEXT("no JVM has the main class or jar '%s'", target),
                    "`perf-java list` shows the running JVMs");
    return count == 1 ? 0
                      : fail(err, -EINVAL, TEXT("'%s' matches several JVMs", target),
                             TEXT("give one of these pids:%s", pids));
}
