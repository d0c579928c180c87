#include "attach/events/kernel/counted_event.h"

#include <sys/mman.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/events/kernel/perf_command.h"
#include "attach/perf/event_list.h"
#include "attach/perf/features.h"
#include "attach/perf/program.h"
#include "attach/perf/reader.h"

#define TRIAL_TIMEOUT (30 * SECOND)

static bool is_period_at_most(char *const *options)
{
    if (!options[0])
        return true;
    bool is_apart = strcmp(options[0], "-c") == 0 || strcmp(options[0], "--count") == 0;
    if (is_apart)
        return options[1] && !options[2];
    return !options[1] && (perf_has_option(options, "-c", 2) || perf_has_option(options, "--count", 7));
}

/* Records a command that does nothing. Returns the file, or -1. */
static int try_with_perf(const struct sampling *sampling)
{
    int output = memfd_create("perf's trial", MFD_CLOEXEC);
    char **words = NULL;
    add_words(&words, "perf", "record", "--no-bpf-event", "--no-buildid", "--mmap-pages=1", "-o",
              "/proc/self/fd/3", "--count=1", "-e", sampling->perf_event, NULL);
    add_word_list(&words, sampling->perf_options);
    add_words(&words, "--", "/bin/sh", "-c", ":", NULL);
    struct subprocess_setup setup = { { TO_NULL, TO_NULL, TO_NULL, output },
                                      .own_group = true,
                                      .dies_with_us = true };
    struct error ignored; /* perf_source meets the same, and explains it */
    pid_t perf = output < 0 ? -1 : perf_start(words, &setup, &ignored);
    if (perf < 0 || subprocess_wait_until(perf, clock_now() + TRIAL_TIMEOUT) != 0)
        close_fd(&output);
    free_strings(words);
    return output;
}

bool counted_event_resolve(struct counted_event *event, const struct sampling *sampling)
{
    *event = (struct counted_event){ 0 };
    if (!sampling->perf_event || sampling->frequency || strpbrk(sampling->perf_event, ",{/*?") ||
        event_list_mix(sampling->perf_event) != EVENTS_COUNTED || !is_period_at_most(sampling->perf_options))
        return false;
    struct perf_reader reader;
    struct error ignored;
    if (perf_reader_open(&reader, try_with_perf(sampling), "", &ignored) == 0 &&
        arrlen(reader.header.events) == 1) {
        const char *tracing_data = reader.header.features[PERF_FEATURE_TRACING_DATA];
        event->attr = reader.header.events[0].attr;
        event->name = perf_features_event_name(&reader.header, 0);
        append_bytes(&event->tracing_data, tracing_data, arrlenu(tracing_data));
    }
    perf_reader_close(&reader);
    return event->name &&
           (event->attr.type == PERF_TYPE_SOFTWARE || event->attr.type == PERF_TYPE_TRACEPOINT);
}

void counted_event_free(struct counted_event *event)
{
    free(event->name);
    arrfree(event->tracing_data);
}
