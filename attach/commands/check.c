#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

#include "agent/shared/known_crashes.h"
#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/map_options.h"
#include "attach/cli/target.h"
#include "attach/client/agent_call.h"
#include "attach/client/attach_socket.h"
#include "attach/hotspot/settings.h"
#include "attach/perf/program.h"
#include "attach/process/elf_file.h"

/* An error stands between the JVM and any profile; a warning, between it and a good one. */
enum level { OK, WARNING, ERROR };

struct checkup {
    struct jvm jvm;
    json_t *findings, *agent;
    bool can_load, failed;
};

static void report(struct checkup *checkup, const char *id, enum level level, const char *finding,
                   const char *remedy)
{
    static const char *const levels[] = { "ok", "warning", "error" };
    char *text = printable(finding), *fix = level == OK ? NULL : printable(remedy);
    json_array_append_new(checkup->findings, json_pack("{ss ss ss ss?}", "id", id, "level", levels[level],
                                                       "finding", text, "remedy", fix));
    checkup->failed |= level == ERROR;
    free(text);
    free(fix);
}

static void check_attach(struct checkup *checkup)
{
    struct jvm *jvm = &checkup->jvm;
    struct error err;
    checkup->can_load = attach_socket_check(jvm, &err) == 0;
    if (checkup->can_load)
        report(checkup, "attach", OK, "the JVM accepts attach requests", NULL);
    else
        report(checkup, "attach", ERROR, err.cause, *err.remedy ? err.remedy : "start it again");

    if (jvm_is_foreign(jvm)) {
        report(checkup, "dynamic-loading", WARNING,
               "the JVM is built for another ELF class or machine, so only plain maps work",
               "use a perf-java that is built for it");
        checkup->can_load = false;
    } else if (jvm_flag(jvm, "EnableDynamicAgentLoading", true) == 0) {
        report(
            checkup, "dynamic-loading", WARNING, "agents cannot be loaded, so only plain maps work",
            "start the JVM with -XX:+EnableDynamicAgentLoading, or with -agentpath:/path/to/libperfmap.so");
        checkup->can_load = false;
    } else {
        report(checkup, "dynamic-loading", OK, "agents can be loaded", NULL);
    }
}

static void check_compiler(struct checkup *checkup, const struct jvm_version *version)
{
    struct jvm *jvm = &checkup->jvm;
    if (version->feature == 8 && version->update < FIRST_SAFE_JDK8_UPDATE)
        report(checkup, "jdk", ERROR, KNOWN_CRASH, KNOWN_CRASH_REMEDY);
    if (jvm_flag(jvm, "PreserveFramePointer", false) == 1)
        report(checkup, "frame-pointers", OK, "compiled code keeps frame pointers", NULL);
    else
        report(checkup, "frame-pointers", WARNING,
               "compiled code has no frame pointers, so stacks from plain `perf record -g` break",
               "use `perf-java record`, or start the JVM with -XX:+PreserveFramePointer");
    if (has_exact_inlining(jvm))
        report(checkup, "inline-data", OK, "inline data is exact", NULL);
    else
        report(checkup, "inline-data", WARNING, COARSE_INLINING, COARSE_INLINING_REMEDY);

    struct elf_file libjvm;
    if (elf_file_open(&libjvm, jvm_open_libjvm(jvm)) < 0)
        report(checkup, "libjvm-symbols", WARNING,
               "libjvm.so cannot be read; it may have been upgraded under the JVM", "restart the JVM");
    else if (elf_file_has_symbol_table(&libjvm))
        report(checkup, "libjvm-symbols", OK, "libjvm.so has a symbol table", NULL);
    else
        report(checkup, "libjvm-symbols", WARNING,
               "libjvm.so has no symbol table, so tools blame the nearest exported function, such as "
               "JVM_FindSignal",
               "install the JDK's debug symbols (Debian: openjdk-N-dbg; Red Hat: debuginfo-install)");
    elf_file_close(&libjvm);
}

static void check_setting(struct checkup *checkup, const char *name, long value, enum level level,
                          const char *effect, const char *better)
{
    char *finding = must_format("kernel.%s is %ld%s", name, value, level == OK ? "" : effect);
    char *remedy = must_format("sudo sysctl kernel.%s=%s", name, better);
    report(checkup, name, level, finding, remedy);
    free(finding);
    free(remedy);
}

static void check_perf(struct checkup *checkup)
{
    char *version = perf_version();
    report(checkup, "perf", version ? OK : ERROR,
           version ? version : "perf is not installed, or not for this kernel", PERF_INSTALL_REMEDY);
    free(version);

    bool root = geteuid() == 0;
    long paranoid = kernel_setting("perf_event_paranoid", 2), hidden = kernel_setting("kptr_restrict", 0),
         depth = kernel_setting("perf_event_max_stack", 127);
    check_setting(checkup, "perf_event_paranoid", paranoid,
                  root || paranoid < 2 ? OK
                  : paranoid == 2      ? WARNING
                                       : ERROR,
                  paranoid == 2 ? ", so only root gets samples in the kernel" : ", so only root can use perf",
                  "1");
    check_setting(checkup, "kptr_restrict", hidden, hidden > root ? WARNING : OK,
                  ", so kernel frames have no names", "0");
    check_setting(checkup, "perf_event_max_stack", depth, depth < 512 ? WARNING : OK,
                  ", so deeper frame-pointer stacks are cut", "1024");
}

static void check_agent(struct checkup *checkup)
{
    struct agent_call call = { .options = "status" };
    const struct wire_status *status = &call.status;
    struct error err;
    if (!checkup->jvm.signs.agent) {
        report(checkup, "agent", OK, "no agent is loaded yet", NULL);
    } else if (!checkup->can_load) {
        report(checkup, "agent", OK, "an agent is loaded, but cannot be asked for its counts", NULL);
    } else if (agent_call(&checkup->jvm, &call, &err) < 0) {
        report(checkup, "agent", WARNING, err.cause, *err.remedy ? err.remedy : "try again");
    } else {
        char *finding =
            must_format("the agent is %s: %" PRIu64 " methods and %" PRIu64 " stubs in %" PRIu64
                        " KiB; it dropped %" PRIu64 " names and the inline ranges of %" PRIu64 " methods",
                        status->active ? "active" : "stopped", status->methods, status->stubs,
                        status->memory >> 10, status->dropped_code, status->dropped_inlining);
        report(checkup, "agent", status->dropped_code + status->dropped_inlining ? WARNING : OK, finding,
               "raise its memory cap: perf-java map --options maxmem=SIZE");
        free(finding);
        checkup->agent = json_pack(
            "{sb sb sI sI sI sI sI sI sI si}", "active", status->active, "inline", status->inline_ranges,
            "methods", (json_int_t)status->methods, "stubs", (json_int_t)status->stubs, "memory",
            (json_int_t)status->memory, "memory_cap", (json_int_t)status->memory_cap, "dropped_names",
            (json_int_t)status->dropped_code, "dropped_inline", (json_int_t)status->dropped_inlining,
            "interval_ms", (json_int_t)status->interval_ms, "recordings", status->recordings);
    }
}

static void print_findings(const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *level = "", *finding = "";
        json_t *remedy = NULL;
        json_unpack(json_array_get(findings, i), "{ss ss so}", "level", &level, "finding", &finding, "remedy",
                    &remedy);
        printf("%-8s %s\n", level, finding);
        if (json_is_string(remedy))
            printf("%-8s fix: %s\n", "", json_string_value(remedy));
    }
}

static int run(struct arguments *arguments)
{
    struct checkup checkup = { .findings = json_array() };
    target_open(arguments, &checkup.jvm);
    struct jvm_version version = jvm_version(&checkup.jvm);
    check_attach(&checkup);
    check_compiler(&checkup, &version);
    check_perf(&checkup);
    check_agent(&checkup);

    char *jdk = printable(version.text);
    json_t *whole = json_pack("{si ss? so so?}", "pid", checkup.jvm.pid, "jdk", *jdk ? jdk : NULL, "findings",
                              checkup.findings, "agent", checkup.agent);
    if (arguments->values[OPTION_JSON]) {
        print_json(whole);
    } else {
        printf("JVM %d, JDK %s\n", checkup.jvm.pid, *jdk ? jdk : "unknown");
        print_findings(checkup.findings);
        json_decref(whole);
    }
    free(jdk);
    jvm_close(&checkup.jvm);
    return checkup.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command check_command = {
    .name = "check",
    .run = run,
    .summary = "Show what stands between a JVM and a good profile",
    .usage = "[--json] TARGET",
    .examples = "perf-java check 1234\nperf-java check --json app.jar | jq .agent.memory",
    .options = TAKES_TARGET | TAKES(OPTION_JSON),
    .operands_max = 1,
};
