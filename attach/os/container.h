/* What people call the container that a process runs in. */
#pragma once

#include "attach/os/process.h"

/* Its host name, which Docker and Kubernetes set to its id or its pod; or else the id in its cgroup, or its
 * pid namespace. "" outside a container. Not escaped. The caller frees it. */
char *container_name(const struct process *process);
