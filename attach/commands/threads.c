#include <errno.h>

#include "agent/shared/clock.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/selection_options.h"
#include "attach/cli/target.h"
#include "attach/os/own_limits.h"
#include "attach/thread_dump/dump_filter.h"
#include "attach/views/dump_json.h"
#include "attach/views/dump_text.h"

static int show(struct thread_dump *dump, const struct arguments *arguments, const regex_t *pattern,
                struct error *err)
{
    const char *const *values = arguments->values;
    if (values[OPTION_JAVA_ONLY])
        dump_keep_java(dump);
    if (pattern)
        dump_keep_threads(dump, pattern);
    if (pattern && dump_count_shown(dump) == 0)
        return fail(err, -ENODATA,
                    TEXT("none of the %zu threads of JVM %d has %sa name that matches '%s'",
                         arrlenu(dump->threads), dump->pid,
                         values[OPTION_JAVA_ONLY] ? "Java frames and " : "", values[OPTION_THREAD]),
                    "leave out --thread to see their names");
    if (values[OPTION_JSON])
        print_json(dump_to_json(dump));
    else
        dump_write_text(dump,
                        values[OPTION_FULL] ? DUMP_FULL
                        : pattern           ? DUMP_STACKS
                                            : DUMP_OVERVIEW,
                        stdout);
    return 0;
}

static int run(struct arguments *arguments)
{
    struct jvm jvm;
    struct thread_dump dump;
    struct error err;
    struct selection_options selection = selection_options_of(arguments, false);
    own_priority_raise();
    target_open(arguments, &jvm);
    /* At the deadline, the threads that are left have yet to be taken as they are. */
    uint64_t deadline = jvm.deadline, now = clock_now();
    target_allow(&jvm, deadline > now ? 2 * (deadline - now) : 0);
    jvm.deadline = deadline;
    int rc = thread_dump_take(&dump, &jvm, arguments->values[OPTION_JAVA_ONLY], &err);
    jvm_close(&jvm);
    own_priority_restore();
    target_release();
    if (rc == 0)
        rc = show(&dump, arguments, selection.thread, &err);
    fflush(stdout);
    for (size_t i = 0; i < arrlenu(dump.notes); i++)
        say("%s", dump.notes[i]);
    thread_dump_free(&dump);
    selection_options_free(&selection);
    return conclude(rc, &err);
}

const struct command threads_command = {
    .name = "threads",
    .run = run,
    .summary = "Show every thread's state and stack, without stopping the JVM",
    .usage = "[OPTION...] TARGET",
    .examples = "perf-java threads 1234\n"
                "perf-java threads --thread '^http' --java-only 1234\n"
                "perf-java threads --json app.jar | jq '.groups[] | select(.state == \"BLOCKED\") | .lock'",
    .options = TAKES_TARGET | TAKES(OPTION_THREAD) | TAKES(OPTION_JAVA_ONLY) | TAKES(OPTION_FULL) |
               TAKES(OPTION_JSON),
    .operands_max = 1,
};
