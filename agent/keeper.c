#include "agent/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/guest.h"
#include "agent/shared/atomic_file.h"
#include "agent/shared/clock.h"
#include "agent/table.h"

/* After a write the thread rests this many times as long, which bounds it to 5% of one core. */
#define REST_FACTOR 19

/* A write can hang, on a dead file server. The JVM's own threads wait this long for it, and no longer. */
#define PATIENCE (2 * SECOND)

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t orders_changed;
static bool has_condition, has_thread, configured, standing;
static struct options orders;
static struct style borrowed_style;
static bool is_lent;
static uint64_t written_changes;
static int reported_error;
static _Atomic uint64_t current_interval_ms;

static int write_map(const struct options *options, struct wire_status *status)
{
    char path[PATH_MAX];
    options_expand_path(options->file, getpid(), path);
    uint64_t changes = table_changes();

    /* Private, because addresses help an attacker of this process. */
    struct atomic_file file;
    int rc = atomic_file_open(&file, AT_FDCWD, path, 0600);
    if (rc == 0)
        rc = atomic_file_finish(&file, table_write(&options->style, map_sink_fd, &file.fd));
    status->write_failed = rc < 0;
    if (rc < 0)
        snprintf(status->message, sizeof(status->message), "cannot write %.400s: %s", path, strerror(-rc));
    else if (strcmp(options->file, orders.file) == 0)
        written_changes = changes;
    return rc;
}

/* Complains once for each kind of failure in a row, not once a second. */
static void write_unasked(void)
{
    struct wire_status status;
    struct options options = orders;
    if (is_lent)
        options.style = borrowed_style;
    int rc = write_map(&options, &status);
    if (rc < 0 && rc != reported_error)
        guest_complain(status.message);
    reported_error = rc;
}

static void *keep_current(void *unused)
{
    (void)unused;
    guest_name_thread("perfmap writer");
    pthread_mutex_lock(&turn);
    uint64_t last = clock_now(), rest = 0;
    while (orders.interval_ms > 0) {
        uint64_t interval = (uint64_t)orders.interval_ms * MILLISECOND;
        uint64_t due = last + (rest > interval ? rest : interval);
        if (clock_now() < due) {
            struct timespec until = clock_timespec(due);
            pthread_cond_timedwait(&orders_changed, &turn, &until);
            continue;
        }
        last = clock_now();
        if (table_changes() != written_changes)
            write_unasked();
        rest = (clock_now() - last) * (REST_FACTOR + 1);
    }
    has_thread = false;
    pthread_mutex_unlock(&turn);
    return NULL;
}

static int set_interval(int64_t interval_ms)
{
    if (!has_condition) {
        pthread_condattr_t attributes;
        pthread_condattr_init(&attributes);
        pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
        pthread_cond_init(&orders_changed, &attributes);
        pthread_condattr_destroy(&attributes);
        has_condition = true;
    }
    pthread_cond_signal(&orders_changed);
    int rc = interval_ms > 0 && !has_thread ? guest_start_thread(keep_current, NULL) : 0;
    orders.interval_ms = rc == 0 ? interval_ms : 0;
    current_interval_ms = (uint64_t)orders.interval_ms;
    has_thread |= orders.interval_ms > 0;
    return rc;
}

int keeper_configure(const struct options *options, bool at_exit)
{
    int rc = 0;
    pthread_mutex_lock(&turn);
    if (options->interval_ms >= 0 || !standing) {
        orders = *options;
        is_lent = false;
        standing = at_exit || options->interval_ms > 0;
        written_changes = UINT64_MAX;
        rc = set_interval(options->interval_ms > 0 ? options->interval_ms : 0);
    } else if (strcmp(options->file, orders.file) == 0) {
        /* Otherwise the next interval would undo what the user has just asked for. */
        is_lent = options->borrows;
        *(is_lent ? &borrowed_style : &orders.style) = options->style;
    }
    configured = true;
    pthread_mutex_unlock(&turn);
    return rc;
}

int keeper_write(const struct options *options, struct wire_status *status)
{
    if (!guest_lock_within(&turn, PATIENCE)) {
        wire_status_explain(status, "the agent is still writing an earlier map", "check that file's disk");
        return -EBUSY;
    }
    int rc = write_map(options, status);
    pthread_mutex_unlock(&turn);
    return rc;
}

void keeper_write_configured(void)
{
    if (!guest_lock_within(&turn, PATIENCE))
        return;
    if (configured)
        write_unasked();
    pthread_mutex_unlock(&turn);
}

void keeper_take_back(void)
{
    if (!guest_lock_within(&turn, PATIENCE))
        return;
    bool was_lent = is_lent && standing;
    is_lent = false;
    if (was_lent)
        write_unasked();
    pthread_mutex_unlock(&turn);
}

static void cancel_orders(void)
{
    configured = standing = false;
    set_interval(0);
}

void keeper_exit(void)
{
    if (!guest_lock_within(&turn, PATIENCE))
        return;
    is_lent = false;
    if (standing)
        write_unasked();
    cancel_orders();
    pthread_mutex_unlock(&turn);
}

void keeper_stop(void)
{
    pthread_mutex_lock(&turn);
    cancel_orders();
    pthread_mutex_unlock(&turn);
}

uint64_t keeper_interval_ms(void)
{
    return current_interval_ms;
}

void keeper_orders(char *out)
{
    static const char *const unfolds[] = { "", "unfold,", "unfoldsimple,", "unfoldall," };
    pthread_mutex_lock(&turn);
    const struct style *style = &orders.style;
    *out = '\0';
    if (standing)
        snprintf(out, KEEPER_ORDERS_MAX, "%s%s%s%s%s%s%s%sinterval=%d.%03d,file=%s", unfolds[style->unfold],
                 style->java_names ? "javanames," : "", style->dotted_class ? "dottedclass," : "",
                 style->clean_class ? "cleanclass," : "", style->signature ? "msig," : "",
                 style->source_position ? "sourcepos," : "", style->annotate ? "annotate_java_frames," : "",
                 style->semicolon ? "use_semicolon_unfold_delimiter," : "", (int)(orders.interval_ms / 1000),
                 (int)(orders.interval_ms % 1000), orders.file);
    pthread_mutex_unlock(&turn);
}
