#include "attach/os/container.h"

#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach/base/collections.h"

#define HOST_VARIABLE "HOSTNAME="
#define ID_DIGITS 64
#define SHORT_ID_DIGITS 12

/* NULL unless it has one of its own. A container on the host's network has the host's. */
static char *host_name(const struct process *process)
{
    struct utsname ours = { 0 };
    char *variables, *name = NULL;
    size_t size = 0;
    uname(&ours);
    process_read(process, "environ", &variables, &size);
    for (size_t at = 0; at < size && !name; at += strlen(variables + at) + 1)
        if (strncmp(variables + at, HOST_VARIABLE, strlen(HOST_VARIABLE)) == 0)
            name = must_strndup(variables + at + strlen(HOST_VARIABLE), HOST_NAME_MAX);
    free(variables);
    if (name && *name && strcmp(name, ours.nodename) != 0)
        return name;
    free(name);
    return NULL;
}

static char *id_in_cgroup(const struct process *process)
{
    char *groups, *id = NULL;
    process_read(process, "cgroup", &groups, NULL);
    for (const char *at = groups; at && *at && !id;) {
        size_t digits = strspn(at, "0123456789abcdef");
        id = digits == ID_DIGITS ? must_strndup(at, SHORT_ID_DIGITS) : NULL;
        at += digits ? digits : 1;
    }
    free(groups);
    return id;
}

/* Mounts of its own are no sign, as many services have those. */
char *container_name(const struct process *process)
{
    char namespace[32] = "";
    bool has_own_pids = !process_shares_namespace(process, "pid");
    if (!has_own_pids && process_shares_namespace(process, "mnt"))
        return must_calloc(1, 1);
    char *id = id_in_cgroup(process), *host = id || has_own_pids ? host_name(process) : NULL;
    if (has_own_pids)
        (void)!readlinkat(process->proc, "ns/pid", namespace, sizeof(namespace) - 1);
    char *name = must_format("%s", host ? host : id ? id : namespace);
    free(host);
    free(id);
    return name;
}
