#include "attach/record/jvm_sources.h"

#include <errno.h>
#include <inttypes.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/client/hazards.h"
#include "attach/hotspot/workload.h"
#include "attach/maps/jcmd_listing.h"

#define LISTING_TIMEOUT (10 * SECOND)

static int read_listing(struct jvm *jvm, struct symtab *tab, struct error *err)
{
    bool has_stubs;
    symtab_init(tab, SIZE_MAX);
    return jcmd_listing_read(jvm, tab, &has_stubs, err);
}

/* *err holds why neither the agent nor the memory serves. */
static int use_listing(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    struct error obstacle = *err;
    if (recorder->jitdump)
        return fail(err, -ENOTSUP, TEXT("%s, so --jitdump has no code", obstacle.cause),
                    "leave out --jitdump");
    recorded->listing = must_calloc(1, sizeof(*recorded->listing));
    int rc = read_listing(&recorded->jvm, recorded->listing, err);
    if (rc < 0)
        return fail(err, rc, TEXT("%s, and %s", obstacle.cause, err->cause),
                    *obstacle.remedy ? obstacle.remedy : err->remedy);
    arrput(recorder->notes,
           must_format(
               "%s, so names come from its own list of code, before and after: there are no inlined frames, "
               "and code that lived only in between gets a wrong name or none%s%s",
               obstacle.cause, *obstacle.remedy ? "; " : "", obstacle.remedy));
    if (recorded->java)
        recorded->unwalkable = obstacle;
    java_process_free(recorded->java);
    recorded->java = NULL;
    return 0;
}

static int use_agent(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    struct agent_call call = { recorder->jitdump ? "history,withcode" : "history", recorder->force,
                               recorded_jvm_take, recorded, &recorded->channel };
    int rc = hazard_of_agent(&recorded->jvm, recorder->force, err);
    return rc < 0 && !hazard_is_only_a_cost(rc) ? rc : agent_call(&recorded->jvm, &call, err);
}

/* The attach protocol works in the JVM's /tmp, and no helper does that for us. So a helper tries it first. */
static bool has_hung_tmp(const struct jvm *jvm)
{
    char *text;
    int rc = jvm_read_file(jvm, TEXT("/tmp/.java_pid%d", jvm->inner_pid), 0, &text);
    free(text);
    return rc == -ETIMEDOUT || jvm->tmp == -ETIMEDOUT;
}

/* An agent that is there already costs the JVM little more, and it misses no code, however brief. Code that a
 * thread waits in is not brief. */
static bool has_used_present_agent(struct recorder *recorder, struct recorded_jvm *recorded, int *rc,
                                   struct error *err)
{
    struct jvm *jvm = &recorded->jvm;
    if (recorder->agent == AGENT_NEVER || !jvm->detected.agent ||
        made_event_is_of_waits(recorder->sampling.made) || has_hung_tmp(jvm) ||
        hazard_of_history(jvm, recorder->force, err) < 0)
        return false;
    *rc = use_agent(recorder, recorded, err);
    return *rc == 0 || *rc == -EINTR || recorded->history.size > sizeof(struct history_head);
}

/* If its stacks cannot be walked either, the line that says so takes this in. */
static void tell_of_unknown_layout(struct recorder *recorder, struct recorded_jvm *recorded,
                                   const struct error *why)
{
    fail(&recorded->unwalkable, why->code, why->cause,
         "names come from the agent, and a newer perf-java may know this JDK");
    if (recorded->java)
        arrput(recorder->notes, must_format("%s", ERROR_SENTENCE(&recorded->unwalkable)));
}

static int follow_code(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    int rc;
    if (recorder->agent == AGENT_ALWAYS)
        return (rc = use_agent(recorder, recorded, err)) == 0 ? 0 : agent_explain_insisting(rc, err);
    if (has_used_present_agent(recorder, recorded, &rc, err))
        return rc;
    if ((rc = recorded_jvm_watch(recorded, recorder->jitdump, err)) == 0)
        return 0;
    if (recorder->follows_all || recorder->output->is_continuous || rc == -ETIMEDOUT)
        return rc;
    if (recorder->agent == AGENT_NEVER)
        return use_listing(recorder, recorded, err);
    struct error unread = *err;
    if ((rc = use_agent(recorder, recorded, err)) == 0 && unread.code == -ENOTSUP)
        tell_of_unknown_layout(recorder, recorded, &unread);
    if (rc == 0 || rc == -EINTR || rc == -ESRCH)
        return rc;
    agent_explain_with_unread(err, &unread);
    return rc == HAZARD_NO_AGENT ? use_listing(recorder, recorded, err) : rc;
}

char *jvm_sources_agent_options(const struct recorder *recorder)
{
    if (recorder->sampling.made == EVENT_ALLOC)
        return must_format("allocations=%" PRIu64, recorder->sampling.allocation_interval);
    return must_format("history%s%s", recorder->jitdump ? ",withcode" : "",
                       recorder->force ? "" : ",safebuilds");
}

static void tell_of_virtual_threads(struct recorder *recorder, struct recorded_jvm *recorded)
{
    if (!recorded->is_cost_told)
        arrput(recorder->notes,
               must_format("JVM %d uses virtual threads: -e alloc needs the agent, which slows "
                           "each of their switches until the JVM ends",
                           recorded->jvm.pid));
    recorded->is_cost_told = true;
}

static int ask_for_allocations(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    struct jvm *jvm = &recorded->jvm;
    char *options = jvm_sources_agent_options(recorder);
    struct agent_call call = { options, .channel = &recorded->channel };
    int rc = hazard_of_allocations(jvm, err);
    if (rc == 0)
        rc = agent_call(jvm, &call, err);
    free(options);
    if (rc == 0 && workload_has_virtual_threads(jvm))
        tell_of_virtual_threads(recorder, recorded);
    return rc;
}

int jvm_sources_begin(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    return recorder->sampling.made == EVENT_ALLOC ? ask_for_allocations(recorder, recorded, err)
                                                  : follow_code(recorder, recorded, err);
}

static void finish_listing(struct recorded_jvm *recorded)
{
    struct symtab after;
    struct error ignored; /* the JVM may have ended; the first list is still good */
    recorded->jvm.deadline = clock_now() + LISTING_TIMEOUT;
    if (has_hung_tmp(&recorded->jvm))
        symtab_init(&after, SIZE_MAX);
    else
        read_listing(&recorded->jvm, &after, &ignored);
    recorded_jvm_take_listings(recorded, recorded->listing, &after);
    symtab_clear(&after);
}

static void end_allocations(struct recorder *recorder, struct recorded_jvm *recorded)
{
    struct recording_facts *facts = &recorder->facts;
    pid_t pid = recorded->jvm.pid;
    facts->lost_allocations += recorded->allocations.lost;
    if (recorded->allocations.has_virtual_threads)
        tell_of_virtual_threads(recorder, recorded);
    if (facts->early_end.code || recorded->allocations_end == END_FINISHED)
        return;
    if (recorded->allocations_end == END_STOPPED)
        fail(&facts->early_end, -ECANCELED,
             TEXT("the agent in JVM %d was ended by `perf-java stop`, or by another version of perf-java",
                  pid),
             NULL);
    else
        fail(&facts->early_end, -ETIMEDOUT,
             TEXT("the agent in JVM %d gave up, as it was not read for 5 seconds", pid), NULL);
}

void jvm_sources_end(struct recorder *recorder, struct recorded_jvm *recorded)
{
    if (recorded->listing)
        finish_listing(recorded);
    end_allocations(recorder, recorded);
    /* A launched JVM's agent refuses when the command is already running. */
    if (recorder->sampling.made == EVENT_ALLOC && !recorder->refusal.code)
        agent_status_error(&recorded->status, recorded->jvm.pid, &recorder->refusal);
}
