#include "attach/recording/map_installer.h"

#include <errno.h>
#include <stdio.h>

#include "attach/base/collections.h"
#include "attach/history/best_map.h"
#include "attach/maps/map_publisher.h"

static char *aside_path(const char *path)
{
    return must_format("%s.aside", path);
}

static int install(struct history *history, char ***set_aside, struct error *err)
{
    static const struct style as_it_is;
    struct symtab *map = best_map_of(history);
    struct map_path path = map_path(history->head.pid);
    struct jvm jvm;
    int found = jvm_peek(&jvm, history->head.pid, err);
    bool same = found != -ESRCH && jvm.process.start_time == history->head.process_start;
    int rc = found == 0 && same ? map_publish(&jvm, map, &as_it_is, err) : -ESRCH;
    if (found != -ESRCH && !same) {
        char *aside = aside_path(path.text);
        if (rename(path.text, aside) == 0 || errno == ENOENT)
            arrput(*set_aside, must_format("%s", path.text));
        free(aside);
    }
    bool has_rival = rc == 0 && process_has_thread(&jvm.process, "perfmap writer");
    jvm_close(&jvm);
    if (has_rival)
        return fail(err, 1,
                    TEXT("warning: the agent in JVM %d rewrites its map at intervals, and perf may read that "
                         "one instead",
                         history->head.pid),
                    "`perf-java flame` does not depend on it");
    return rc == 0 ? 0 : map_save_for_perf(history->head.pid, map, &as_it_is, err);
}

int map_installer_install(const struct recording *recording, char ***set_aside, struct error *err)
{
    int rc = 0;
    for (size_t i = 0; rc >= 0 && i < arrlenu(recording->histories); i++) {
        struct error problem;
        int result = install(&recording->histories[i], set_aside, &problem);
        if (result != 0) {
            rc = result;
            *err = problem;
        }
    }
    return rc;
}

void map_installer_restore(char **set_aside)
{
    for (size_t i = 0; i < arrlenu(set_aside); i++) {
        char *aside = aside_path(set_aside[i]);
        if (rename(aside, set_aside[i]) < 0)
            remove(set_aside[i]);
        free(aside);
    }
    free_strings(set_aside);
}
