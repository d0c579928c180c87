#include "attach/store/segments/segment_hook.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/subprocess.h"
#include "attach/base/waiting.h"
#include "attach/os/own_limits.h"
#include "attach/store/store.h"

/* A run that hangs would hold up all later ones. */
#define SEGMENTS_OF_PATIENCE 5
#define PATIENCE_MIN (10 * SECOND)

static bool is_runnable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

int segment_hook_check(const char *program, struct error *err)
{
    const char *places = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    bool found = strchr(program, '/') && is_runnable(program);
    for (const char *at = places, *end; !found && !strchr(program, '/') && at; at = *end ? end + 1 : NULL) {
        end = strchrnul(at, ':');
        found = is_runnable(TEXT("%.*s%s%s", (int)(end - at), at, end > at ? "/" : "", program));
    }
    return found ? 0
                 : fail(err, -ENOENT,
                        TEXT("--on-segment names '%s', which is no program that can be run", program),
                        "give the path of an executable file, without arguments; put those into a script");
}

static void drop_first(struct segment_hook *hook)
{
    free(hook->waiting[0]);
    arrdel(hook->waiting, 0);
    hook->pid = 0;
}

static struct store *starting;

/* The child clears the mark, once it has left our process group: whenever we are killed, either the program
 * runs or the next recorder finds the mark, and never both. */
static void prepare_run(void)
{
    own_priority_restore();
    store_remove_file(starting, PENDING_FILE);
}

static void start_next(struct segment_hook *hook)
{
    while (!hook->pid && arrlen(hook->waiting) > 0) {
        struct error err;
        char **words = NULL;
        add_words(&words, hook->program, hook->waiting[0], NULL);
        starting = store_open_in(hook->directory, hook->waiting[0]);
        hook->pid = !store_has_file(starting, SAMPLES_FILE)
                        ? fail(&err, -ENOENT, "it was dropped before its turn", NULL)
                        : subprocess_start(words,
                                           &(struct subprocess_setup){
                                               { TO_NULL }, .own_group = true, .prepare = prepare_run },
                                           &err);
        store_close(starting);
        free_strings(words);
        hook->started = clock_now();
        hook->is_told_slow = hook->is_killed = false;
        if (hook->pid < 0) {
            hook->report(TEXT("%s did not get %s: %s", hook->program, hook->waiting[0], err.cause));
            drop_first(hook);
        }
    }
}

void segment_hook_add(struct segment_hook *hook, const char *path)
{
    arrput(hook->waiting, must_format("%s", path));
    start_next(hook);
}

static void kill_run(struct segment_hook *hook)
{
    kill(-hook->pid, SIGKILL);
    hook->is_killed = true;
    hook->report(TEXT("%s was killed after %.0f s on %s", hook->program,
                      (double)(clock_now() - hook->started) / SECOND, hook->waiting[0]));
}

void segment_hook_tend(struct segment_hook *hook)
{
    int status;
    uint64_t time = clock_now() - hook->started;
    if (!hook->pid)
        return;
    if (subprocess_has_ended(hook->pid, &status)) {
        if (status != 0 && !hook->is_killed)
            hook->report(TEXT("%s failed with status %d on %s", hook->program, status, hook->waiting[0]));
        drop_first(hook);
        start_next(hook);
    } else if (!hook->is_killed && time > PATIENCE_MIN && time / SEGMENTS_OF_PATIENCE > hook->segment) {
        kill_run(hook);
    } else if (!hook->is_told_slow && time > hook->segment) {
        hook->report(TEXT("%s takes longer than a segment on %s, so later ones wait", hook->program,
                          hook->waiting[0]));
        hook->is_told_slow = true;
    }
}

void segment_hook_finish(struct segment_hook *hook)
{
    uint64_t deadline = clock_now() + PATIENCE_MIN;
    hook->is_told_slow = true;
    for (uint64_t pause = 0; hook->pid && back_off(&pause, -1, deadline) == 0;)
        segment_hook_tend(hook);
    if (hook->pid && !hook->is_killed)
        kill_run(hook);
    if (arrlen(hook->waiting) > 1)
        hook->report(TEXT("%s did not get the last %zu segments, from %s on; the next start hands them on",
                          hook->program, arrlenu(hook->waiting) - 1, hook->waiting[1]));
    free_strings(hook->waiting);
}
