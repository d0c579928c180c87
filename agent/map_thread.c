#include "agent/map_thread.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "agent/map_file.h"
#include "agent/runtime.h"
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
struct write_request {
    const struct options *options; /* NULL for the configured map */
    struct wire_status *status;
    bool is_begun, is_done;
    int rc;
};

/* Never held across a write. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool has_thread, is_writing, configured, is_persistent;
static struct write_request *request; /* a thread that gives up takes its request back */
static struct options config;
static struct style borrowed_style;
static bool has_borrowed_style;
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
    uint64_t stalled = (is_writing ? map_file_last_progress() : clock_now()) + patience,
             latest = since + 10 * patience;
    return wait_until(stalled < latest ? stalled : latest);
}

/* Gives up the lock meanwhile. Without asked it writes the configured map, and complains once for each kind
 * of failure in a row, not once a second. */
static int write_map(const struct options *asked, struct wire_status *status)
{
    static int reported_error;
    struct options options = asked ? *asked : config;
    if (!asked && has_borrowed_style)
        options.style = borrowed_style;
    /* A change of configuration during the write resets this. */
    if (strcmp(options.file, config.file) == 0)
        written_changes = table_changes();
    is_writing = true;
    map_file_prepare();
    leave();
    int rc = map_file_write(&options, status);
    if (!asked && rc < 0 && rc != -ECANCELED && rc != reported_error)
        runtime_warn(status->message);
    enter();
    is_writing = false;
    if (!asked)
        reported_error = rc;
    if (rc < 0)
        written_changes = UINT64_MAX;
    pthread_cond_broadcast(&changed);
    return rc;
}

static void serve_request(void)
{
    struct wire_status status = { 0 };
    request->is_begun = true;
    int rc = write_map(request->options, &status);
    if (!request || !request->is_begun)
        return;
    *request->status = status;
    request->rc = rc;
    request->is_done = true;
}

/* While the configuration is persistent the thread stays, so that the last map does not depend on room for a
 * new thread. */
static void *serve(void *unused)
{
    uint64_t last = clock_now(), rest = 0;
    enter();
    for (;;) {
        /* By this name perf-java tells that the map is kept. */
        runtime_name_thread(is_persistent ? "perfmap writer" : "perfmap dump");
        uint64_t interval = (uint64_t)config.interval_ms * MILLISECOND;
        if (request && !request->is_begun) {
            serve_request();
        } else if (!is_persistent) {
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
    int rc = has_thread ? 0 : runtime_start_thread(serve, NULL);
    has_thread = rc == 0;
    return rc;
}

static int have_written(const struct options *options, uint64_t patience, struct wire_status *status)
{
    struct write_request mine = { options, status };
    uint64_t since = clock_now();
    while (request && wait_for_thread(since, patience))
        continue;
    if (!request && (options || configured)) {
        if (need_thread() < 0) {
            wire_status_explain(status, "cannot start a thread to write the map",
                                "raise the JVM's limit on threads");
            return -ENOMEM;
        }
        request = &mine;
        pthread_cond_broadcast(&changed);
        while (request == &mine && !mine.is_done && wait_for_thread(since, patience))
            continue;
        if (request == &mine)
            request = NULL;
    }
    if (mine.is_done)
        return mine.rc;
    wire_status_explain(status,
                        mine.is_begun ? "writing the map hangs" : "the agent is still writing an earlier map",
                        "check that file's disk, or write one map elsewhere with `perf-java map -o FILE`");
    return -EBUSY;
}

static void write_configured(void)
{
    have_written(NULL, PATIENCE, &(struct wire_status){ 0 });
}

int map_thread_configure(const struct options *options, bool at_exit)
{
    int rc = 0;
    enter();
    if (options->interval_ms >= 0 || !is_persistent) {
        bool persists = at_exit || options->interval_ms > 0;
        rc = persists ? need_thread() : 0;
        is_persistent = persists && rc == 0;
        config = *options;
        config.interval_ms = is_persistent && options->interval_ms > 0 ? options->interval_ms : 0;
        has_borrowed_style = false;
        written_changes = UINT64_MAX;
    } else if (strcmp(options->file, config.file) == 0) {
        /* Otherwise the next interval would undo what the user has just asked for. */
        has_borrowed_style = options->borrows;
        *(has_borrowed_style ? &borrowed_style : &config.style) = options->style;
        if (is_writing)
            written_changes = UINT64_MAX;
    }
    configured = true;
    leave();
    return rc;
}

int map_thread_write(const struct options *options, struct wire_status *status)
{
    enter();
    int rc = have_written(options, REQUEST_PATIENCE, status);
    leave();
    return rc;
}

void map_thread_write_configured(void)
{
    enter();
    write_configured();
    leave();
}

void map_thread_take_back(void)
{
    enter();
    bool was_borrowed = has_borrowed_style && is_persistent;
    has_borrowed_style = false;
    written_changes = UINT64_MAX;
    if (was_borrowed)
        write_configured();
    leave();
}

/* Waits for a write that is merely slow, which would otherwise leave its temporary file behind at exit. */
static void cancel_config(void)
{
    configured = is_persistent = false;
    config.interval_ms = 0;
    request = NULL;
    map_file_cancel();
    for (uint64_t since = clock_now(); is_writing && wait_for_thread(since, PATIENCE);)
        continue;
}

void map_thread_exit(void)
{
    enter();
    has_borrowed_style = false;
    if (is_persistent)
        write_configured();
    cancel_config();
    leave();
}

void map_thread_stop(void)
{
    enter();
    cancel_config();
    leave();
}

uint64_t map_thread_interval_ms(void)
{
    pthread_mutex_lock(&lock);
    uint64_t interval_ms = (uint64_t)config.interval_ms;
    pthread_mutex_unlock(&lock);
    return interval_ms;
}

void map_thread_config(char *out)
{
    static const char *const unfolds[] = { "", "unfold,", "unfoldsimple,", "unfoldall," };
    pthread_mutex_lock(&lock);
    const struct style *style = &config.style;
    *out = '\0';
    if (is_persistent)
        snprintf(out, MAP_CONFIG_MAX, "%s%s%s%s%s%s%s%sinterval=%d.%03d,file=%s", unfolds[style->unfold],
                 style->java_names ? "javanames," : "", style->dotted_class ? "dottedclass," : "",
                 style->clean_class ? "cleanclass," : "", style->signature ? "msig," : "",
                 style->source_position ? "sourcepos," : "", style->annotate ? "annotate_java_frames," : "",
                 style->semicolon ? "use_semicolon_unfold_delimiter," : "", (int)(config.interval_ms / 1000),
                 (int)(config.interval_ms % 1000), config.file);
    pthread_mutex_unlock(&lock);
}
