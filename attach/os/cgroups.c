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

/* From one container, another's cgroup is in sight only through that one's own mount. */
int cgroups_visit(const struct process *process, const char *controller, cgroup_visitor *visit, void *context)
{
    char *cgroups;
    if (process_read(process, "cgroup", &cgroups, NULL) < 0)
        return 0;
    char *version1 = proc_parse_cgroup(cgroups, controller), *version2 = proc_parse_cgroup(cgroups, "");
    const char *group = version1 ? version1 : version2;
    const char *const mounts[] = { version1 ? TEXT(MOUNTS "/%s", controller) : MOUNTS,
                                   version1 ? NULL : MOUNTS "/unified" };
    int ours = open("/", O_PATH | O_CLOEXEC), rc = 0;
    int theirs =
        process_shares_namespace(process, "mnt") ? -1 : openat(process->proc, "root", O_PATH | O_CLOEXEC);
    for (size_t i = 0; group && rc == 0 && i < COUNT_OF(mounts) && mounts[i]; i++) {
        if (!strstr(group, "/.."))
            rc = visit_upwards(ours, mounts[i], group, visit, context);
        if (rc == 0 && theirs >= 0)
            rc = visit_upwards(theirs, mounts[i], "/", visit, context);
    }
    close_fd(&ours);
    close_fd(&theirs);
    free(version1);
    free(version2);
    free(cgroups);
    return rc;
}
