#include "attach/cli/recording_quality.h"

#include <inttypes.h>

#include "attach/base/collections.h"
#include "attach/cli/console.h"

/* Below this percentage a remedy is not worth its trouble. */
#define NOTABLE 1

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_share(const char *label, uint64_t part, uint64_t whole, const char *remedy)
{
    fprintf(stderr, "  %-18s %8" PRIu64 " %6.1f%%%s%s\n", label, part, percent(part, whole),
            remedy ? "  " : "", remedy ? remedy : "");
}

static void print_problem(const char *label, uint64_t part, uint64_t whole, const char *remedy)
{
    print_share(label, part, whole, percent(part, whole) >= NOTABLE ? remedy : NULL);
}

void quality_print(const struct sample_counts *counts, const char *path, const struct sampling *sampling,
                   bool is_exact)
{
    uint64_t samples = counts->samples;
    say("%" PRIu64 " samples in %s%s", samples, path,
        samples ? "" : "; the JVM was idle, so record for longer or under load");
    if (samples == 0)
        return;
    print_share("in generated code", counts->generated, samples, NULL);
    print_share("  of those, named", counts->named, counts->generated,
                percent(counts->generated - counts->named, counts->generated) >= NOTABLE
                    ? "the code history has gaps: see any warning above"
                    : NULL);
    if (sampling->stacks == STACKS_COPY) {
        print_problem("broken stacks", counts->broken, samples,
                      "try -XX:+PreserveFramePointer with --stacks fp");
        print_problem("truncated stacks", counts->truncated, samples,
                      sampling->stack_size < STACK_COPY_MAX
                          ? "raise --stack-size"
                          : "deeper than perf can copy: try -XX:+PreserveFramePointer with --stacks fp");
    } else if (sampling->stacks == STACKS_FP) {
        print_problem("broken stacks", counts->broken, samples, "use --stacks copy");
        print_problem("cut by max depth", counts->too_deep, samples,
                      "use --stacks copy, or raise kernel.perf_event_max_stack");
    }
    print_share("lost by perf", counts->lost, samples + counts->lost,
                counts->lost ? "lower -F or --stack-size" : NULL);
    print_share("misnamed by a map", counts->misnamed, samples,
                !counts->misnamed || is_exact
                    ? NULL
                    : "plain perf shows these wrong: use `perf-java report` or `flame`, or --jitdump");
}

void quality_warn_of_damage(const struct recording *recording)
{
    static const char *const reasons[] = {
        [END_STOPPED] = "was ended by `perf-java stop`, or by another version of perf-java",
        [END_OVERFLOW] = "was given up by the agent, as it was not read fast enough",
        [END_LIMIT] = "reached its size limit (raise --max-history)",
        [END_CUT] = "is cut short or damaged",
    };
    if (recording->perf.cut)
        say("warning: %s is cut short or damaged; using the samples before that point", recording->path);
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        const struct history *history = &recording->histories[i];
        if (history->end > END_JVM_EXIT)
            say("warning: the code history of JVM %d %s; Java code has names for the first %.1f s only",
                history->head.pid, reasons[history->end],
                history->ended > history->head.began ? (double)(history->ended - history->head.began) / 1e9
                                                     : 0);
    }
}
