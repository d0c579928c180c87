#include "attach/views/stock_perf/map_installer.h"

#include <errno.h>
#include <sys/stat.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/hotspot/code/code_table.h"
#include "attach/maps/map_owner.h"
#include "attach/os/guarded_file.h"
#include "attach/store/history/best_map.h"

/* It covers the waits of the helper for its own helpers. */
#define MAP_PATIENCE (2 * SECOND)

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

/* The JVM's code as it is now, under the best map's names for the addresses that were sampled. */
static bool fill_in(struct jvm *jvm, struct history *history, const struct style *style, struct symtab *tab)
{
    struct code_reader *reader;
    struct error ignored;
    if (code_reader_open(&reader, jvm, &ignored) < 0)
        return false;
    code_table_fill(reader, style, tab);
    code_reader_free(reader);
    for (struct span *span = spans_from(&best_map_of(history)->spans, 0); span; span = span_next(span))
        symtab_insert_stub(tab, span->start, span->size, span_root(span)->name, span_root(span)->size, 0);
    return true;
}

/* Returns a note, or NULL. */
static char *leave(struct history *history, bool has_only_sampled_code)
{
    static const struct style style = { .java_names = true };
    struct jvm jvm;
    struct error err;
    struct symtab whole;
    symtab_init(&whole, SIZE_MAX);
    int found = jvm_peek(&jvm, history->head.pid, &err);
    const char *owner = other_owner(history, &jvm, found);
    bool is_filled = has_only_sampled_code && !owner && found == 0 && fill_in(&jvm, history, &style, &whole);
    struct symtab *map = is_filled ? &whole : best_map_of(history);
    bool is_settled = owner || (found == 0 && map_publish(&jvm, map, &style, &err) == 0) ||
                      map_save_for_perf(history->head.pid, map, &style, &err) == 0;
    symtab_clear(&whole);
    jvm_close(&jvm);
    if (owner)
        return must_format("%s %s, so it stays as it is; plain perf takes its names from there, and "
                           "`perf-java report` and `flame` do not",
                           map_path(history->head.pid).text, owner);
    return is_settled
               ? NULL
               : must_format("%s; `perf-java report` and `flame` do without that map", ERROR_SENTENCE(&err));
}

struct map_job {
    struct history *history;
    bool has_only_sampled_code;
};

/* Gives the note as a text. */
static int do_job(void *context)
{
    const struct map_job *job = context;
    char *note = leave(job->history, job->has_only_sampled_code);
    int fd = guarded_text(note ? note : "");
    free(note);
    return fd;
}

/* The map goes into the JVM's /tmp, which can hang. */
static char *leave_by_helper(struct map_job job)
{
    const struct history_head *head = &job.history->head;
    const struct process process = { .proc = -1, .status.pid = head->pid, .start_time = head->process_start };
    char *note;
    struct guarded_request request = { &process, "map", do_job, &job, .patience = MAP_PATIENCE };
    int rc = files_read(guarded_open(&request), SIZE_MAX, &note, NULL);
    if (rc == 0 && *note)
        return note;
    free(note);
    return rc == 0
               ? NULL
               : must_format("no map is left for JVM %d, as %s; `perf-java report` and `flame` do without it",
                             head->pid, rc == -ETIMEDOUT ? "its /tmp does not answer" : "writing it failed");
}

char **map_installer_leave(const struct recording *recording, bool has_only_sampled_code)
{
    char **notes = NULL;
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        char *note = leave_by_helper((struct map_job){ &recording->histories[i], has_only_sampled_code });
        if (note)
            arrput(notes, note);
    }
    return notes;
}
