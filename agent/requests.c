#include "agent/requests.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/allocation_stream.h"
#include "agent/channel.h"
#include "agent/events.h"
#include "agent/map_thread.h"
#include "agent/native_memory_stream.h"
#include "agent/runtime.h"
#include "agent/shared/clock.h"
#include "agent/shared/known_crashes.h"
#include "agent/streams.h"
#include "agent/table.h"
#include "agent/vm.h"

#define STARTUP_INTERVAL_MS 1000
#define EXIT_PATIENCE SECOND
#define ALLOCATIONS_PATIENCE SECOND

/* Requests take turns. Events never wait for this lock. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static bool ended;
static int64_t startup_stream;
static atomic_bool listens_for_history;

struct request {
    struct options options;
    bool at_startup;
    int reply;      /* -1 without reply= */
    int64_t stream; /* once the history is flowing */
    bool is_answered_later;
    struct wire_status status;
};

/* A request for allocations from the JVM's start waits until that is running. So the agents that the JVM was
 * started with get the capability first, and none of them fails for our sake. */
static struct request waiting = { .reply = -1 };

static int refuse(struct request *request, int rc, const char *cause, const char *remedy)
{
    wire_status_explain(&request->status, cause, remedy);
    return rc;
}

static bool has_table(void)
{
    struct wire_status status;
    table_describe(&status);
    return status.active;
}

static int listen_for(bool history)
{
    listens_for_history = history;
    return vm_listen(history || has_table(), history);
}

/* The histories end before their events do, or they would claim a time of which they know nothing. */
static void stop(enum wire_end reason, int64_t spared_stream)
{
    streams_end(reason, spared_stream, 0);
    listens_for_history = false;
    vm_listen(false, false);
    map_thread_stop();
    table_stop();
}

static void stop_everything(void)
{
    allocation_stream_end(END_STOPPED, ALLOCATIONS_PATIENCE);
    native_memory_stream_end(END_STOPPED, ALLOCATIONS_PATIENCE);
    stop(END_STOPPED, NO_STREAM);
}

static int refuse_events(struct request *request, int rc)
{
    if (rc == -EAGAIN)
        return refuse(request, rc, "the JVM is still starting", "try again");
    if (rc == -ESHUTDOWN)
        return refuse(request, rc, "the JVM is shutting down", NULL);
    return refuse(request, rc, "the JVM does not offer code events through JVMTI",
                  "use `perf-java map --no-agent`");
}

/* A history needs no table, so it leaves none behind. */
static int collect(struct request *request)
{
    bool replay = request->stream || table_start(&request->options.style, request->options.memory_cap);
    int rc = listen_for(request->stream || streams_are_flowing());
    if (rc == 0 && !request->at_startup && replay)
        rc = events_replay(request->stream);
    /* Half a table must not pass for a whole one in the next request. This one's stream carries the answer.
     */
    if (rc != 0)
        stop(rc == -ESHUTDOWN ? END_JVM_EXIT : END_REFUSED, request->stream);
    table_end_replay();
    return rc == 0 ? 0 : refuse_events(request, rc);
}

static int send_lines(void *context, const char *bytes, size_t size)
{
    return channel_send_record(*(int *)context, WIRE_MAP, bytes, size);
}

/* pthread_create's EAGAIN would read as "still starting", and the command would retry until its timeout. */
static int as_lasting(int rc)
{
    return rc == -EAGAIN ? -ENOMEM : rc;
}

static int keep(struct request *request, bool at_exit)
{
    int rc = map_thread_configure(&request->options, at_exit);
    return rc < 0 ? refuse(request, as_lasting(rc),
                           "cannot start a thread for interval=", "raise the JVM's limit on threads")
                  : 0;
}

static int serve_map(struct request *request)
{
    struct options *options = &request->options;
    int rc = collect(request);
    if (rc < 0)
        return rc;
    if (request->at_startup) {
        if (options->interval_ms < 0)
            options->interval_ms = STARTUP_INTERVAL_MS;
        return keep(request, true);
    }
    if (request->reply >= 0 && strcmp(options->file, "-") == 0) {
        rc = table_write(&options->style, MAP_WHOLE_LINES, send_lines, &request->reply);
        return rc < 0 ? refuse(request, rc, "cannot send the map", NULL) : 0;
    }
    rc = map_thread_write(options, &request->status);
    return rc < 0 ? rc : keep(request, false);
}

static int serve_history(struct request *request)
{
    if (request->reply < 0)
        return refuse(request, -EINVAL, "the option history needs reply=", "use perf-java record");
    int64_t stream = streams_open(request->reply, request->options.with_code);
    if (stream == -EBUSY)
        return refuse(request, -EBUSY, "8 recordings of this JVM are running already", "end one first");
    if (stream < 0)
        return refuse(request, as_lasting((int)stream), "cannot start the history",
                      "raise the JVM's limit on threads or files");
    request->stream = stream;
    if (request->at_startup)
        startup_stream = stream;
    return collect(request);
}

/* This needs no code events, and so no replay. */
static int serve_allocations(struct request *request)
{
    if (request->reply < 0)
        return refuse(request, -EINVAL, "each of allocations= and live= needs reply=",
                      "use perf-java record -e alloc, or -e live");
    int rc = vm_prepare();
    if (rc < 0)
        return refuse_events(request, rc);
    if (!request->at_startup) {
        rc = allocation_stream_open(request->reply,
                                    (struct sample_intervals){ request->options.allocation_interval,
                                                               request->options.live_interval });
    } else if (waiting.reply < 0) {
        waiting = (struct request){ request->options, .reply = request->reply };
        request->reply = -1;
    } else {
        rc = -EBUSY;
    }
    if (rc == -EBUSY || rc == -EAGAIN)
        return refuse(request, rc, "a recording of its allocations is running already", "end that one first");
    if (rc < 0)
        return refuse(request, rc, "cannot start to sample allocations",
                      "raise the JVM's limit on threads or files");
    request->is_answered_later = true;
    return 0;
}

/* This asks nothing of the JVM, so it can begin before that runs. */
static int serve_native_memory(struct request *request)
{
    if (request->reply < 0)
        return refuse(request, -EINVAL,
                      "the option nativemem= needs reply=", "use perf-java record -e nativemem");
    int rc = native_memory_stream_open(request->reply, request->options.allocation_interval);
    if (rc == -EBUSY || rc == -EAGAIN)
        return refuse(request, rc, "a recording of its native memory is running already",
                      "end that one first");
    if (rc < 0)
        return refuse(request, rc, "cannot start to sample native memory",
                      "raise the JVM's limit on threads or files");
    request->is_answered_later = true;
    if (request->at_startup)
        native_memory_stream_await_start(ALLOCATIONS_PATIENCE);
    return 0;
}

static int serve(struct request *request)
{
    enum action action = request->options.action;
    if (ended)
        return refuse_events(request, -ESHUTDOWN);
    if (action == ACTION_ALLOCATIONS)
        return serve_allocations(request);
    if (action == ACTION_NATIVE_MEMORY)
        return serve_native_memory(request);
    if (action == ACTION_STOP)
        stop_everything();
    if (action == ACTION_GIVE_BACK)
        map_thread_take_back();
    if (action != ACTION_MAP && action != ACTION_HISTORY)
        return 0;
    if (request->options.safe_builds_only && vm_has_known_crashes())
        return refuse(request, -EPERM, KNOWN_CRASH, KNOWN_CRASH_REMEDY);
    return action == ACTION_HISTORY ? serve_history(request) : serve_map(request);
}

static void answer(struct request *request)
{
    struct wire_status *status = &request->status;
    table_describe(status);
    status->active = requests_is_active();
    status->recordings =
        (uint16_t)(streams_count() + allocation_stream_is_open() + native_memory_stream_is_open());
    status->interval_ms = map_thread_interval_ms();
    status->is_without_jvmti = !vm_has_environment();
    if (request->stream)
        streams_put(request->stream, WIRE_STATUS, clock_now(), status, sizeof(*status), NULL, 0);
    else if (!request->is_answered_later)
        channel_send_record(request->reply, WIRE_STATUS, status, sizeof(*status));
    close(request->reply);
}

int requests_serve(const char *option_list, bool at_startup)
{
    _Static_assert(sizeof(((struct wire_status *)0)->message) >= OPTIONS_ERROR_MAX, "it takes those errors");
    struct request request = { .at_startup = at_startup, .reply = -1 };
    int rc = options_parse(option_list, &request.options, request.status.message);
    if (request.options.reply[0]) {
        /* If nobody listens, the command has timed out or was killed. Then nothing must happen. */
        request.reply = channel_connect(request.options.reply);
        if (request.reply < 0)
            return -request.reply;
    }

    pthread_mutex_lock(&turn);
    if (rc == 0)
        rc = serve(&request);
    request.status.error = -rc;
    if (request.reply >= 0)
        answer(&request);
    else if (rc < 0)
        runtime_warn(request.status.message);
    pthread_mutex_unlock(&turn);
    return request.options.reply[0] ? AGENT_ANSWERED : -rc;
}

bool requests_follow_code(void)
{
    return streams_are_flowing() || has_table();
}

bool requests_is_active(void)
{
    return requests_follow_code() || allocation_stream_is_open() || native_memory_stream_is_open();
}

void requests_drop_idle_events(void)
{
    if (!listens_for_history || streams_are_flowing() || pthread_mutex_trylock(&turn) != 0)
        return;
    if (!ended)
        listen_for(streams_are_flowing());
    pthread_mutex_unlock(&turn);
}

/* Some blobs and the first compiled methods are announced by a replay only. */
void requests_vm_started(void)
{
    pthread_mutex_lock(&turn);
    if (requests_follow_code()) {
        if (events_replay(startup_stream) == 0)
            map_thread_write_configured();
        else
            stop(END_REFUSED, NO_STREAM);
    }
    if (waiting.reply >= 0) {
        waiting.status.error = -serve_allocations(&waiting);
        answer(&waiting);
        waiting.reply = -1;
        allocation_stream_await_start(ALLOCATIONS_PATIENCE);
    }
    pthread_mutex_unlock(&turn);
}

/* Waits for a dump in progress, which would otherwise leave its temporary file behind. */
void requests_vm_ending(void)
{
    if (!runtime_lock_within(&turn, EXIT_PATIENCE))
        return;
    ended = true;
    allocation_stream_end(END_JVM_EXIT, EXIT_PATIENCE);
    map_thread_exit();
    streams_end(END_JVM_EXIT, NO_STREAM, EXIT_PATIENCE);
    pthread_mutex_unlock(&turn);
}

void requests_retire(char *handover)
{
    _Static_assert(HANDOVER_MAX > MAP_CONFIG_MAX + 32, "the configuration and the cap");
    struct wire_status status;
    pthread_mutex_lock(&turn);
    table_describe(&status);
    *handover = '\0';
    if (status.active)
        map_thread_config(handover +
                          snprintf(handover, 32, "maxmem=%llu,", (unsigned long long)status.memory_cap));
    stop_everything();
    pthread_mutex_unlock(&turn);
}

void requests_inherit(const char *handover)
{
    struct request request = { .reply = -1 };
    if (!*handover)
        return;
    pthread_mutex_lock(&turn);
    int rc = options_parse(handover, &request.options, request.status.message);
    if (rc == 0)
        rc = collect(&request);
    if (rc == 0 && request.options.interval_ms >= 0)
        rc = keep(&request, true);
    if (rc < 0)
        runtime_warn(request.status.message);
    pthread_mutex_unlock(&turn);
}
