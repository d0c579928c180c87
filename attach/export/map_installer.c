#include "attach/export/map_installer.h"

#include <errno.h>
#include <sys/stat.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/history/best_map.h"
#include "attach/maps/map_owner.h"

/* Why the map of history's pid is not ours to replace, or NULL. found is what jvm_peek said. */
static const char *other_owner(const struct history *history, struct jvm *jvm, int found)
{
    if (found != -ESRCH && jvm->process.start_time != history->head.process_start)
        return "belongs to another process by now";
    if (found == 0 && map_is_kept_by_agent(jvm))
        return "is kept by the JVM's agent";
    struct stat status;
    if (lstat(map_path(history->head.pid).text, &status) < 0 ||
        !map_is_of_process(&status, history->head.process_start))
        return NULL;
    if ((status.st_mode & 0777) != 0600) /* ours are private */
        return "was written by another tool";
    /* A JVM that has ended can no longer tell of its agent, which wrote the map at the exit. */
    return found != 0 && map_age(&status) < sample_clock_now() - history->head.began
               ? "was written during the recording"
               : NULL;
}

/* Returns a note, or NULL. */
static char *leave(struct history *history)
{
    static const struct style as_it_is;
    struct jvm jvm;
    struct error err;
    int found = jvm_peek(&jvm, history->head.pid, &err);
    const char *owner = other_owner(history, &jvm, found);
    bool is_settled = owner ||
                      (found == 0 && map_publish(&jvm, best_map_of(history), &as_it_is, &err) == 0) ||
                      map_save_for_perf(history->head.pid, best_map_of(history), &as_it_is, &err) == 0;
    jvm_close(&jvm);
    if (owner)
        return must_format("%s %s, so it stays as it is; plain perf takes its names from there, and "
                           "`perf-java report` and `flame` do not",
                           map_path(history->head.pid).text, owner);
    return is_settled
               ? NULL
               : must_format("%s; `perf-java report` and `flame` do without that map", ERROR_SENTENCE(&err));
}

char **map_installer_leave(const struct recording *recording)
{
    char **notes = NULL;
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        char *note = leave(&recording->histories[i]);
        if (note)
            arrput(notes, note);
    }
    return notes;
}
