#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/target.h"
#include "attach/hotspot/settings.h"
#include "attach/os/own_limits.h"
#include "attach/views/footprint_report.h"

static char *title_of(struct jvm *jvm)
{
    char *main = jvm_main(jvm);
    const struct jvm_version version = jvm_version(jvm);
    char *title = printable(
        TEXT("%s (%d)%s%s", *main ? main : "JVM", jvm->pid, *version.text ? ", JDK " : "", version.text));
    free(main);
    return title;
}

static int run(struct arguments *arguments)
{
    struct jvm jvm;
    struct footprint footprint;
    struct error err;
    /* If we lost our CPU while the kernel holds the JVM's lock for us, the JVM would wait with us. */
    own_priority_raise();
    target_open(arguments, &jvm);
    release_interrupts();
    int rc = footprint_take(&footprint, &jvm, &err);
    char *title = title_of(&jvm);
    jvm_close(&jvm);
    own_priority_restore();
    target_done();
    if (rc == 0 && arguments->values[OPTION_JSON])
        print_json(footprint_json(&footprint));
    else if (rc == 0)
        footprint_write_text(&footprint, title, stdout);
    free(title);
    footprint_free(&footprint);
    return conclude(rc, &err);
}

const struct command memory_command = {
    .name = "memory",
    .run = run,
    .summary = "Split a JVM's resident memory by use, without stopping it",
    .usage = "[OPTION...] TARGET",
    .examples = "perf-java memory 1234\n"
                "perf-java memory --json app.jar | jq .parts.malloc",
    .options = TAKES_TARGET | TAKES(OPTION_JSON),
    .operands_max = 1,
};
