#include "attach/cli/map_options.h"

#include <inttypes.h>

#include "agent/shared/inlining.h"
#include "agent/shared/options.h"
#include "attach/base/collections.h"
#include "attach/cli/console.h"
#include "attach/cli/target.h"
#include "attach/hotspot/command_line.h"
#include "attach/hotspot/settings.h"

struct map_request map_options_request(const struct arguments *arguments)
{
    const char *const *values = arguments->values;
    char *list = must_format("javanames,%s%s", values[OPTION_INLINE] ? "unfoldall," : "",
                             values[OPTION_AGENT_OPTIONS] ? values[OPTION_AGENT_OPTIONS] : "");
    struct options options;
    char problem[OPTIONS_ERROR_MAX];
    if (options_parse(list, &options, problem) < 0)
        misuse(arguments, "%s", problem);
    if (options.action != ACTION_MAP || options.reply[0] || strcmp(options.file, "-") == 0)
        misuse(arguments, "--options takes only options that shape the map");
    if (values[OPTION_NO_AGENT] && options_need_keeping(&options))
        misuse(arguments, "interval= and file= need the agent; use -o in their place");
    if (values[OPTION_OUTPUT] && options_need_keeping(&options))
        misuse(arguments,
               "-o writes one map, here; to have the JVM keep a file current, use file= without -o");
    return (struct map_request){ .options = list,
                                 .output = values[OPTION_OUTPUT],
                                 .agent = target_agent_choice(arguments),
                                 .force = values[OPTION_FORCE],
                                 .allow_time = target_allow,
                                 .lift_deadline = target_release };
}

/* Listening to compiled methods turns the detail on, unless the flag is set. */
bool has_extra_records(struct jvm *jvm)
{
    struct command_line line;
    command_line_read(jvm, &line);
    int flag = command_line_flag(&line, "DebugNonSafepoints", FLAG_UNKNOWN);
    bool incomplete = line.incomplete;
    command_line_free(&line);
    if (flag != FLAG_UNKNOWN)
        return flag;
    char *startup_agent = jvm_startup_agent_options(jvm);
    bool has_them = startup_agent || (incomplete && jvm_flag(jvm, "DebugNonSafepoints", false) == 1);
    free(startup_agent);
    return has_them;
}

static void warn_of_losses(const struct wire_status *status)
{
    if (status->dropped_code + status->dropped_inlining == 0)
        return;
    say("the agent dropped the inline ranges of %" PRIu64 " methods and the names of %" PRIu64
        "; it uses %" PRIu64 " of its %" PRIu64 " KiB: raise that with --options maxmem=%" PRIu64
        "m (inlining over %d deep is dropped at any cap)",
        status->dropped_inlining, status->dropped_code, status->memory >> 10, status->memory_cap >> 10,
        (status->memory_cap >> 19) + 64, INLINE_DEPTH_MAX);
}

static void tell_source(const struct map_result *result)
{
    static const char *const sources[] = {
        [MAP_FROM_OUTSIDE] = "its memory, so it lacks code that was freed before",
        [MAP_AS_KEPT] = "the agent that keeps it, so it follows that agent's options and not this command's",
        [MAP_BY_STARTUP_AGENT] =
            "the start-up agent, so it follows that agent's options and not this command's",
        [MAP_BY_PERFMAP] =
            "Compiler.perfmap, so it lacks inline ranges, signatures, freed code and each stub's own name",
        [MAP_BY_CODELIST] =
            "Compiler.codelist, so it lacks inline ranges, signatures, freed code, stubs and the interpreter",
    };
    const struct error *obstacle = &result->obstacle;
    bool is_poor = result->source == MAP_BY_PERFMAP || result->source == MAP_BY_CODELIST;
    const char *remedy = is_poor ? obstacle->remedy : "";
    if (obstacle->code || result->source != MAP_FROM_OUTSIDE)
        say("%s%sthe map comes from %s%s%s%s", obstacle->cause, obstacle->code ? "; " : "",
            sources[result->source], result->is_not_kept ? ", and nothing keeps it current" : "",
            *remedy ? "; " : "", remedy);
}

void map_options_warn(struct jvm *jvm, const struct map_result *result)
{
    if (result->source == MAP_BY_AGENT)
        warn_of_losses(&result->status);
    else
        tell_source(result);
    bool has_ranges = result->source == MAP_FROM_OUTSIDE || result->status.inline_ranges;
    if (result->is_unfolded && has_ranges && !has_extra_records(jvm))
        say(COARSE_INLINING "; " COARSE_INLINING_REMEDY);
}
