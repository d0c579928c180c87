#include "attach/os/descendants.h"

#include <dirent.h>

#include "attach/base/collections.h"
#include "attach/os/process.h"

struct children {
    pid_t key;
    pid_t *value;
};

/* The file `children` would spare us this list, but not every kernel has it. */
static struct children *children_by_parent(void)
{
    struct children *children = NULL;
    DIR *all = opendir("/proc");
    for (struct dirent *entry; all && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct process process;
        struct error ignored;
        if (pid <= 0)
            continue;
        if (process_open(&process, pid, &ignored) == 0) {
            pid_t *siblings = hmget(children, process.status.parent);
            arrput(siblings, pid);
            hmput(children, process.status.parent, siblings);
        }
        process_close(&process);
    }
    if (all)
        closedir(all);
    return children;
}

void descendants_add(pid_t **pids)
{
    struct children *children = children_by_parent();
    struct {
        pid_t key;
        bool value;
    } *listed = NULL;
    for (size_t i = 0; i < arrlenu(*pids); i++)
        hmput(listed, (*pids)[i], true);
    for (size_t i = 0; i < arrlenu(*pids); i++) {
        const pid_t *found = hmget(children, (*pids)[i]);
        for (size_t j = 0; j < arrlenu(found); j++) {
            if (!hmget(listed, found[j]))
                arrput(*pids, found[j]);
            hmput(listed, found[j], true);
        }
    }
    for (size_t i = 0; i < hmlenu(children); i++)
        arrfree(children[i].value);
    hmfree(children);
    hmfree(listed);
}
