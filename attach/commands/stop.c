#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/target.h"
#include "attach/client/agent_call.h"
#include "attach/client/hazards.h"

static int run(struct arguments *arguments)
{
    struct error err;
    struct jvm jvm;
    int rc = 0;
    target_open(arguments, &jvm);
    if (jvm.detected.agent || jvm.detected.is_hidden)
        rc = agent_call(&jvm, &(struct agent_call){ .options = "stop" }, &err);
    else
        say("JVM %d has no agent, so there is nothing to stop", jvm.pid);
    if (rc == HAZARD_NO_AGENT || rc == HAZARD_ATTACH_OFF || rc == HAZARD_NO_ROOM)
        fail(&err, rc, TEXT("%s, so its agent cannot be told to stop", err.cause),
             *err.remedy ? err.remedy : "restart the JVM without the agent");
    jvm_close(&jvm);
    return conclude(rc, &err);
}

const struct command stop_command = {
    .name = "stop",
    .run = run,
    .summary = "Turn off the agent in a JVM, and free its memory",
    .usage = "TARGET",
    .examples = "perf-java stop 1234",
    .options = TAKES_TARGET,
    .operands_max = 1,
};
