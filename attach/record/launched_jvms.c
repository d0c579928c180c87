/* The scope of a command: the JVMs under it, which its agents announce or the samples lead to. */
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/record/jvm_set.h"

/* A launched JVM gets no second try, and its files may come from a slow disk. It has just loaded them, so
 * they are unlikely to hang. */
#define PATIENCE (2 * SECOND)

struct launched_jvms {
    struct scope scope;
    struct launch *launch;

    /* An stb array. Each JVM loads the agent once for each of these, in this order, and each load connects to
     * us. EVENT_KERNEL stands for the JVM's code. */
    enum event_type *agents;
};

/* Takes over jvm, and channel, which is -1 unless the agent sends its code. */
static struct recorded_jvm *add(struct recorder *recorder, struct jvm *jvm, int channel)
{
    struct error err;
    int rc; /* a history that cannot be created is a failure to write, like any other */
    jvm->deadline = clock_now() + PATIENCE;
    struct recorded_jvm *recorded = jvm_set_prepare(recorder, jvm, channel, &rc, &err);
    if (channel < 0 && events_need_code(&recorder->options->sampling) &&
        recorded_jvm_watch(recorded, recorder->options->jitdump, &err) < 0) {
        recorder_note(recorder, "%s", ERROR_SENTENCE(&err));
        java_process_free(recorded->java);
        recorded->java = NULL;
    } else if (!recorded->java && recorder->result->stacks == STACKS_COPY) {
        recorder_note(recorder, "Java stacks break, because %s; use --stacks fp", recorded->unwalkable.cause);
    }
    jvm_set_add(recorder, recorded, &err); /* no producer refuses a JVM that the kernel follows already */
    return recorded;
}

static struct recorded_jvm *identify(struct scope *scope, struct recorder *recorder, pid_t pid, uint64_t time)
{
    struct jvm jvm;
    return launch_find_jvm(((struct launched_jvms *)scope)->launch, pid, time, &jvm) ? add(recorder, &jvm, -1)
                                                                                     : NULL;
}

static void admit(struct scope *scope, struct recorder *recorder)
{
    struct launched_jvms *own = (struct launched_jvms *)scope;
    struct error ignored;
    size_t count = arrlenu(own->agents);
    pid_t pid;
    for (int fd; count > 0 && (fd = launch_accept(own->launch, &pid)) >= 0;) {
        struct recorded_jvm *recorded = hmget(recorder->by_pid, pid);
        size_t turn = recorded && !recorded->has_died ? recorded->agent_count % count : 0;
        enum event_type event = own->agents[turn];
        if (turn == 0) {
            struct jvm jvm;
            jvm_peek(&jvm, pid, &ignored); /* says that it is still starting */
            jvm.pid = pid;
            recorded = add(recorder, &jvm, event == EVENT_KERNEL ? fd : -1);
        }
        recorded->agent_count++;
        if (event != EVENT_KERNEL)
            recorder->events.producers[event]->add_jvm(recorder->events.producers[event], &recorded->sampled,
                                                       fd, &ignored);
    }
}

static void begin(struct scope *scope)
{
    launch_release(((struct launched_jvms *)scope)->launch);
}

static bool is_over(struct scope *scope, struct recorder *recorder)
{
    struct launch *launch = ((struct launched_jvms *)scope)->launch;
    pid_t other_child = recorder->output->child;
    FOR_EACH_PRODUCER (&recorder->events, event)
        other_child = other_child ? other_child : recorder->events.producers[event]->child;
    launch_reap_orphans(launch, other_child);
    return launch_has_ended(launch);
}

static void interrupt(struct scope *scope)
{
    launch_pass_interrupt(((struct launched_jvms *)scope)->launch);
}

/* JVMs that start from now on find nobody listening, and run as usual. */
static void close_scope(struct scope *scope)
{
    struct launched_jvms *own = (struct launched_jvms *)scope;
    if (own->launch->is_prepared)
        close_fd(&own->launch->directory.listener);
    arrfree(own->agents);
}

/* Returns an stb array, for free_strings. */
static char **choose_agents(struct launched_jvms *own, const struct recorder *recorder)
{
    const struct record_options *options = recorder->options;
    char **lists = NULL;
    if (options->agent == AGENT_ALWAYS
            ? events_need_code(&options->sampling)
            : options->agent != AGENT_NEVER && events_allow_code_from_agent(&options->sampling)) {
        arrput(own->agents, EVENT_KERNEL);
        arrput(lists, must_format("history%s%s", options->jitdump ? ",withcode" : "",
                                  options->force ? "" : ",safebuilds"));
    }
    FOR_EACH_PRODUCER (&recorder->events, event) {
        if (producer_types[event]->agent_options) {
            arrput(own->agents, event);
            arrput(lists, producer_types[event]->agent_options(&options->sampling));
        }
    }
    return lists;
}

int recorder_follow_command(struct recorder *recorder, struct launch *launch, char *const *command,
                            struct error *err)
{
    struct launched_jvms *own = must_calloc(1, sizeof(*own));
    *own = (struct launched_jvms){ { .admit = admit,
                                     .identify = identify,
                                     .begin = begin,
                                     .is_over = is_over,
                                     .interrupt = interrupt,
                                     .close = close_scope },
                                   launch };
    int rc = recorder_follow(recorder, &own->scope, launch_keeps_frame_pointers(command), NULL, err);
    if (rc < 0)
        return rc;
    char **lists = choose_agents(own, recorder);
    own->scope.why_no_jvm =
        lists ? "the command started no JVM that loaded the agent; if it clears JAVA_TOOL_OPTIONS or has a "
                "/tmp "
                "of its own, start it first and record it by pid"
              : "no sample met a JVM under the command; for one that ends at once, leave out --no-agent";
    recorder->events.needs_samples = !lists;
    rc = launch_prepare(launch, command, lists, err);
    free_strings(lists);
    own->scope.fd = launch->directory.listener;
    recorder->events.setup.scope = PROCESS_LAUNCHED;
    recorder->events.setup.launched = launch->pid;
    return rc;
}
