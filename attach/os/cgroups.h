/* Finds the directories of a process's cgroups, in version 1 and 2. */
#pragma once

#include "attach/os/process.h"

/* path leads from root, as files_locate takes them. It need not exist: a container may see only its own
 * cgroup, at the mount. Anything but 0 ends the search. */
typedef int cgroup_visitor(void *context, int root, const char *path);

/* A visitor's path for a message. One that leads from a container's own mount would mean nothing to the user.
 */
const char *cgroup_shown_path(const char *path);

/* Visits the process's cgroup under this controller, and then each one above it. Returns what the last visit
 * did. */
int cgroups_visit(const struct process *process, const char *controller, cgroup_visitor *visit,
                  void *context);

/* Opens a file of a visited cgroup, or returns a negative number. A container can put any file in its place,
 * and one that is not on a cgroup file system is not opened. */
int cgroup_open_file(int root, const char *directory, const char *name);
