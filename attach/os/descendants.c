#include "attach/os/descendants.h"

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
    pid_t *pids = proc_list_ids("/proc");
    for (size_t i = 0; i < arrlenu(pids); i++) {
        struct process process;
        struct error ignored;
        if (process_open(&process, pids[i], &ignored) == 0) {
            pid_t *siblings = hmget(children, process.status.parent);
            arrput(siblings, pids[i]);
            hmput(children, process.status.parent, siblings);
        }
        process_close(&process);
    }
    arrfree(pids);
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
