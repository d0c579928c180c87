/* The source for all other events and options: what `perf record` writes, read as it comes. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/events/kernel/perf_command.h"
#include "attach/events/kernel/record_queue.h"
#include "attach/events/kernel/rings.h"
#include "attach/perf/program.h"
#include "attach/perf/reader.h"
#include "attach/perf/record_parser.h"

#define READ_INTERVAL (5 * MILLISECOND)
#define FINISH_TIMEOUT (600 * SECOND)

/* When perf has written nothing for this long, it holds nothing older back. */
#define QUIET_TIME (50 * MILLISECOND)

/* So that the agents get their turn. */
#define BYTES_IN_A_ROW ((uint64_t)16 << 20)

/* Past this backlog samples are counted as lost, which is far quicker than walking them. */
#define WALKED_BACKLOG_MAX (BACKLOG_MAX / 2)

/* perf's events end a moment before their process counts as ended. */
#define DYING_TIME SECOND

struct perf_source {
    struct source source;
    struct perf_command perf;
    bool ends_itself;
    struct perf_reader reader;
    struct record_queue queue;
    uint64_t last_read, stopped;
    int *cpus; /* an stb array: those that were online when perf started, which are all that it samples */
};

static uint64_t backlog_of(const struct perf_source *perf)
{
    struct stat status;
    return fstat(perf->perf.output, &status) == 0
               ? (uint64_t)status.st_size - perf_reader_position(&perf->reader)
               : 0;
}

static void report_loss(struct perf_source *perf, uint64_t count)
{
    struct {
        struct perf_event_header header;
        uint64_t id, count, trailer[8];
    } loss = { { PERF_RECORD_LOST }, 0, count };
    loss.header.size = (uint16_t)(sizeof(loss) - sizeof(loss.trailer) +
                                  perf_trailer_size(&perf->reader.header.events[0].attr));
    if (count > 0)
        record_queue_add(&perf->queue, &loss.header, loss.header.size);
}

/* Returns true if all that perf has written so far is read. */
static bool read_records(struct perf_source *perf)
{
    uint64_t start = perf_reader_position(&perf->reader), dropped = 0;
    bool is_behind = backlog_of(perf) > WALKED_BACKLOG_MAX;
    const struct perf_event_header *record;
    while ((record = perf_reader_follow(&perf->reader))) {
        if (is_behind && record->type == PERF_RECORD_SAMPLE)
            dropped++;
        else
            record_queue_add(&perf->queue, record, perf->reader.record_size);
        if (perf_reader_position(&perf->reader) - start > BYTES_IN_A_ROW)
            break;
    }
    report_loss(perf, dropped);
    if (perf_reader_position(&perf->reader) > start) {
        perf->last_read = clock_now();
        perf_command_release(&perf->perf, perf->reader.data.offset, perf_reader_position(&perf->reader));
    }
    return !record;
}

/* When the target ends first, perf ends its own child with SIGTERM, and passes that on. */
static int conclude(struct perf_source *perf, struct error *err)
{
    int status = perf->perf.status;
    if (status != 0 && status != 128 + SIGTERM)
        return perf_explain_end(status, perf->perf.log, err);
    if (!perf_reader_follow_to_end(&perf->reader))
        return fail(err, -EPROTO, "perf record wrote something that cannot be read",
                    "try without the options for perf, or with another version of it");
    if (perf->stopped || perf->ends_itself)
        return 0;
    for (size_t i = 0; i < arrlenu(perf->perf.targets); i++) {
        wait_readable(perf->perf.targets[i].pidfd, clock_now() + DYING_TIME);
        if (process_refresh(&perf->perf.targets[i]) == 0)
            return perf_explain_end(status, perf->perf.log, err);
    }
    return 0;
}

static int pass_on(struct source *source, uint64_t now, source_record_handler *take, void *context,
                   struct error *err)
{
    struct perf_source *perf = (struct perf_source *)source;
    (void)now;
    perf->queue.take = take;
    perf->queue.context = context;
    bool has_ended = perf_command_has_ended(&perf->perf), is_read = read_records(perf);
    source->interval = is_read ? READ_INTERVAL : 0;
    if (is_read && (has_ended || clock_now() > perf->last_read + QUIET_TIME))
        record_queue_pass_until(&perf->queue, UINT64_MAX);
    if (is_read && has_ended)
        return conclude(perf, err);
    /* Either perf is finishing, or the rest cannot be read. */
    if (perf->reader.cut)
        perf_command_stop(&perf->perf);
    if (perf->stopped && clock_now() > perf->stopped + FINISH_TIMEOUT)
        return fail(err, -ETIMEDOUT, "perf record did not finish within ten minutes, and was killed", NULL);
    return 1;
}

static bool has_new_cpu(const struct perf_source *perf)
{
    int *cpus = online_cpus();
    size_t known = 0;
    for (size_t i = 0; i < arrlenu(cpus); i++)
        for (size_t j = 0; j < arrlenu(perf->cpus); j++)
            known += cpus[i] == perf->cpus[j];
    bool has_new = known < arrlenu(cpus);
    arrfree(cpus);
    return has_new;
}

static void stop(struct source *source, uint64_t time)
{
    struct perf_source *perf = (struct perf_source *)source;
    (void)time;
    perf->stopped = clock_now();
    source->facts.has_missed_cpu = has_new_cpu(perf);
    perf_command_stop(&perf->perf);
}

static void close_source(struct source *source)
{
    struct perf_source *perf = (struct perf_source *)source;
    perf_command_close(&perf->perf);
    perf_reader_close(&perf->reader);
    record_queue_free(&perf->queue);
    arrfree(perf->cpus);
    free(perf);
}

static int open_output(struct perf_source *perf, struct error *err)
{
    int fd = open(files_fd_path(perf->perf.output, NULL).text, O_RDONLY | O_CLOEXEC);
    int rc = perf_reader_open(&perf->reader, fd, "perf's output", err);
    for (size_t i = 0; rc == 0 && i < arrlenu(perf->reader.header.events); i++)
        if (perf->reader.header.events[i].attr.write_backward)
            rc = fail(err, -EINVAL, "perf would overwrite its buffers, which cannot be read as they fill",
                      "leave out overwrite");
    return rc;
}

int perf_source_start(struct source **source, const struct source_setup *setup, struct error *err)
{
    struct perf_source *perf = must_calloc(1, sizeof(*perf));
    perf->source = (struct source){ &perf->reader.header, { .by_perf = true }, READ_INTERVAL,
                                    .pass_on = pass_on,   .stop = stop,        .close = close_source };
    perf->reader.in.fd = -1;
    perf->cpus = online_cpus();
    perf->queue.header = &perf->reader.header;
    perf->ends_itself = perf_has_option(setup->sampling->perf_options, "--max-size", 6);
    int rc = perf_command_start(&perf->perf, setup, &perf->source.facts, err);
    perf->source.child = perf->perf.pid;
    if (rc == 0)
        rc = open_output(perf, err);
    if (rc < 0)
        close_source(&perf->source);
    else
        *source = &perf->source;
    return rc;
}
