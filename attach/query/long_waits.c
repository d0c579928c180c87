#include "attach/query/long_waits.h"

#include "attach/base/collections.h"
#include "attach/store/wait_fields.h"

void long_waits_find(struct long_waits *waits, struct perf_reader *reader)
{
    perf_reader_rewind(reader);
    for (const struct perf_event_header *record; (record = perf_reader_next(reader));) {
        struct perf_sample sample;
        if (!perf_parse_sample(&reader->header, record, &sample))
            continue;
        struct time_span wait = wait_fields_read(record, &sample).wait;
        struct wait_key key = { sample.pid, sample.tid, wait.start };
        if (wait.length >= waits->least)
            hmput(waits->found, key, true);
    }
}

bool long_waits_include(struct long_waits *waits, const struct perf_sample *sample, struct time_span wait)
{
    struct wait_key key = { sample->pid, sample->tid, wait.start };
    return wait.length >= waits->least || (wait.length > 0 && hmgeti(waits->found, key) >= 0);
}

void long_waits_free(struct long_waits *waits)
{
    if (waits)
        hmfree(waits->found);
    free(waits);
}
