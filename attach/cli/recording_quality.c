#include "attach/cli/recording_quality.h"

#include <inttypes.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/shell_word.h"
#include "attach/cli/console.h"
#include "attach/events/kernel/sampling_limits.h"
#include "attach/os/own_limits.h"
#include "attach/record/event_set.h"

/* Below this percentage a remedy is not worth its trouble. */
#define NOTABLE 1

#define BROKEN_NOTE "their outer callers were not found; the frames shown are right"

#define MAX_STACK_REMEDY "raise kernel.perf_event_max_stack"

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_share(const char *label, uint64_t part, uint64_t whole, const char *remedy)
{
    fprintf(stderr, "  %-18s %8" PRIu64 " %6.1f%%%s%s\n", label, part, percent(part, whole),
            remedy ? "  " : "", remedy ? remedy : "");
}

/* What quality_print has warned of so far. */
static char **caveats;

#define warn(...) (arrput(caveats, must_format(__VA_ARGS__)), say("%s", arrlast(caveats)))

static void note_share(const char *label, uint64_t part, uint64_t whole)
{
    if (percent(part, whole) >= NOTABLE)
        arrput(caveats, must_format("%s: %.1f%%", label, percent(part, whole)));
}

static void print_problem(const char *label, uint64_t part, uint64_t whole, const char *remedy)
{
    note_share(label, part, whole);
    print_share(label, part, whole, percent(part, whole) >= NOTABLE ? remedy : NULL);
}

static uint64_t total(struct cpu_time time)
{
    return time.user + time.system;
}

/* /proc counts in steps of 10 ms, and the number of samples varies by about its square root. */
static bool has_cpu_gap(const struct sample_counts *counts, const struct record_result *result)
{
    double used = (double)total(result->cpu.used), gap = used - (double)result->cpu.sampled;
    uint64_t samples = counts->of[EVENT_KERNEL].samples;
    double period = samples ? (double)result->cpu.sampled / (double)samples : 0;
    return gap > 50 * MILLISECOND && gap > used / 10 && gap * gap > 9 * used * period;
}

static void explain_cpu_gap(const struct sample_counts *counts, const struct record_result *result)
{
    uint64_t gap = total(result->cpu.used) - result->cpu.sampled;
    uint64_t in_kernel = result->report.source.without_kernel ? result->cpu.used.system : 0;
    if (percent(counts->lost, counts->samples) >= NOTABLE || in_kernel >= gap / 2 ||
        result->report.source.threads_left_out || result->report.source.has_missed_cpu)
        return; /* each of these has its own line */
    if (result->report.source.throttled)
        warn("CPU time is missing, because the kernel paused sampling %" PRIu64 " times; lower -F",
             result->report.source.throttled);
    else if (gap <= result->report.source.late_cpus * SECOND)
        warn("CPU time is missing: a CPU came online, and sampling there began a moment later");
    else if (result->report.source.by_perf)
        warn("CPU time is missing: perf gives each thread its own clock, which misses threads that live "
             "briefly; leave out -e and perf's options");
    else if (result->report.source.per_thread.code)
        warn("CPU time is missing, most likely that of threads that live briefly");
    else
        warn("CPU time is missing: the clock cannot tick while interrupts are off, or while a hypervisor "
             "holds the CPU");
}

static void print_total(enum count_unit unit, uint64_t weight, const char *event)
{
    char *shown = printable(event);
    fprintf(stderr, "  %-18s %8" PRIu64 " %7s  of %s\n", TEXT("%ss", count_unit_name(unit)), weight, "",
            shown);
    free(shown);
}

static void print_cpu_time(const struct record_result *result)
{
    uint64_t used = total(result->cpu.used);
    if (result->report.source.is_clock && used > 0)
        print_share("CPU ms sampled", result->cpu.sampled / MILLISECOND, used / MILLISECOND,
                    TEXT("of the JVM's %" PRIu64, used / MILLISECOND));
}

static void say_what_was_not_seen(const struct sample_counts *counts, const struct record_result *result)
{
    const struct source_facts *source = &result->report.source;
    if (source->without_kernel && result->report.source.is_clock && total(result->cpu.used) > 0)
        warn("time in the kernel is missing (%.0f%% of the JVM's); " KERNEL_REMEDY,
             percent(result->cpu.used.system, total(result->cpu.used)));
    else if (source->without_kernel)
        warn("%s in the kernel is missing; " KERNEL_REMEDY,
             result->report.source.is_clock ? "time" : "what happens");
    if (result->report.lacks_kernel_stacks)
        warn("a waiting thread shows only the kernel function that it sleeps in; for all, run as root (in a "
             "container, with CAP_SYS_ADMIN)");
    if (source->threads_left_out)
        warn("the %zu threads that had used the least CPU were left out, for lack of file "
             "descriptors; " DESCRIPTORS_REMEDY,
             source->threads_left_out);
    if (source->has_missed_cpu)
        warn("a CPU that came online meanwhile was not sampled%s",
             source->by_perf ? ", since perf keeps to the CPUs that it starts with; record again"
                             : " in full, for lack of locked memory or file descriptors; raise `ulimit -l` "
                               "and `ulimit -Hn`");
    if (result->report.source.is_clock && !result->early_end.code && has_cpu_gap(counts, result))
        explain_cpu_gap(counts, result);
    if (source->per_thread.code)
        warn("each thread had its own clock, which undercounts threads that live briefly: %s",
             ERROR_SENTENCE(&source->per_thread));
}

static const char *why_empty(const struct sample_counts *counts, const struct record_result *result)
{
    if (result->early_end.code)
        return "";
    if (result->events->type == EVENT_LOCK)
        return "; no thread was seen waiting for a lock, so try -e wall for what they do wait for";
    if (result->events->type == EVENT_NATIVEMEM)
        return "; all sampled blocks were freed, so record for longer, or lower --interval";
    if (result->events->type == EVENT_LIVE)
        return "; no sampled object is known to have survived a collection";
    if (result->report.source.without_kernel && !result->report.source.is_clock)
        return "; the event did not happen outside the kernel, which is all that this user may sample";
    if (!result->report.source.is_clock)
        return "; the event did not happen, so record for longer or under load";
    return has_cpu_gap(counts, result) ? "" : "; the JVM was idle, so record for longer or under load";
}

static const char *remedy_for_frame_pointers(const struct record_result *result)
{
    return result->can_walk               ? "use --stacks copy"
           : result->keeps_frame_pointers ? "some native code keeps no frame pointers"
                                          : "start the JVM with -XX:+PreserveFramePointer";
}

static const char *remedy_for_truncation(const struct sampling *sampling, const struct record_result *result)
{
    if (sampling->stack_size < STACK_COPY_MAX)
        return "raise --stack-size";
    if (sampling->perf_event || result->report.source.by_perf)
        return "perf's events copy at most 64 KiB of a stack: leave out -e and perf's options";
    if (!own_right_to_real_time())
        return "copying over 64 KiB of a stack needs real-time priority: run as root (in a container, with "
               "CAP_SYS_NICE)";
    return "deeper than can be read: try -XX:+PreserveFramePointer with --stacks fp, and " MAX_STACK_REMEDY;
}

static void print_kernel_event(const struct sample_counts *all, const struct sampling *sampling,
                               const struct record_result *result, const struct recording *recording,
                               bool is_exact)
{
    const struct event_counts *counts = &all->of[EVENT_KERNEL];
    const struct source_facts *source = &result->report.source;
    uint64_t samples = counts->samples;
    if (sampling->perf_event || source->by_perf)
        print_total(recording->about.unit, counts->weight, recording->about.event);
    else
        print_total(UNIT_SAMPLES, samples, source->without_kernel ? "cpu-clock:u" : "cpu-clock");
    print_cpu_time(result);
    print_share("in generated code", counts->generated, samples, NULL);
    note_share("generated code without a name", counts->generated - counts->named, counts->generated);
    print_share("  of those, named", counts->named, counts->generated,
                percent(counts->generated - counts->named, counts->generated) >= NOTABLE
                    ? "the code history has gaps: see any warning above"
                    : NULL);
    if (result->stacks == STACKS_COPY) {
        print_problem("broken stacks", counts->broken, samples, BROKEN_NOTE);
        print_problem("truncated stacks", counts->truncated, samples,
                      remedy_for_truncation(sampling, result));
    } else if (result->stacks == STACKS_FP) {
        print_problem("broken stacks", counts->broken, samples, remedy_for_frame_pointers(result));
        print_problem("cut by max depth", counts->too_deep, samples,
                      result->can_walk ? "use --stacks copy, or " MAX_STACK_REMEDY : MAX_STACK_REMEDY);
    }
    const char *fewer = source->has_frequency ? "lower -F or --stack-size"
                                              : "lower --stack-size, or take fewer events with `-- -c 10`";
    note_share("samples lost", all->lost, samples + all->lost);
    print_share("lost by perf", all->lost, samples + all->lost,
                !all->lost                ? NULL
                : source->has_small_rings ? TEXT(LOCKING_REMEDY "; or %s", fewer)
                                          : fewer);
    print_share("misnamed by a map", all->misnamed, samples,
                !all->misnamed || is_exact
                    ? NULL
                    : "plain perf shows these wrong: use `perf-java report` or `flame`, or --jitdump");
}

static void print_own_event(const struct sample_counts *all, enum event_type event,
                            const struct record_result *result)
{
    const struct producer_type *type = producer_types[event];
    const struct event_counts *counts = &all->of[event];
    uint64_t lost = result->report.lost[event];
    print_total(event_type_unit(event), counts->weight, event_type_name(event));
    for (size_t i = 0; type->needs_clock && i < STATE_COUNT; i++) {
        enum sample_state state = sample_states_in_order[i];
        if (counts->by_state[state])
            print_share(sample_state_name(state), counts->by_state[state], counts->weight, NULL);
    }
    if (counts->without_stack)
        print_problem("without a stack", counts->without_stack, counts->weight,
                      "they are counted, under " NO_STACK);
    if (type->needs_walk)
        print_problem("broken stacks", counts->broken, counts->weight, BROKEN_NOTE);
    if (counts->truncated || !type->needs_walk)
        print_problem("truncated stacks", counts->truncated, counts->weight, NULL);
    if (type->agent_options) {
        note_share("samples lost", lost, counts->samples + lost);
        print_share("lost by the agent", lost, counts->samples + lost,
                    !lost                  ? NULL
                    : event == EVENT_ALLOC ? "their bytes have no stack: raise --interval"
                                           : "their bytes are missing: raise --interval");
    }
    if (type->needs_clock && all->lost)
        warn("%" PRIu64 " samples of running threads were lost; lower -F or --stack-size", all->lost);
}

char **quality_print(const struct sample_counts *counts, const struct record_options *options,
                     const struct record_result *result, const struct recording *recording, bool is_exact)
{
    caveats = NULL;
    if (!recording)
        say("0 samples, so %s is still the earlier recording%s", options->path, why_empty(counts, result));
    else
        say("%" PRIu64 " samples in %s%s", counts->samples, options->path,
            counts->samples ? "" : why_empty(counts, result));
    for (size_t i = 0; recording && i < arrlenu(result->events); i++) {
        enum event_type event = result->events[i].type;
        if (counts->of[event].samples > 0 && event == EVENT_KERNEL)
            print_kernel_event(counts, &options->sampling, result, recording, is_exact);
        else if (counts->of[event].samples > 0)
            print_own_event(counts, event, result);
    }
    say_what_was_not_seen(counts, result);
    return caveats;
}

char **quality_print_start(const struct record_options *options, const struct record_result *result)
{
    caveats = NULL;
    char *path = shell_word(options->path);
    say("recording into %s; view it with `perf-java flame -i %s --from=-10m`", options->path, path);
    free(path);
    say_what_was_not_seen(&(struct sample_counts){ 0 }, result);
    return caveats;
}

void quality_warn_of_damage(const struct recording *recording)
{
    static const char *const reasons[] = {
        [END_STOPPED] = "was ended by `perf-java stop`, or by another version of perf-java",
        [END_OVERFLOW] = "was given up by the agent, as it was not read fast enough",
        [END_LIMIT] = "reached its size limit (raise --max-history)",
        [END_REFUSED] = "was given up by the agent, as the JVM refused to replay its code",
        [END_CUT] = "is cut short or damaged",
    };
    if (recording->has_foreign_directory)
        say("%s.java/ belongs to another recording, and is ignored", recording->path);
    if (recording->perf.cut)
        say("warning: %s is cut short or damaged; using the samples before that point", recording->path);
    else if (recording->names.is_cut)
        say("warning: %s.java/" NAMES_FILE " is cut short or damaged; some native frames have no names",
            recording->path);
    if (recording->has_lost_names)
        say("warning: " LOST_NAMES_WARNING, recording->path);
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        const struct history *history = &recording->histories[i];
        if (history->end > END_JVM_EXIT)
            say("warning: the code history of JVM %d %s; Java code has names for the first %.1f s only",
                history->head.pid, reasons[history->end],
                history->ended > history->head.began ? (double)(history->ended - history->head.began) / 1e9
                                                     : 0);
    }
}

void quality_warn_of_nameless(const struct recording *recording)
{
    if (recording->lacks_signatures)
        say(NO_SIGNATURES_WARNING, recording->path);
    size_t count = arrlenu(recording->nameless);
    if (count > 0)
        say("warning: %s%s has no names, since this machine's copy may not be the one that ran; open %s "
            "where it was "
            "made, or "
            "record again with `perf-java record`, which stores all names",
            recording->nameless[0], count > 1 ? TEXT(" (one of %zu such files)", count) : "",
            recording->path);
}
