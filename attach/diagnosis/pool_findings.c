/* Turns what the rules have found in a pool's time into a finding, with its method, culprit and words. */
#include <math.h>

#include "attach/base/collections.h"
#include "attach/diagnosis/culprits.h"
#include "attach/diagnosis/phrases.h"
#include "attach/diagnosis/pool_study.h"

#define BACKGROUND_WEIGHT 0.1

/* On a shared machine, threads queue for a CPU on top of whatever else is wrong. */
#define CPU_QUEUE_WEIGHT 0.25

#define EXHAUSTED_IDLE_PART 0.02
#define LOCK_CHAIN_MAX 2

static const struct {
    enum finding_id id;
    const char *verb, *object;
} wordings[ACTIVITY_COUNT] = {
    [ACTIVITY_RUNNING] = { FINDING_CPU },
    [ACTIVITY_CPU_QUEUE] = { FINDING_CPU_QUEUE, "waited", "for a CPU" },
    [ACTIVITY_THROTTLED] = { FINDING_THROTTLED, "was throttled", "by a CPU quota" },
    [ACTIVITY_CARRIER_QUEUE] = { FINDING_CPU_QUEUE, "waited", "for a carrier" },
    [ACTIVITY_PAUSED] = { FINDING_SAFEPOINT, "was stopped", "by the JVM's pauses" },
    [ACTIVITY_LOCK] = { FINDING_LOCK, "waited", "for a lock" },
    [ACTIVITY_PERMIT] = { FINDING_WAIT, "waited", "for a permit or a pooled resource" },
    [ACTIVITY_NETWORK] = { FINDING_NETWORK, "waited", "on the network" },
    [ACTIVITY_DISK] = { FINDING_DISK, "waited", "for a disk" },
    [ACTIVITY_SLEEP] = { FINDING_WAIT, "spent", "asleep" },
    [ACTIVITY_RESULT] = { FINDING_WAIT, "waited", "for another thread" },
};

struct draft {
    const struct study *study;
    const struct episode *episode;
    const struct spot *spot; /* the heaviest */
    struct suspicion *suspicion;
    struct finding *finding;
};

static void set_method(struct finding *finding, const struct spot *spot)
{
    finding->method = spot->key.place.method;
    finding->own_method = finding->view.frame = spot->key.place.own;
}

static void blame(const struct draft *draft, const struct spot *culprit)
{
    draft->finding->culprit_thread = culprit->threads;
    draft->finding->culprit_method = method_to_blame(draft->study->evidence, culprit);
    draft->suspicion->blocker = culprit->key.place.own;
}

static void add_level(const struct draft *draft, const char *unit)
{
    const struct episode *episode = draft->episode;
    char **text = &draft->finding->headline;
    phrase_add(text, "%.1f %s", measure_threads(&episode->inside), unit);
    if (draft->suspicion->is_period)
        phrase_add(text, " (usually %.1f)", measure_threads(&episode->usual));
    if (episode->spells > 1)
        phrase_add(text, ", in %zu spells", episode->spells);
}

static void add_headline(const struct draft *draft)
{
    const struct study *study = draft->study;
    const struct measure *inside = &draft->episode->inside;
    char **text = &draft->finding->headline;
    if (study->evidence->has_event[EVENT_WALL])
        phrase_add(text, "%s %s %.0f%% of its busy time %s: ", study->pool->name,
                   wordings[study->activity].verb, 100 * fmin(measure_share(inside), 1),
                   wordings[study->activity].object);
    else
        phrase_add(text, "%s waited for a lock: ", study->pool->name);
    add_level(draft, "threads");
    if (study->pool->serves_requests && !study->pool->is_virtual && !study->evidence->is_partial &&
        inside->pool.idle < EXHAUSTED_IDLE_PART * inside->pool.busy && study->evidence->has_event[EVENT_WALL])
        phrase_add(text, "; no thread was free");
}

/* As in `"loader" in Cache.load (waiting on network in Db.query)`. */
static void add_culprit(const struct draft *draft, const struct spot *culprit)
{
    const struct place *place = &culprit->key.place;
    const char *method = method_to_blame(draft->study->evidence, culprit);
    char **text = &draft->finding->detail;
    phrase_add(text, "\"%s\"%s%s (%s", culprit->threads, method ? " in " : "", method ? method : "",
               phrase_doing((enum sample_state)culprit->key.state));
    if (place->method != method)
        phrase_add(text, " in %s", place->method);
    else if (place->caller && !strstr(place->caller, ".lambda$"))
        phrase_add(text, ", called by %s", place->caller);
    phrase_add(text, ")");
}

static void add_likely_blocker(const struct draft *draft)
{
    const struct spot *blocker = likely_blocker(draft->study->evidence, draft->spot, draft->episode->window);
    if (!blocker)
        return;
    phrase_add(&draft->finding->detail, ", probably behind ");
    add_culprit(draft, blocker);
    blame(draft, blocker);
}

/* Who holds the lock that a holder waits for itself. */
static const struct spot *holder_of_holder(const struct spot *holder, struct window window)
{
    const struct pool *pool = holder->key.pool;
    struct spot **waits = NULL;
    for (size_t i = 0; holder->key.state == STATE_LOCK && i < arrlenu(pool->spots); i++)
        if (pool->spots[i]->key.place.own == holder->key.place.own && pool->spots[i] != holder->key.waiter)
            arrput(waits, pool->spots[i]);
    const struct spot *next = main_holder(waits, arrlenu(waits), window);
    arrfree(waits);
    return next;
}

static void explain_lock(const struct draft *draft)
{
    const struct study *study = draft->study;
    const struct place *place = &draft->spot->key.place;
    const struct spot *holder = main_holder(study->spots, study->spot_count, draft->episode->window);
    char **text = &draft->finding->detail;
    draft->finding->view.event = EVENT_LOCK;
    phrase_add(text, "%s", place->lock_class ? place->lock_class : "A lock");
    phrase_add_place(text, place);
    if (holder)
        blame(draft, holder);
    else if (study->evidence->has_wait_kinds)
        add_likely_blocker(draft);
    for (int i = 0; holder && i < LOCK_CHAIN_MAX; i++) {
        phrase_add(text, i == 0 ? "; held by " : "; that one by ");
        add_culprit(draft, holder);
        holder = holder_of_holder(holder, draft->episode->window);
    }
}

static void explain_wait(const struct draft *draft)
{
    enum activity activity = draft->study->activity;
    char **text = &draft->finding->detail;
    if (measure_has_lengths(&draft->episode->inside) && draft->suspicion->length_ms >= 1)
        phrase_add(text, "Waits of about %s", DURATION(draft->suspicion->length_ms));
    else
        phrase_add(text, "Waits");
    phrase_add_place(text, &draft->spot->key.place);
    if (draft->episode->new_caller)
        phrase_add(text, "; most came through %s, which has few of them at other times",
                   draft->episode->new_caller);
    if (activity == ACTIVITY_PERMIT || activity == ACTIVITY_RESULT)
        add_likely_blocker(draft);
}

/* A background thread that burns CPU matters only if the requests then have to queue for one. */
static bool explain_cpu(const struct draft *draft)
{
    const struct study *study = draft->study;
    const struct evidence *evidence = study->evidence;
    const struct measure *inside = &draft->episode->inside;
    struct window window = draft->episode->window;
    struct finding *finding = draft->finding;
    const struct pool *victim =
        draft->suspicion->is_background ? evidence_main_pool(evidence, window, NULL) : study->pool;
    double queued = evidence_ms(evidence, victim, ACTIVITY_CPU_QUEUE, window) +
                    evidence_ms(evidence, victim, ACTIVITY_THROTTLED, window) +
                    evidence_ms(evidence, victim, ACTIVITY_CARRIER_QUEUE, window),
           queued_share = queued / fmax(pool_busy_ms(victim, window), 1);
    if (victim != study->pool) {
        if (queued_share < 0.15 || queued < evidence_ms(evidence, victim, ACTIVITY_RUNNING, window) / 2)
            return false;
        finding->pool = victim->name;
        finding->lost_ms = queued;
        draft->suspicion->is_background = false;
        draft->suspicion->weight = 1;
        blame(draft, draft->spot);
    } else {
        finding->lost_ms += queued * inside->amount.ms / fmax(inside->pool.running, 1);
    }
    /* The samples of cpu have a virtual thread under its carrier's name. */
    if (evidence->has_event[EVENT_KERNEL] && !(study->pool->is_virtual && evidence->has_event[EVENT_WALL]))
        finding->view.event = EVENT_KERNEL;
    phrase_add(&finding->headline, "%s spent %.0f%% of its CPU time in one method: ", study->pool->name,
               100 * inside->amount.ms / fmax(inside->pool.running, 1));
    add_level(draft, "CPUs");
    phrase_add(&finding->detail, "Running");
    phrase_add_place(&finding->detail, &draft->spot->key.place);
    if (queued_share >= 0.1)
        phrase_add(&finding->detail, "; %s queued for a CPU for %.0f%% of its busy time", victim->name,
                   100 * queued_share);
    /* Samples cannot tell needless work from the work that a service is there for. */
    if (window.to - window.from == evidence->bins.count && !draft->suspicion->is_period)
        phrase_add(&finding->detail, "; it was so all the time, and may be its normal work");
    return true;
}

static bool explain_carriers(const struct draft *draft)
{
    struct finding *finding = draft->finding;
    const struct pool_time *pool = &draft->episode->inside.pool;
    double pinned_ms;
    const struct spot *pinned = main_pinning(draft->study->evidence, draft->episode->window, &pinned_ms);
    if (!pinned || pinned_ms < (pool->running + pool->cpu_queue) / 2)
        return false;
    const char *pinning = pinned->key.place.pinned_by;
    finding->id = FINDING_PINNED;
    finding->lost_ms += pinned_ms;
    set_method(finding, pinned);
    blame(draft, pinned);
    phrase_add(&finding->detail, "%.1f carriers were pinned",
               pinned_ms / bins_ms(&draft->study->evidence->bins, draft->episode->window));
    if (*pinning != '[') {
        finding->culprit_method = finding->view.frame = pinning;
        if (pinning == pinned->key.place.caller)
            finding->method = finding->own_method = pinning;
        phrase_add(&finding->detail, " by %s", pinning);
    }
    phrase_add(&finding->detail, ", while \"%s\" waited%s%s", pinned->threads,
               pinned->key.place.method ? " in " : "",
               pinned->key.place.method ? pinned->key.place.method : "");
    finding->view.pool = pinned->key.pool->name;
    return true;
}

/* Only for a recording without its pauses. */
static void explain_pauses(const struct draft *draft)
{
    const struct spot *caller = caller_of_system_gc(draft->study->evidence, draft->episode->window);
    phrase_add(&draft->finding->detail,
               caller ? "System.gc(), called by " : "The recording does not say why");
    if (!caller)
        return;
    draft->finding->id = FINDING_GC;
    set_method(draft->finding, caller);
    blame(draft, caller);
    add_culprit(draft, caller);
}

static void explain_lack_of_cpu(const struct draft *draft)
{
    const struct study *study = draft->study;
    const struct evidence *evidence = study->evidence;
    struct window window = draft->episode->window;
    const struct spot *hottest = hottest_spot(study->pool, window);
    char **text = &draft->finding->detail;
    phrase_add(text, "%s got %.2f CPUs", evidence->is_partial ? "What is selected" : "The JVM",
               evidence_ms(evidence, NULL, ACTIVITY_RUNNING, window) / bins_ms(&evidence->bins, window));
    if (study->activity == ACTIVITY_THROTTLED && evidence->quota)
        phrase_add(text, ", and the cgroup may use %.2f", (double)evidence->quota / 1000);
    if (study->activity == ACTIVITY_CPU_QUEUE)
        phrase_add(text, ", so other processes or a hypervisor had the rest");
    if (study->activity != ACTIVITY_THROTTLED)
        draft->suspicion->weight *= CPU_QUEUE_WEIGHT;
    if (!hottest)
        return;
    set_method(draft->finding, hottest);
    phrase_add(text, "; the pool ran most");
    phrase_add_place(text, &hottest->key.place);
}

bool episode_explain(const struct study *study, const struct episode *episode, struct suspicion *out)
{
    const struct draft draft = { study, episode,
                                 heaviest_spot(study->spots, study->spot_count, episode->window), out,
                                 &out->finding };
    if (!draft.spot)
        return false;
    out->window = episode->window;
    out->activity = study->activity;
    out->weight = out->is_background ? BACKGROUND_WEIGHT : 1;
    out->length_ms = measure_length(&episode->inside);
    out->is_period = episode->usual.pool.elapsed > 0;
    out->has_slowed =
        out->is_period && draft.spot->total - time_series_sum(&draft.spot->series, out->window).ms >=
                              0.01 * episode->usual.pool.elapsed;
    /* Whichever is less is what the pool would have spent anyway. */
    double for_its_time = measure_threads(&episode->usual) * episode->inside.pool.elapsed,
           for_its_work =
               episode->usual.amount.ms * episode->inside.pool.running / fmax(episode->usual.pool.running, 1);
    out->finding = (struct finding){ wordings[study->activity].id,
                                     .lost_ms = episode->inside.amount.ms - fmin(for_its_time, for_its_work),
                                     .pool = study->pool->name, .view = { EVENT_WALL, study->pool->name } };
    if (!activity_is_held_back(study->activity))
        set_method(&out->finding, draft.spot);
    if (study->activity == ACTIVITY_RUNNING)
        return explain_cpu(&draft);
    add_headline(&draft);
    if (study->activity == ACTIVITY_LOCK)
        explain_lock(&draft);
    else if (study->activity == ACTIVITY_PAUSED)
        explain_pauses(&draft);
    else if (activity_is_wait(study->activity))
        explain_wait(&draft);
    else if (study->activity != ACTIVITY_CARRIER_QUEUE || !explain_carriers(&draft))
        explain_lack_of_cpu(&draft);
    return true;
}
