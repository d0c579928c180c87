#include "agent/keeper.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "agent/guest.h"
#include "agent/scribe.h"
#include "agent/shared/clock.h"
#include "agent/table.h"

/* After a write the thread rests this many times as long, which bounds it to 5% of one core. */
#define REST_FACTOR 19

/* The JVM's threads wait for a write until it has stood still this long, and ten times as long in all. */
#define PATIENCE (2 * SECOND)
#define REQUEST_PATIENCE (5 * SECOND)

/* A write that took so long has hung, which costs no CPU and so earns no rest. */
#define HANG_TIME (30 * SECOND)

/* A write that one of the JVM's threads waits for. It lies on that thread's stack. */
struct errand {
    const struct options *options; /* NULL for the orders */
    struct wire_status *status;
    bool is_begun, is_done;
    int rc;
};

/* Never held across a write. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool has_thread, is_writing, configured, standing;
static struct errand *errand; /* a thread that gives up takes its errand back */
static struct options orders;
static struct style borrowed_style;
static bool is_lent;
static uint64_t written_changes;

static void create_condition(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void enter(void)
{
    pthread_once(&once, create_condition);
    pthread_mutex_lock(&lock);
}

static void leave(void)
{
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* False if the deadline had passed already. */
static bool wait_until(uint64_t deadline)
{
    if (clock_now() >= deadline)
        return false;
    struct timespec until = clock_timespec(deadline);
    pthread_cond_timedwait(&changed, &lock, &until);
    return true;
}

/* Once a write is known to hang, nobody waits for it again. */
static bool wait_for_thread(uint64_t since, uint64_t patience)
{
    uint64_t stalled = (is_writing ? scribe_last_progress() : clock_now()) + patience,
             latest = since + 10 * patience;
    return wait_until(stalled < latest ? stalled : latest);
}

/* Gives up the lock meanwhile. Without asked it follows the orders, and complains once for each kind of
 * failure in a row, not once a second. */
static int write_map(const struct options *asked, struct wire_status *status)
{
    static int reported_error;
    struct options options = asked ? *asked : orders;
    if (!asked && is_lent)
        options.style = borrowed_style;
    /* Orders that change during the write reset this. */
    if (strcmp(options.file, orders.file) == 0)
        written_changes = table_changes();
    is_writing = true;
    scribe_prepare();
    leave();
    int rc = scribe_write(&options, status);
    if (!asked && rc < 0 && rc != -ECANCELED && rc != reported_error)
        guest_complain(status->message);
    enter();
    is_writing = false;
    if (!asked)
        reported_error = rc;
    if (rc < 0)
        written_changes = UINT64_MAX;
    pthread_cond_broadcast(&changed);
    return rc;
}

static void run_errand(void)
{
    struct wire_status status = { 0 };
    errand->is_begun = true;
    int rc = write_map(errand->options, &status);
    if (!errand || !errand->is_begun)
        return;
    *errand->status = status;
    errand->rc = rc;
    errand->is_done = true;
}

/* With standing orders it stays, so that the last map does not depend on room for a new thread. */
static void *serve(void *unused)
{
    uint64_t last = clock_now(), rest = 0;
    enter();
    for (;;) {
        /* By this name perf-java tells that the map is kept. */
        guest_name_thread(standing ? "perfmap writer" : "perfmap dump");
        uint64_t interval = (uint64_t)orders.interval_ms * MILLISECOND;
        if (errand && !errand->is_begun) {
            run_errand();
        } else if (!standing) {
            break;
        } else if (interval == 0) {
            pthread_cond_wait(&changed, &lock);
        } else if (!wait_until(last + (rest > interval ? rest : interval))) {
            last = clock_now();
            if (table_changes() != written_changes)
                write_map(NULL, &(struct wire_status){ 0 });
            uint64_t took = clock_now() - last;
            rest = took < HANG_TIME ? took * (REST_FACTOR + 1) : 0;
        }
    }
    has_thread = false;
    leave();
    return unused;
}

static int need_thread(void)
{
    int rc = has_thread ? 0 : guest_start_thread(serve, NULL);
    has_thread = rc == 0;
    return rc;
}

static int have_written(const struct options *options, uint64_t patience, struct wire_status *status)
{
    struct errand mine = { options, status };
    uint64_t since = clock_now();
    while (errand && wait_for_thread(since, patience))
        continue;
    if (!errand && (options || configured)) {
        if (need_thread() < 0) {
            wire_status_explain(status, "cannot start a thread to write the map",
                                "raise the JVM's limit on threads");
            return -ENOMEM;
        }
        errand = &mine;
        pthread_cond_broadcast(&changed);
        while (errand == &mine && !mine.is_done && wait_for_thread(since, patience))
            continue;
        if (errand == &mine)
            errand = NULL;
    }
    if (mine.is_done)
        return mine.rc;
    wire_status_explain(status,
                        mine.is_begun ? "writing the map hangs" : "the agent is still writing an earlier map",
                        "check that file's disk, or write one map elsewhere with `perf-java map -o FILE`");
    return -EBUSY;
}

static void follow_orders(void)
{
    have_written(NULL, PATIENCE, &(struct wire_status){ 0 });
}

int keeper_configure(const struct options *options, bool at_exit)
{
    int rc = 0;
    enter();
    if (options->interval_ms >= 0 || !standing) {
        bool stands = at_exit || options->interval_ms > 0;
        rc = stands ? need_thread() : 0;
        standing = stands && rc == 0;
        orders = *options;
        orders.interval_ms = standing && options->interval_ms > 0 ? options->interval_ms : 0;
        is_lent = false;
        written_changes = UINT64_MAX;
    } else if (strcmp(options->file, orders.file) == 0) {
        /* Otherwise the next interval would undo what the user has just asked for. */
        is_lent = options->borrows;
        *(is_lent ? &borrowed_style : &orders.style) = options->style;
        if (is_writing)
            written_changes = UINT64_MAX;
    }
    configured = true;
    leave();
    return rc;
}

int keeper_write(const struct options *options, struct wire_status *status)
{
    enter();
    int rc = have_written(options, REQUEST_PATIENCE, status);
    leave();
    return rc;
}

void keeper_write_configured(void)
{
    enter();
    follow_orders();
    leave();
}

void keeper_take_back(void)
{
    enter();
    bool was_lent = is_lent && standing;
    is_lent = false;
    written_changes = UINT64_MAX;
    if (was_lent)
        follow_orders();
    leave();
}

/* Waits for a write that is merely slow, which would otherwise leave its temporary file behind at exit. */
static void cancel_orders(void)
{
    configured = standing = false;
    orders.interval_ms = 0;
    errand = NULL;
    scribe_cancel();
    for (uint64_t since = clock_now(); is_writing && wait_for_thread(since, PATIENCE);)
        continue;
}

void keeper_exit(void)
{
    enter();
    is_lent = false;
    if (standing)
        follow_orders();
    cancel_orders();
    leave();
}

void keeper_stop(void)
{
    enter();
    cancel_orders();
    leave();
}

uint64_t keeper_interval_ms(void)
{
    pthread_mutex_lock(&lock);
    uint64_t interval_ms = (uint64_t)orders.interval_ms;
    pthread_mutex_unlock(&lock);
    return interval_ms;
}

void keeper_orders(char *out)
{
    static const char *const unfolds[] = { "", "unfold,", "unfoldsimple,", "unfoldall," };
    pthread_mutex_lock(&lock);
    const struct style *style = &orders.style;
    *out = '\0';
    if (standing)
        snprintf(out, KEEPER_ORDERS_MAX, "%s%s%s%s%s%s%s%sinterval=%d.%03d,file=%s", unfolds[style->unfold],
                 style->java_names ? "javanames," : "", style->dotted_class ? "dottedclass," : "",
                 style->clean_class ? "cleanclass," : "", style->signature ? "msig," : "",
                 style->source_position ? "sourcepos," : "", style->annotate ? "annotate_java_frames," : "",
                 style->semicolon ? "use_semicolon_unfold_delimiter," : "", (int)(orders.interval_ms / 1000),
                 (int)(orders.interval_ms % 1000), orders.file);
    pthread_mutex_unlock(&lock);
}
