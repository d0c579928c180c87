#include "attach/os/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/guarded_file.h"

#define MOUNTS "/sys/fs/cgroup"
#define OWN_MOUNT "."

const char *cgroup_shown_path(const char *path)
{
    return strcmp(path, OWN_MOUNT) == 0 ? "the container's cgroup" : path;
}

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

struct own_mount {
    const struct process *process;
    const char *path;
};

static int locate_own_mount(void *context)
{
    const struct own_mount *mount = context;
    int root = openat(mount->process->proc, "root", O_PATH | O_CLOEXEC);
    int located = root < 0 ? -errno : files_locate(root, mount->path);
    close_fd(&root);
    return located;
}

/* The way to the process's own mount leads through its root file system, which can hang. */
static int visit_own_mount(struct own_mount mount, cgroup_visitor *visit, void *context)
{
    int located =
        guarded_open(&(struct guarded_request){ mount.process, mount.path, locate_own_mount, &mount });
    int rc = located < 0 ? 0 : visit(context, located, OWN_MOUNT);
    close_fd(&located);
    return rc;
}

/* From one container, another's cgroup is in sight only through that one's own mount, and our mount has our
 * own limits. */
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
    for (size_t i = 0; i < count && rc == 0; i++)
        if (!is_in_sight)
            rc = visit_own_mount((struct own_mount){ process, mounts[i] }, visit, context);
        else if (root >= 0 && !strstr(group, "/.."))
            rc = visit_upwards(root, mounts[i], group, visit, context);
    close_fd(&root);
    free(version1);
    free(version2);
    free(cgroups);
    return rc;
}

int cgroup_open_file(int root, const char *directory, const char *name)
{
    struct statfs system;
    int located = files_locate(root, TEXT("%s/%s", directory, name));
    if (located >= 0 && (fstatfs(located, &system) < 0 ||
                         (system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC)))
        close_fd(&located);
    return files_open_located(located);
}
