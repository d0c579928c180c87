/* The scope of --all: every JVM in sight, and each one that starts later. */
#include <errno.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/arrivals.h"
#include "attach/record/jvm_set.h"

#define ARRIVALS_INTERVAL (250 * MILLISECOND)

/* Taking in a JVM takes some milliseconds, and the rings must not wait for many. */
#define ADMISSION_TIME_MAX (20 * MILLISECOND)

struct all_jvms {
    struct scope scope;
    struct arrivals arrivals;
    uint64_t next_look;
};

/* Takes over jvm. One that ends meanwhile is not worth a word. A history that cannot be created is a failure
 * to write, like any other. */
static void admit_one(struct all_jvms *all, struct recorder *recorder, const struct jvm *jvm)
{
    struct error err;
    int rc;
    struct recorded_jvm *recorded = jvm_set_prepare(recorder, jvm, -1, &rc, &err);
    if ((rc = recorded_jvm_watch(recorded, false, &err)) == 0 &&
        (rc = jvm_set_add(recorder, recorded, &err)) == 0) {
        thread_namer_note_jvm(recorder->thread_namer, &recorded->jvm);
        return;
    }
    if (rc == -ETIMEDOUT ? arrivals_put_off(&all->arrivals, jvm->pid)
                         : process_refresh(&recorded->jvm.process) == 0)
        recorder_note(recorder, "a JVM is left out%s: %s", rc == -ETIMEDOUT ? " for now" : "",
                      ERROR_SENTENCE(&err));
    store_remove_file(recorder->output->store, recorded->history_name);
    recorded_jvm_free(recorded);
}

static void admit(struct scope *scope, struct recorder *recorder)
{
    struct all_jvms *all = (struct all_jvms *)scope;
    uint64_t now = clock_now();
    if (now >= all->next_look) {
        arrivals_look(&all->arrivals);
        all->next_look = now + ARRIVALS_INTERVAL;
    }
    struct jvm jvm;
    struct error err;
    for (int rc;
         clock_now() <= now + ADMISSION_TIME_MAX && (rc = arrivals_next(&all->arrivals, &jvm, &err)) != 0;) {
        if (rc < 0)
            recorder_note(recorder, "a JVM is left out: %s", ERROR_SENTENCE(&err));
        else
            admit_one(all, recorder, &jvm);
    }
    scope->is_behind = arrlen(all->arrivals.candidates) > 0;
}

static bool is_over(struct scope *scope, struct recorder *recorder)
{
    (void)scope, (void)recorder;
    return false;
}

static void close_scope(struct scope *scope)
{
    arrivals_free(&((struct all_jvms *)scope)->arrivals);
}

int recorder_follow_all(struct recorder *recorder, struct error *err)
{
    struct all_jvms *all = must_calloc(1, sizeof(*all));
    all->scope =
        (struct scope){ -1, .why_no_jvm = "no JVM was found; `perf-java list` shows the running JVMs",
                        .admit = admit, .is_over = is_over, .close = close_scope };
    recorder->events.setup.scope = PROCESS_SET;
    return recorder_follow(recorder, &all->scope, false, NULL, err);
}
