#include "attach/os/cgroups.h"

#include <fcntl.h>
#include <string.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

#define MOUNTS "/sys/fs/cgroup"

static int visit_upwards(int root, const char *mount, const char *group, cgroup_visitor *visit, void *context)
{
    char *path = must_format("%s%s", mount, strcmp(group, "/") == 0 ? "" : group);
    int rc = 0;
    for (; rc == 0 && strlen(path) >= strlen(mount); *strrchr(path, '/') = '\0')
        rc = visit(context, root, path);
    free(path);
    return rc;
}

/* A container's mount may have only that container's own cgroup, whatever path its processes have. */
static bool has_cgroup(int root, const char *mount, const char *group)
{
    int located = strstr(group, "/..") ? -1 : files_locate(root, TEXT("%s%s/cgroup.procs", mount, group));
    bool is_there = located >= 0;
    close_fd(&located);
    return is_there;
}

/* From one container, another's cgroup is in sight only through that one's own mount, and our mount has our
 * own limits. The process's root is the last resort, since any path in it can hang. */
int cgroups_visit(const struct process *process, const char *controller, cgroup_visitor *visit, void *context)
{
    char *cgroups;
    if (process_read(process, "cgroup", &cgroups, NULL) < 0)
        return 0;
    char *version1 = proc_parse_cgroup(cgroups, controller), *version2 = proc_parse_cgroup(cgroups, "");
    const char *group = version1 ? version1 : version2;
    const char *const mounts[] = { version1 ? TEXT(MOUNTS "/%s", controller) : MOUNTS, MOUNTS "/unified" };
    size_t count = version1 ? 1 : version2 ? COUNT_OF(mounts) : 0;
    int root = open("/", O_PATH | O_CLOEXEC), rc = 0;
    bool is_in_sight = !group || process_shares_namespace(process, "mnt");
    for (size_t i = 0; i < count && !is_in_sight; i++)
        is_in_sight = has_cgroup(root, mounts[i], group);
    if (!is_in_sight) {
        close_fd(&root);
        root = openat(process->proc, "root", O_PATH | O_CLOEXEC);
        group = "/";
    }
    for (size_t i = 0; i < count && rc == 0 && root >= 0 && !strstr(group, "/.."); i++)
        rc = visit_upwards(root, mounts[i], group, visit, context);
    close_fd(&root);
    free(version1);
    free(version2);
    free(cgroups);
    return rc;
}
