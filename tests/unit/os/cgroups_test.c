#include "attach/os/cgroups.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/support.h"

struct visits {
    unsigned ours, theirs;
};

static int count_visit(void *context, int root, const char *path)
{
    struct visits *visits = context;
    ++*(faccessat(root, TEXT("%s/of-the-container", path), F_OK, 0) == 0 ? &visits->theirs : &visits->ours);
    return 0;
}

/* The test's directory stands for /proc/PID of a process with mounts of its own. */
static struct visits visit_container(const char *cgroups)
{
    struct visits visits = { 0 };
    static const char *const directories[] = {
        "ns", "root", "root/sys", "root/sys/fs", "root/sys/fs/cgroup", "root/sys/fs/cgroup/pids"
    };
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        mkdir(directories[i], 0700);
    write_file("ns/mnt", "", 0);
    write_file("root/sys/fs/cgroup/of-the-container", "", 0);
    write_file("root/sys/fs/cgroup/pids/of-the-container", "", 0);
    write_file("cgroup", cgroups, strlen(cgroups));
    struct process process = { .proc = open(".", O_PATH | O_CLOEXEC) };
    cgroups_visit(&process, "pids", count_visit, &visits);
    close(process.proc);
    return visits;
}

TEST(another_container_does_not_get_the_limits_of_ours)
{
    static const char *const cases[] = { "3:pids:/perf-java-test/other\n", "0::/perf-java-test/other\n",
                                         "0::/../other\n" };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct visits visits = visit_container(cases[i]);
        ck_assert_uint_eq(visits.ours, 0);
        ck_assert_uint_gt(visits.theirs, 0);
    }
}

TEST(a_containers_files_are_left_alone_if_we_see_its_cgroup_ourselves)
{
    int root = open("/", O_PATH | O_CLOEXEC); /* an emulator gives its own */
    bool is_version1 = faccessat(root, "sys/fs/cgroup/pids/cgroup.procs", F_OK, 0) == 0;
    bool is_mounted = is_version1 || faccessat(root, "sys/fs/cgroup/cgroup.procs", F_OK, 0) == 0 ||
                      faccessat(root, "sys/fs/cgroup/unified/cgroup.procs", F_OK, 0) == 0;
    close(root);
    struct visits visits = visit_container(is_version1 ? "3:pids:/\n" : "0::/\n");
    ck_assert_int_eq(visits.ours > 0, is_mounted);
    ck_assert_int_eq(visits.theirs == 0, is_mounted);
}
