#include "attach/cli/recording_quality.h"

#include <inttypes.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/cli/console.h"
#include "attach/events/kernel/sampling_limits.h"
#include "attach/os/own_limits.h"

/* Below this percentage a remedy is not worth its trouble. */
#define NOTABLE 1

#define BROKEN_NOTE "their older callers could not be proved; the frames shown are right"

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
static bool has_cpu_gap(const struct recording_facts *facts)
{
    double used = (double)total(facts->cpu.used), gap = used - (double)facts->cpu.sampled;
    double period = facts->samples ? (double)facts->cpu.sampled / (double)facts->samples : 0;
    return gap > 50 * MILLISECOND && gap > used / 10 && gap * gap > 9 * used * period;
}

static void explain_cpu_gap(const struct sample_counts *counts, const struct recording_facts *facts)
{
    uint64_t gap = total(facts->cpu.used) - facts->cpu.sampled;
    uint64_t in_kernel = facts->source.without_kernel ? facts->cpu.used.system : 0;
    if (percent(counts->lost, counts->samples) >= NOTABLE || in_kernel >= gap / 2 ||
        facts->source.threads_left_out || facts->source.has_missed_cpu)
        return; /* each of these has its own line */
    if (facts->throttled)
        warn("CPU time is missing, because the kernel paused sampling %" PRIu64 " times; lower -F",
             facts->throttled);
    else if (gap <= facts->source.late_cpus * SECOND)
        warn("CPU time is missing: a CPU came online, and sampling there began a moment later");
    else if (facts->source.by_perf)
        warn("CPU time is missing: perf gives each thread its own clock, which misses threads that live "
             "briefly; leave out -e and perf's options");
    else if (facts->source.per_thread.code)
        warn("CPU time is missing, most likely that of threads that live briefly");
    else
        warn("CPU time is missing: the clock cannot tick while interrupts are off, or while a hypervisor "
             "holds the CPU");
}

static void print_event(const struct sample_counts *counts, const struct recording *recording)
{
    char *shown = printable(recording->about.event);
    fprintf(stderr, "  %-18s %8" PRIu64 " %7s  of %s\n", TEXT("%ss", count_unit_name(recording->about.unit)),
            counts->weight, "", shown);
    free(shown);
}

static void print_cpu_time(const struct recording_facts *facts)
{
    uint64_t used = total(facts->cpu.used);
    if (facts->is_clock && used > 0)
        print_share("CPU ms sampled", facts->cpu.sampled / MILLISECOND, used / MILLISECOND,
                    TEXT("of the JVM's %" PRIu64, used / MILLISECOND));
}

static void say_what_was_not_seen(const struct sample_counts *counts, const struct recording_facts *facts)
{
    const struct source_facts *source = &facts->source;
    if (source->without_kernel && facts->is_clock && total(facts->cpu.used) > 0)
        warn("time in the kernel is missing (%.0f%% of the JVM's); " KERNEL_REMEDY,
             percent(facts->cpu.used.system, total(facts->cpu.used)));
    else if (source->without_kernel)
        warn("%s in the kernel is missing; " KERNEL_REMEDY, facts->is_clock ? "time" : "what happens");
    if (facts->lacks_kernel_stacks)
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
    if (facts->is_clock && !facts->early_end.code && has_cpu_gap(facts))
        explain_cpu_gap(counts, facts);
    if (source->per_thread.code)
        warn("each thread had its own clock, which undercounts threads that live briefly: %s",
             ERROR_SENTENCE(&source->per_thread));
}

static const char *why_empty(const struct recorder *recorder)
{
    const struct recording_facts *facts = &recorder->facts;
    if (facts->early_end.code)
        return "";
    if (recorder->sampling.made == EVENT_LOCK)
        return "; no thread was seen waiting for a lock, so try -e wall for what they do wait for";
    if (facts->source.without_kernel && !facts->is_clock)
        return "; the event did not happen outside the kernel, which is all that this user may sample";
    if (!facts->is_clock)
        return "; the event did not happen, so record for longer or under load";
    return has_cpu_gap(facts) ? "" : "; the JVM was idle, so record for longer or under load";
}

static const char *remedy_for_frame_pointers(const struct recording_facts *facts)
{
    return facts->can_walk               ? "use --stacks copy"
           : facts->keeps_frame_pointers ? "some native code keeps no frame pointers"
                                         : "start the JVM with -XX:+PreserveFramePointer";
}

static const char *remedy_for_truncation(const struct recorder *recorder)
{
    if (recorder->sampling.stack_size < STACK_COPY_MAX)
        return "raise --stack-size";
    if (recorder->sampling.event || recorder->facts.source.by_perf)
        return "only the default event reads on beyond 64 KiB of a stack: leave out -e and perf's options";
    if (!own_right_to_real_time())
        return "reading on beyond 64 KiB of a stack needs to go first: run as root (in a container, with "
               "CAP_SYS_NICE)";
    return "deeper than can be read: try -XX:+PreserveFramePointer with --stacks fp, and " MAX_STACK_REMEDY;
}

static void print_shares(const struct sample_counts *counts, const struct recorder *recorder, bool is_exact)
{
    const struct sampling *sampling = &recorder->sampling;
    uint64_t samples = counts->samples;
    print_cpu_time(&recorder->facts);
    print_share("in generated code", counts->generated, samples, NULL);
    note_share("generated code without a name", counts->generated - counts->named, counts->generated);
    print_share("  of those, named", counts->named, counts->generated,
                percent(counts->generated - counts->named, counts->generated) >= NOTABLE
                    ? "the code history has gaps: see any warning above"
                    : NULL);
    if (sampling->stacks == STACKS_COPY) {
        print_problem("broken stacks", counts->broken, samples, BROKEN_NOTE);
        print_problem("truncated stacks", counts->truncated, samples, remedy_for_truncation(recorder));
    } else if (sampling->stacks == STACKS_FP) {
        print_problem("broken stacks", counts->broken, samples, remedy_for_frame_pointers(&recorder->facts));
        print_problem("cut by max depth", counts->too_deep, samples,
                      recorder->facts.can_walk ? "use --stacks copy, or " MAX_STACK_REMEDY
                                               : MAX_STACK_REMEDY);
    }
    const char *fewer = recorder->facts.has_frequency
                            ? "lower -F or --stack-size"
                            : "lower --stack-size, or take fewer events with `-- -c 10`";
    note_share("samples lost", counts->lost, samples + counts->lost);
    print_share("lost by perf", counts->lost, samples + counts->lost,
                !counts->lost                            ? NULL
                : recorder->facts.source.has_small_rings ? TEXT(LOCKING_REMEDY "; or %s", fewer)
                                                         : fewer);
    print_share("misnamed by a map", counts->misnamed, samples,
                !counts->misnamed || is_exact
                    ? NULL
                    : "plain perf shows these wrong: use `perf-java report` or `flame`, or --jitdump");
}

static void print_allocation_shares(const struct sample_counts *counts, const struct recording_facts *facts)
{
    print_problem("truncated stacks", counts->truncated, counts->weight, NULL);
    note_share("samples lost", facts->lost_allocations, counts->samples + facts->lost_allocations);
    print_share("lost by the agent", facts->lost_allocations, counts->samples + facts->lost_allocations,
                facts->lost_allocations ? "their bytes are missing: raise --interval" : NULL);
}

static void print_waits(const struct sample_counts *counts, const struct recorder *recorder)
{
    if (recorder->sampling.made == EVENT_WALL) {
        static const char *const labels[STATE_COUNT] = { "running", "waiting for a CPU", "waiting for a lock",
                                                         "other waits" };
        for (int state = 0; state < STATE_COUNT; state++)
            print_share(labels[state], counts->by_state[state], counts->weight, NULL);
    }
    print_problem("broken stacks", counts->broken, counts->weight, BROKEN_NOTE);
    if (counts->truncated)
        print_problem("truncated stacks", counts->truncated, counts->weight, NULL);
    if (counts->lost)
        warn("%" PRIu64 " samples of running threads were lost; lower -F or --stack-size", counts->lost);
}

char **quality_print(const struct sample_counts *counts, const struct recorder *recorder,
                     const struct recording *recording, bool is_exact)
{
    const struct recording_facts *facts = &recorder->facts;
    caveats = NULL;
    if (!recording)
        say("0 samples, so %s is still the earlier recording%s", recorder->path, why_empty(recorder));
    else
        say("%" PRIu64 " samples in %s%s", counts->samples, recorder->path,
            counts->samples ? "" : why_empty(recorder));
    if (counts->samples > 0) {
        print_event(counts, recording);
        if (recorder->sampling.made == EVENT_ALLOC)
            print_allocation_shares(counts, facts);
        else if (made_event_is_of_waits(recorder->sampling.made))
            print_waits(counts, recorder);
        else
            print_shares(counts, recorder, is_exact);
    }
    say_what_was_not_seen(counts, facts);
    return caveats;
}

char **quality_print_start(const struct recorder *recorder)
{
    caveats = NULL;
    say("recording into %s; view it with `perf-java flame -i %s --from=-10m`", recorder->path,
        recorder->path);
    say_what_was_not_seen(&(struct sample_counts){ 0 }, &recorder->facts);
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
    size_t count = arrlenu(recording->nameless);
    if (count > 0)
        say("warning: %s%s has no names, since the one that ran is not provably here; open %s where it was "
            "made, or "
            "record again with `perf-java record`, which stores all names",
            recording->nameless[0], count > 1 ? TEXT(" (one of %zu such files)", count) : "",
            recording->path);
}
