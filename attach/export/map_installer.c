#include "attach/export/map_installer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "agent/shared/options.h"
#include "attach/base/collections.h"
#include "attach/history/best_map.h"
#include "attach/hotspot/settings.h"
#include "attach/maps/map_publisher.h"

#define WRITER_THREAD "perfmap writer"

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
    if (found != -ESRCH && !same && set_aside) {
        char *aside = aside_path(path.text);
        if (rename(path.text, aside) == 0 || errno == ENOENT)
            arrput(*set_aside, must_format("%s", path.text));
        free(aside);
    }
    bool has_rival = rc == 0 && process_has_thread(&jvm.process, WRITER_THREAD);
    jvm_close(&jvm);
    if (has_rival)
        return fail(err, 1,
                    TEXT("warning: the agent in JVM %d rewrites its map at intervals, and perf may read that "
                         "one instead",
                         history->head.pid),
                    "`perf-java flame` does not depend on it");
    return rc == 0 ? 0 : map_save_for_perf(history->head.pid, map, &as_it_is, err);
}

static bool is_kept_by_agent(struct jvm *jvm)
{
    struct options options;
    char problem[OPTIONS_ERROR_MAX], *list = jvm_startup_agent_options(jvm);
    bool is_from_startup =
        list && options_parse(list, &options, problem) == 0 && options.action == ACTION_MAP;
    free(list);
    return is_from_startup ? options_have_default_path(&options)
                           : process_has_thread(&jvm->process, WRITER_THREAD);
}

/* Why the map of history's pid is not ours to replace, or NULL. */
static const char *other_owner(const struct history *history)
{
    struct jvm jvm;
    struct error ignored;
    int found = jvm_peek(&jvm, history->head.pid, &ignored);
    bool is_same = found != -ESRCH && jvm.process.start_time == history->head.process_start;
    bool is_kept = found == 0 && is_same && is_kept_by_agent(&jvm);
    jvm_close(&jvm);
    if (found != -ESRCH && !is_same)
        return "belongs to another process by now";
    if (is_kept)
        return "is kept by the JVM's agent";
    struct stat status;
    if (lstat(map_path(history->head.pid).text, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    uint64_t written = (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec,
             now = clock_read(CLOCK_REALTIME);
    uint64_t started = now - clock_read(CLOCK_BOOTTIME) +
                       history->head.process_start * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    /* Ours are private. One from before the JVM's start is of an earlier process, and would give wrong names.
     */
    if ((status.st_mode & 0777) != 0600 && written >= started)
        return "was written by another tool";
    /* A JVM that has ended can no longer tell of its agent, which wrote the map at the exit. */
    uint64_t began = now - (sample_clock_now() - history->head.began);
    return found != 0 && written > began ? "was written during the recording" : NULL;
}

char **map_installer_leave(const struct recording *recording)
{
    char **notes = NULL;
    for (struct history *history = recording->histories;
         history < recording->histories + arrlen(recording->histories); history++) {
        struct error err;
        const char *owner = other_owner(history);
        if (owner)
            arrput(notes, must_format("%s %s, so it stays as it is; plain perf takes its names from there, "
                                      "and `perf-java flame` does not",
                                      map_path(history->head.pid).text, owner));
        else if (install(history, NULL, &err) < 0)
            arrput(notes, must_format("%s; `perf-java flame` does without that map", ERROR_SENTENCE(&err)));
    }
    return notes;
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
