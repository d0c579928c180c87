#include <errno.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/target.h"
#include "attach/client/attach_protocol.h"

/* A heap dump takes minutes. */
#define DEFAULT_REPLY_TIMEOUT (600 * SECOND)

/* As jattach does: what exceeds the command's arguments is joined to the last one. The caller frees that. */
static char *build_request(char **words, size_t count, struct attach_request *request)
{
    *request = (struct attach_request){ .command = words[0] };
    size_t last = strcmp(words[0], "jcmd") == 0 ? 0 : COUNT_OF(request->arguments) - 1;
    char *joined = NULL;
    for (size_t i = 0; i + 1 < count; i++) {
        if (i < last) {
            request->arguments[i] = words[i + 1];
            continue;
        }
        if (i > last)
            arrlast(joined) = ' ';
        append_bytes(&joined, words[i + 1], strlen(words[i + 1]) + 1);
    }
    request->arguments[last] = joined;
    return joined;
}

static void allow_long_reply(struct jvm *jvm)
{
    target_allow(jvm, DEFAULT_REPLY_TIMEOUT);
}

static int run(struct arguments *arguments)
{
    if (arrlen(arguments->operands) < 2)
        misuse(arguments, "give a JVM and a command, such as `perf-java attach 1234 threaddump`");
    struct attach_request request;
    char *joined = build_request(arguments->operands + 1, arrlenu(arguments->operands) - 1, &request);
    struct attach_reply reply = { 0 };
    struct error err;
    struct jvm jvm;
    target_open(arguments, &jvm);
    request.sent = arguments->values[OPTION_TIMEOUT] ? NULL : allow_long_reply;
    int rc = attach_call(&jvm, &request, &reply, &err);
    target_done();
    if (rc == 0) {
        print_text(stdout, reply.text, reply.size);
        if (reply.size > 0 && reply.text[reply.size - 1] != '\n')
            putchar('\n');
        if (!attach_succeeded(&request, &reply))
            rc = fail(&err, -EIO,
                      TEXT("%s failed in JVM %d%s", request.command, jvm.pid,
                           reply.size ? "" : ", which gives no reason"),
                      reply.size ? "its reply says why" : "check the arguments as the JVM sees them");
    }
    jvm_close(&jvm);
    free(reply.bytes);
    arrfree(joined);
    return conclude(rc, &err);
}

const struct command attach_command = {
    .name = "attach",
    .run = run,
    .summary = "Send a JVM any attach command, with jattach's arguments",
    .usage = "TARGET load LIBRARY true|false [OPTIONS]\n"
             "TARGET jcmd COMMAND [ARG...]\n"
             "TARGET properties|agentProperties|threaddump|inspectheap|datadump\n"
             "TARGET dumpheap FILE | setflag NAME VALUE | printflag NAME",
    .examples = "perf-java attach 1234 jcmd GC.heap_info\n"
                "perf-java attach 1234 load /opt/libprofiler.so true start\n"
                "perf-java attach 1234 load instrument false /opt/agent.jar=verbose",
    .options = TAKES_TARGET,
    .verbatim = true,
};
