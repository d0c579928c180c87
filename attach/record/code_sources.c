#include "attach/record/code_sources.h"

#include <errno.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/client/hazards.h"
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
    if (recorder->options->jitdump)
        return fail(err, -ENOTSUP, TEXT("%s, so --jitdump has no code", obstacle.cause),
                    "leave out --jitdump");
    recorded->listing = must_calloc(1, sizeof(*recorded->listing));
    int rc = read_listing(&recorded->jvm, recorded->listing, err);
    if (rc < 0)
        return fail(err, rc, TEXT("%s, and %s", obstacle.cause, err->cause),
                    *obstacle.remedy ? obstacle.remedy : err->remedy);
    recorder_note(
        recorder,
        "%s, so names come from its own list of code, before and after: there are no inlined frames, "
        "and code that lived only in between gets a wrong name or none%s%s",
        obstacle.cause, *obstacle.remedy ? "; " : "", obstacle.remedy);
    if (recorded->java)
        recorded->unwalkable = obstacle;
    java_process_free(recorded->java);
    recorded->java = NULL;
    return 0;
}

static int use_agent(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    struct agent_call call = { recorder->options->jitdump ? "history,withcode" : "history",
                               recorder->options->force, recorded_jvm_take, recorded, &recorded->channel };
    int rc = hazard_of_agent(&recorded->jvm, recorder->options->force, err);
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
    if (recorder->options->agent == AGENT_NEVER || !jvm->detected.agent ||
        !recorder->events.is_stored[EVENT_KERNEL] || has_hung_tmp(jvm) ||
        hazard_of_history(jvm, recorder->options->force, err) < 0)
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
        recorder_note(recorder, "%s", ERROR_SENTENCE(&recorded->unwalkable));
}

int code_sources_begin(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    int rc;
    if (recorder->options->agent == AGENT_ALWAYS)
        return (rc = use_agent(recorder, recorded, err)) == 0 ? 0 : agent_explain_insisting(rc, err);
    if (has_used_present_agent(recorder, recorded, &rc, err))
        return rc;
    if ((rc = recorded_jvm_watch(recorded, recorder->options->jitdump, err)) == 0)
        return 0;
    if (recorder->output->is_continuous || rc == -ETIMEDOUT ||
        !events_allow_code_from_agent(&recorder->options->sampling))
        return rc;
    if (recorder->options->agent == AGENT_NEVER)
        return use_listing(recorder, recorded, err);
    struct error unread = *err;
    if ((rc = use_agent(recorder, recorded, err)) == 0 && unread.code == -ENOTSUP)
        tell_of_unknown_layout(recorder, recorded, &unread);
    if (rc == 0 || rc == -EINTR || rc == -ESRCH)
        return rc;
    agent_explain_with_unread(err, &unread);
    return rc == HAZARD_NO_AGENT ? use_listing(recorder, recorded, err) : rc;
}

void code_sources_end(struct recorded_jvm *recorded)
{
    if (!recorded->listing)
        return;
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
