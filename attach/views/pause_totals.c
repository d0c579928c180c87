#include "attach/views/pause_totals.h"

#include <inttypes.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

static void take_pause(void *context, const struct selected_pause *selected)
{
    struct pause_totals *totals = context;
    const struct jvm_pause *pause = &selected->pause;
    totals->count += pause->count;
    totals->length += selected->length_in_range;
    totals->has_coarse |= pause->is_coarse;
    hmput(totals->jvms, pause->pid, true);
    if (pause->count > 1 || pause->ended - pause->asked <= totals->longest)
        return;
    free(totals->operation);
    free(totals->cause);
    totals->longest = pause->ended - pause->asked;
    totals->longest_reach = pause->reached - pause->asked;
    totals->operation = must_format("%s", pause->operation);
    totals->cause = must_format("%s", pause->cause);
}

struct sample_sink pause_totals_sink(struct pause_totals *totals)
{
    return (struct sample_sink){ .context = totals, .take_pause = take_pause };
}

static double milliseconds(uint64_t time)
{
    return (double)time / MILLISECOND;
}

static const char *longest_in_words(const struct pause_totals *totals, char out[TEXT_SIZE])
{
    const char *operation = totals->operation, *cause = totals->cause;
    if (!totals->longest)
        return "";
    return text_format(
        out, "; the longest%s took %.1f ms%s%s", totals->has_coarse ? " that was seen alone" : "",
        milliseconds(totals->longest),
        *operation || *cause ? TEXT(" (%s%s%s)", operation, *operation && *cause ? ", " : "", cause) : "",
        totals->longest_reach > totals->longest / 2 && totals->longest_reach >= MILLISECOND
            ? TEXT(", %.1f of them to stop the threads", milliseconds(totals->longest_reach))
            : "");
}

const char *pause_totals_in_words(const struct pause_totals *totals, uint64_t length, char out[TEXT_SIZE])
{
    char longest[TEXT_SIZE];
    size_t jvms = hmlenu(totals->jvms);
    if (jvms == 0 || length == 0)
        return "";
    return text_format(out, "%" PRIu64 "%s, %.1f ms in all, %.1f%% of %s time%s%s", totals->count,
                       jvms > 1 ? TEXT(" in %zu JVMs", jvms) : "", milliseconds(totals->length),
                       100 * (double)totals->length / (double)length / (double)jvms,
                       jvms > 1 ? "their" : "the", longest_in_words(totals, longest),
                       totals->has_coarse ? "; coarse, as they come from the JVM's counters" : "");
}

void pause_totals_free(struct pause_totals *totals)
{
    hmfree(totals->jvms);
    free(totals->operation);
    free(totals->cause);
}
