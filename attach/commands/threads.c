#include "attach/base/waiting.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/target.h"
#include "attach/os/own_limits.h"
#include "attach/views/dump_writer.h"

static int run(struct arguments *arguments)
{
    struct jvm jvm;
    struct thread_dump dump;
    struct error err;
    own_priority_raise();
    target_open(arguments, &jvm);
    /* At the deadline, the threads that are left have yet to be taken as they are. */
    uint64_t deadline = jvm.deadline, now = clock_now();
    target_allow(&jvm, deadline > now ? 2 * (deadline - now) : 0);
    jvm.deadline = deadline;
    int rc = thread_dump_take(&dump, &jvm, &err);
    jvm_close(&jvm);
    own_priority_restore();
    /* A pager may hold up the output for as long as it likes. */
    target_done();
    release_interrupts();
    if (rc == 0 && arguments->values[OPTION_JSON])
        print_json(dump_to_json(&dump));
    else if (rc == 0)
        dump_write_text(&dump, stdout);
    fflush(stdout);
    for (size_t i = 0; i < arrlenu(dump.notes); i++)
        say("%s", dump.notes[i]);
    thread_dump_free(&dump);
    return conclude(rc, &err);
}

const struct command threads_command = {
    .name = "threads",
    .run = run,
    .summary = "Show every thread's state and stack, without stopping the JVM",
    .usage = "[--json] TARGET",
    .examples = "perf-java threads 1234\n"
                "perf-java threads --json app.jar | jq '.groups[] | select(.state == \"BLOCKED\") | .lock'",
    .options = TAKES_TARGET | TAKES(OPTION_JSON),
    .operands_max = 1,
};
