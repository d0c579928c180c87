#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/map_options.h"
#include "attach/cli/target.h"
#include "attach/client/agent_call.h"
#include "attach/client/hazards.h"
#include "attach/events/kernel/ring_events.h"
#include "attach/hotspot/code/code_reader.h"
#include "attach/hotspot/settings.h"
#include "attach/maps/map_owner.h"
#include "attach/os/cpu_quota.h"
#include "attach/os/mapped_file.h"
#include "attach/os/own_limits.h"
#include "attach/os/symbols/elf_functions.h"
#include "attach/os/symbols/kernel.h"
#include "attach/perf/program.h"
#include "attach/unwind/walk.h"

/* In percent. A JVM is throttled now and then while it starts, or collects. */
#define THROTTLED_SHARE_MAX 5

/* An error stands between the JVM and any profile; a warning, between it and a good one. */
enum level { OK, WARNING, ERROR };

struct checkup {
    struct jvm jvm;
    json_t *findings, *agent;
    bool is_readable, can_load, failed;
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

static void report_error(struct checkup *checkup, const char *id, enum level level, const struct error *err)
{
    report(checkup, id, level, err->cause, *err->remedy ? err->remedy : "try again");
}

static void check_memory(struct checkup *checkup)
{
    struct code_reader *reader;
    struct error err;
    checkup->is_readable = code_reader_open(&reader, &checkup->jvm, &err) == 0;
    code_reader_free(reader);
    report(checkup, "memory", checkup->is_readable ? OK : WARNING,
           checkup->is_readable ? "the JVM's code can be read from outside"
                                : TEXT("%s, so names need an attach", err.cause),
           checkup->is_readable || !*err.remedy ? "use a newer perf-java" : err.remedy);
}

/* hazard is 0, or the code of err. */
static void report_hazard(struct checkup *checkup, const char *id, int hazard, const struct error *err,
                          const char *otherwise)
{
    if (hazard == 0)
        report(checkup, id, OK, otherwise, NULL);
    else if (hazard == -ESRCH)
        report(checkup, id, ERROR, err->cause, "start it again");
    else if (checkup->is_readable)
        report(checkup, id, WARNING,
               TEXT("%s, so `map` %s", err->cause,
                    map_is_kept_by_agent(&checkup->jvm) &&
                            (hazard == HAZARD_NO_AGENT || map_is_kept_current(&checkup->jvm))
                        ? "takes the one that its agent keeps"
                        : "reads it from outside"),
               err->remedy);
    else if (hazard == HAZARD_NO_AGENT)
        report(checkup, id, WARNING, TEXT("%s, so only plain maps work", err->cause), err->remedy);
    else
        report_error(checkup, id, hazard_is_only_a_cost(hazard) ? WARNING : ERROR, err);
}

/* The parts of hazard_of_agent, each on its own, so that mending one brings no surprise. */
static void check_hazards(struct checkup *checkup)
{
    struct jvm *jvm = &checkup->jvm;
    struct error err;
    int attach = hazard_of_attach(jvm, &err);
    report_hazard(checkup, "attach", attach, &err, "the JVM accepts attach requests");
    int loading = hazard_of_loading(jvm, &err);
    if (attach == HAZARD_NO_ROOM && loading == HAZARD_NO_ROOM)
        report(checkup, "dynamic-loading", OK, "agents are allowed", NULL);
    else
        report_hazard(checkup, "dynamic-loading", loading, &err, "agents can be loaded");
    checkup->can_load = attach == 0 && loading != HAZARD_NO_AGENT;
    if (attach == 0 && hazard_of_map_file(jvm, &err) < 0)
        report(checkup, "map-file", WARNING,
               TEXT("%s%s", err.cause, checkup->is_readable ? ", so `map` reads it from outside" : ""),
               err.remedy);
    if (hazard_of_old_jdk(jvm, &err) < 0)
        report_hazard(checkup, "jdk", err.code, &err, NULL);
    if (checkup->can_load || !jvm->detected.agent)
        report_hazard(checkup, "replay", hazard_of_replay(jvm, &err), &err,
                      "loading the agent would cause no long pause");
    report_hazard(checkup, "virtual-threads", hazard_to_virtual_threads(jvm, &err), &err,
                  "the agent would slow no virtual threads");
}

/* Its own, or those of a separate debug file. */
static bool has_symbols(const struct jvm *jvm, const struct elf_file *libjvm)
{
    struct functions functions = { 0 };
    bool has_all = elf_functions_read(&functions, libjvm, jvm->root,
                                      process_inner_path(&jvm->process, jvm->detected.libjvm.path));
    functions_free(&functions);
    return has_all;
}

static void check_compiler(struct checkup *checkup)
{
    struct jvm *jvm = &checkup->jvm;
    if (jvm_flag(jvm, "PreserveFramePointer", false) == 1)
        report(checkup, "frame-pointers", OK, "compiled code keeps frame pointers", NULL);
    else
        report(checkup, "frame-pointers", WARNING,
               "compiled code has no frame pointers, so stacks from plain `perf record -g` break",
               "use `perf-java record`, or start the JVM with -XX:+PreserveFramePointer");
    if (has_extra_records(jvm))
        report(checkup, "inline-data", OK, "the JVM records inlined methods between safepoints too", NULL);
    else
        report(checkup, "inline-data", WARNING, COARSE_INLINING, COARSE_INLINING_REMEDY);
}

static void check_symbols(struct checkup *checkup)
{
    struct jvm *jvm = &checkup->jvm;
    struct elf_file libjvm;
    bool is_open = elf_file_open(&libjvm, jvm_open_libjvm(jvm)) == 0;
    if (jvm->detected.is_hidden)
        report(checkup, "libjvm-symbols", WARNING, "this user cannot see which libjvm.so it has",
               MEMORY_REMEDY);
    else if (!is_open)
        report(checkup, "libjvm-symbols", WARNING,
               "libjvm.so cannot be read; it may have been upgraded under the JVM", DELETED_FILE_REMEDY);
    else if (has_symbols(jvm, &libjvm))
        report(checkup, "libjvm-symbols", OK, "libjvm.so has a symbol table", NULL);
    else
        report(checkup, "libjvm-symbols", WARNING,
               "libjvm.so has no symbol table, so tools blame the nearest exported function, such as "
               "JVM_FindSignal",
               "install the JDK's debug symbols (Debian: openjdk-N-dbg; Red Hat: debuginfo-install)");
    elf_file_close(&libjvm);
}

static void check_perf(struct checkup *checkup)
{
    char *version;
    struct error err;
    if (perf_check(&version, &err) == 0)
        report(checkup, "perf", OK, version, NULL);
    else
        report(checkup, "perf", WARNING, TEXT("%s, so there is no report, top or -e EVENT", err.cause),
               err.remedy);
    free(version);
}

static void check_capabilities(struct checkup *checkup)
{
    char *names = own_ineffective_capabilities();
    if (names)
        report(
            checkup, "capabilities", WARNING,
            TEXT("this container was given %s, with no effect for a user other than root", names),
            "run as root (Kubernetes: runAsUser: 0), or put them on perf-java's file with setcap and allow "
            "privilege escalation");
    free(names);
}

static void check_walking(struct checkup *checkup)
{
    struct vm_layout layout;
    struct error err;
    if (jvm_layout(&checkup->jvm, &layout, &err) < 0)
        report(checkup, "walking", WARNING, TEXT("%s, so stacks need frame pointers", err.cause),
               *err.remedy ? err.remedy : "use a newer perf-java");
    else if (walk_own_machine())
        report(checkup, "walking", OK, "stacks can be walked", NULL);
}

static void report_sampling(struct checkup *checkup, const struct source_facts *facts)
{
    if (facts->threads_left_out)
        report(
            checkup, "sampling", ERROR,
            TEXT("there are too few file descriptors to sample %zu of the threads", facts->threads_left_out),
            DESCRIPTORS_REMEDY ", or " PER_CPU_REMEDY);
    else if (facts->per_thread.code)
        report(checkup, "sampling", WARNING,
               TEXT("%s, so threads that live briefly are undercounted", facts->per_thread.cause),
               facts->per_thread.remedy);
    else
        report(checkup, "sampling", OK, "each CPU can be sampled, so short-lived threads count too", NULL);
    report(checkup, "locked-memory", facts->has_small_rings ? WARNING : OK,
           facts->has_small_rings ? "little memory may be locked, so a busy machine can lose samples"
                                  : "enough memory may be locked",
           LOCKING_REMEDY);
}

/* Opens what `record` would, without turning it on. */
static void check_sampling(struct checkup *checkup)
{
    const struct sampling sampling = { .stacks = walk_own_machine() ? STACKS_COPY : STACKS_FP,
                                       .stack_size = STACK_COPY_MAX };
    struct source_facts facts = { 0 };
    struct ring_events events;
    struct error err;
    int rc = ring_events_open(&events, &checkup->jvm.process, &(struct source_setup){ &sampling }, NULL,
                              &facts, &err);
    struct process_events own = { 0 };
    if (rc == 0)
        rc = ring_events_add(&events, &checkup->jvm.process, &own, NULL, &facts, &err);
    ring_events_remove(&events, &checkup->jvm.process, &own);
    ring_events_close(&events);
    if (rc < 0)
        report_error(checkup, "sampling", ERROR, &err);
    else
        report_sampling(checkup, &facts);

    const char *finding = TEXT("kernel.perf_event_paranoid is %ld", kernel_setting("perf_event_paranoid", 2));
    bool hides_kernel = rc == 0 && facts.without_kernel;
    report(checkup, "perf_event_paranoid", hides_kernel ? WARNING : OK,
           hides_kernel ? TEXT("%s, so time in the kernel is not sampled", finding) : finding, KERNEL_REMEDY);
}

static void check_kernel(struct checkup *checkup)
{
    struct kernel_part *parts = kernel_parts();
    long hidden = kernel_setting("kptr_restrict", 0), depth = kernel_setting("perf_event_max_stack", 127);
    report(checkup, "kptr_restrict", parts && hidden < 2 ? OK : WARNING,
           TEXT("kernel.kptr_restrict is %ld%s", hidden,
                parts && hidden < 2 ? "" : ", and kernel frames have no names"),
           hidden < 2 ? "run as root (in a container, with CAP_SYSLOG), or `sudo sysctl "
                        "kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`"
                      : "`sudo sysctl kernel.kptr_restrict=0`, and then run as root (in a container, with "
                        "CAP_SYSLOG) or set kernel.perf_event_paranoid=1 too");
    report(checkup, "perf_event_max_stack", depth < 512 ? WARNING : OK,
           TEXT("kernel.perf_event_max_stack is %ld%s", depth,
                depth < 512 ? ", so deeper frame-pointer stacks are cut" : ""),
           "`sudo sysctl kernel.perf_event_max_stack=1024`, while no profiler is running");
    arrfree(parts);
}

static double throttled_share(const struct cpu_limit *limit)
{
    const struct throttling *counts = &limit->counted;
    return counts->all_periods ? 100 * (double)counts->periods / (double)counts->all_periods : 0;
}

/* A cgroup above the JVM's own can have a wider quota, and still be the one that runs out. */
static void check_quota(struct checkup *checkup)
{
    struct cpu_quota quota = { &checkup->jvm.process };
    cpu_quota_take_use(&quota, 0);
    const struct cpu_limit *worst = cpu_quota_tightest(&quota);
    for (size_t i = 0; i < arrlenu(quota.limits); i++)
        if (throttled_share(&quota.limits[i]) > throttled_share(worst))
            worst = &quota.limits[i];
    if (worst)
        report(checkup, "cpu-quota", throttled_share(worst) < THROTTLED_SHARE_MAX ? OK : WARNING,
               TEXT("the JVM's cgroup has a quota of %g CPUs, which has throttled it in %.1f%% of %" PRIu64
                    " periods",
                    (double)cpu_limit_millicpus(worst) / 1000, throttled_share(worst),
                    worst->counted.all_periods),
               "raise the quota (Docker: --cpus; Kubernetes: limits.cpu; systemd: CPUQuota=), or run fewer "
               "threads at once; `perf-java why` tells what it costs");
    else
        report(checkup, "cpu-quota", OK, "no CPU quota was found", NULL);
    cpu_quota_free(&quota);
}

static void check_agent(struct checkup *checkup)
{
    struct agent_call call = { .options = "status" };
    const struct wire_status *status = &call.status;
    struct error err;
    if (!checkup->jvm.detected.agent) {
        report(checkup, "agent", OK,
               checkup->jvm.detected.is_hidden ? "this user cannot see whether an agent is loaded"
                                               : "no agent is loaded yet",
               NULL);
    } else if (!checkup->can_load) {
        report(checkup, "agent", OK, "an agent is loaded, but cannot be asked for its counts", NULL);
    } else if (agent_call(&checkup->jvm, &call, &err) < 0) {
        report_error(checkup, "agent", WARNING, &err);
    } else {
        char *finding =
            must_format("the agent is %s: %" PRIu64 " methods and %" PRIu64 " stubs in %" PRIu64
                        " KiB; it dropped %" PRIu64 " names and the inline ranges of %" PRIu64 " methods",
                        status->active ? "active" : "idle", status->methods, status->stubs,
                        status->memory >> 10, status->dropped_code, status->dropped_inlining);
        report(checkup, "agent", status->dropped_code + status->dropped_inlining ? WARNING : OK, finding,
               TEXT("raise its memory cap: perf-java map --options maxmem=%" PRIu64 "m %d",
                    (status->memory_cap >> 19) + 64, checkup->jvm.pid));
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
    check_memory(&checkup);
    check_hazards(&checkup);
    check_compiler(&checkup);
    check_symbols(&checkup);
    check_agent(&checkup);
    target_done();
    check_quota(&checkup);
    check_capabilities(&checkup);
    check_walking(&checkup);
    check_sampling(&checkup);
    check_kernel(&checkup);
    check_perf(&checkup);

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
    .summary = "Check what would spoil a profile of a JVM, and how to fix it",
    .usage = "[--json] TARGET",
    .examples = "perf-java check 1234\nperf-java check --json app.jar | jq .agent.memory",
    .options = TAKES_TARGET | TAKES(OPTION_JSON),
    .operands_max = 1,
};
