#include "attach/query/sample_counts.h"

#include "attach/base/collections.h"
#include "attach/store/history/best_map.h"

/* Where code has to share addresses in a map, a sample in it weighs this much more than being a caller. */
#define LEAF_WEIGHT 1024

/* The best map is known only at the end, so the samples wait for it, summed by where they fell. */
struct hit {
    struct history *history;
    const struct code *code;
    uint64_t address;
};

struct hit_count {
    struct hit key;
    uint64_t value;
};

static void count_sample_of(struct code *code, uint64_t time, bool is_leaf)
{
    if (code->samples == 0 || time < code->first_sample)
        code->first_sample = time;
    code->samples += is_leaf ? LEAF_WEIGHT : 1;
}

static void count_stack(struct event_counts *counts, const struct sample *sample, uint64_t depth_limit)
{
    const struct code *outermost = NULL;
    for (size_t i = 0; i < arrlenu(sample->sites); i++) {
        if (sample->sites[i].code) {
            count_sample_of(sample->sites[i].code, sample->time, i == 0);
            outermost = sample->sites[i].code;
        }
    }
    const char *root = outermost ? load_names(outermost->load) : "";
    bool is_marked = outermost && outermost->load->kind == CODE_MARKER;
    uint64_t weight = event_type_of(sample->event) ? sample->weight : 1;
    /* Java code is only ever entered through that stub. Compiler.perfmap names only the blob around it. */
    bool lacks_entry = depth_limit && sample->has_chain && outermost && !strstr(root, "call_stub") &&
                       !strstr(root, "StubRoutines");
    if (depth_limit && arrlenu(sample->sites) >= depth_limit)
        counts->too_deep++;
    else if (is_marked && strcmp(root, TRUNCATED_STACK) == 0)
        counts->truncated += weight;
    else if (is_marked && strcmp(root, NO_STACK) == 0)
        counts->without_stack += weight;
    else if ((is_marked && strcmp(root, BROKEN_STACK) == 0) || lacks_entry)
        counts->broken += weight;
}

/* Without this, pruning would drop the inlining and the lines of code that only a holder was seen in. */
static void count_holder(const struct holder *holder, uint64_t time)
{
    for (size_t i = 0; holder && i < arrlenu(holder->sites); i++)
        if (holder->sites[i].code)
            count_sample_of(holder->sites[i].code, time, false);
}

static void count_late_thread(void *context, const struct selected_pause *pause)
{
    (void)context;
    count_holder(pause->late, pause->pause.late.time);
}

static void count_late_threads(struct recording *recording)
{
    const struct jvm_pause *pauses = recording->timeline.pauses;
    size_t first = 0;
    while (first < arrlenu(pauses) && !pauses[first].late.id)
        first++;
    if (first == arrlenu(pauses))
        return;
    struct samples *samples = samples_open(recording);
    samples_pass_pauses(samples, &(struct sample_sink){ .take_pause = count_late_thread });
    samples_close(samples);
}

static void count_hit(struct hit_count **hits, const struct sample *sample)
{
    struct hit hit = { sample->history, sample->ip.code, *sample->ip.address };
    ptrdiff_t found = hmgeti(*hits, hit);
    if (found < 0)
        hmput(*hits, hit, 1);
    else
        (*hits)[found].value++;
}

void sample_counter_add(struct sample_counter *counter, const struct sample *sample)
{
    enum event_type event = event_type_of(sample->event);
    struct event_counts *counts = &counter->counts.of[event];
    counter->counts.samples++;
    counts->samples++;
    counts->weight += event != EVENT_KERNEL || sample->is_main_event ? sample->weight : 0;
    counts->generated += sample->ip.is_generated;
    counts->named += sample->ip.code != NULL;
    counts->by_state[sample->state] += sample->weight;
    count_holder(sample_holder(sample), sample->time);
    if (sample->history)
        count_stack(counts, sample, event == EVENT_KERNEL ? counter->depth_limit : 0);
    if (sample->history && sample->ip.is_generated && event == EVENT_KERNEL)
        count_hit(&counter->hits, sample);
}

struct sample_counts sample_counter_finish(struct sample_counter *counter)
{
    const struct hit_count *hits = counter->hits;
    count_late_threads(counter->recording);
    for (ptrdiff_t i = 0; i < hmlen(hits); i++)
        if (best_map_misnames(best_map_of(hits[i].key.history), hits[i].key.address, hits[i].key.code))
            counter->counts.misnamed += hits[i].value;
    hmfree(counter->hits);
    counter->counts.lost = counter->recording->side.lost;
    return counter->counts;
}

struct sample_counts sample_counts_take(struct recording *recording, uint64_t depth_limit)
{
    struct sample_counter counter = { recording, depth_limit };
    struct samples *samples = samples_open(recording);
    for (const struct sample *sample; (sample = samples_next(samples));)
        sample_counter_add(&counter, sample);
    samples_close(samples);
    return sample_counter_finish(&counter);
}
