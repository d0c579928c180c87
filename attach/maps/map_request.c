#include "attach/maps/map_request.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/shared/clock.h"
#include "agent/shared/options.h"
#include "attach/base/arena.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"
#include "attach/client/agent_call.h"
#include "attach/client/attach_protocol.h"
#include "attach/client/hazards.h"
#include "attach/hotspot/code/code_table.h"
#include "attach/hotspot/settings.h"
#include "attach/maps/jcmd_listing.h"
#include "attach/maps/map_owner.h"
#include "attach/maps/map_publisher.h"

#define READING_TIME (10 * SECOND)

struct job {
    struct jvm *jvm;
    const struct map_request *request;
    struct options options;
    struct map_result *result;

    /* An stb array: the map for request->output. It is written only once it is whole, because a pipe cannot
     * take back what a failed source has sent, and the JVM must not wait for the pipe's reader. */
    char *lines;
};

static int hold_lines(void *job, const char *bytes, size_t size)
{
    append_bytes(&((struct job *)job)->lines, bytes, size);
    return 0;
}

static int take_lines(void *context, struct wire_head *record, struct error *err)
{
    struct job *job = context;
    if (record->type != WIRE_MAP)
        return 0;
    if (arrlenu(job->lines) + record->size > MAP_FILE_MAX)
        return fail(err, -EFBIG, "the map is larger than the limit of 4 GiB", "leave out --inline");
    return hold_lines(job, (const char *)(record + 1), record->size);
}

/* The map comes through the socket, so this works even when the JVM's /tmp is full. */
static int download_from_agent(struct job *job, struct error *err)
{
    char *options = must_format("%s,file=-", job->request->options);
    struct agent_call call = {
        .options = options, .force = job->request->force, .handler = take_lines, .context = job
    };
    int rc = agent_call(job->jvm, &call, err);
    job->result->status = call.status;
    free(options);
    return rc;
}

/* The JVM has just written the file that options name. */
static int collect_file(struct job *job, const struct options *options, struct error *err)
{
    char inner_path[PATH_MAX];
    options_expand_path(options->file, job->jvm->inner_pid, inner_path);
    if (job->request->output)
        return map_fetch_to_sink(job->jvm, inner_path, hold_lines, job, err);
    bool in_place = strcmp(options->file, job->options.file) == 0 &&
                    (!options_have_default_path(options) || map_is_shared(job->jvm));
    return map_fetch(job->jvm, inner_path, in_place ? NULL : job->result->path, err);
}

static int ask_agent(struct job *job, struct error *err)
{
    struct jvm *jvm = job->jvm;
    struct agent_call call = { .options = job->request->options, .force = job->request->force };
    int rc = agent_call(jvm, &call, err);
    if (call.status.write_failed && options_have_default_path(&job->options) && map_clear_way(jvm, rc))
        rc = agent_call(jvm, &call, err);
    job->result->status = call.status;
    if (rc < 0 && call.status.write_failed)
        return fail(err, rc, err->cause,
                    TEXT("%s, or %s", output_remedy(rc),
                         options_have_default_path(&job->options)
                             ? "write one map elsewhere with `perf-java map -o FILE`"
                             : "give file= a path that the JVM can write"));
    return rc < 0 ? rc : collect_file(job, &job->options, err);
}

/* A data dump request has no result, so a new file is the only sign of success. -ENOENT if there is none. */
static int ask_startup_agent(struct job *job, struct error *err)
{
    struct options options;
    char problem[OPTIONS_ERROR_MAX], path[PATH_MAX];
    char *list = job->jvm->detected.agent ? jvm_startup_agent_options(job->jvm) : NULL;
    bool usable = list && options_parse(list, &options, problem) == 0 && options.action == ACTION_MAP;
    free(list);
    if (!usable)
        return -ENOENT;

    options_expand_path(options.file, job->jvm->inner_pid, path);
    int before = jvm_open_file(job->jvm, path);
    struct attach_reply reply;
    int rc = attach_call(job->jvm, &(struct attach_request){ "jcmd", { "JVMTI.data_dump" } }, &reply, err);
    int after = jvm_open_file(job->jvm, path);
    if (rc == 0)
        rc = after >= 0 && !files_are_same(before, after) ? collect_file(job, &options, err) : -ENOENT;
    free(reply.bytes);
    close_fd(&before);
    close_fd(&after);
    return rc;
}

static int save_table(struct job *job, struct symtab *tab, struct error *err)
{
    return job->request->output
               ? map_write(tab, NULL, &job->options.style, MAP_ALIGNED_PARTS, hold_lines, job)
               : map_publish(job->jvm, tab, &job->options.style, err);
}

static int read_from_outside(struct job *job, struct code_reader *reader, struct error *err)
{
    struct symtab tab;
    struct arena arena;
    symtab_init(&tab, SIZE_MAX);
    arena_init(&arena);
    tab.budget.allocator = &arena.allocator;
    job->result->source = MAP_FROM_OUTSIDE;
    code_table_fill(reader, &job->options.style, &tab);
    int rc = code_reader_read_age(reader)
                 ? save_table(job, &tab, err)
                 : fail(err, -ESRCH, TEXT("JVM %d ended while its code was read", job->jvm->pid), NULL);
    arena_clear(&arena);
    return rc;
}

/* *err holds why the memory cannot be read. */
static int ask_jvm(struct job *job, struct error *err)
{
    struct error *obstacle = &job->result->obstacle;
    bool can_attach = !obstacle->code || obstacle->code == HAZARD_NO_AGENT;
    if (obstacle->code)
        agent_explain_with_unread(obstacle, err);
    else
        *obstacle = *err;
    if (!can_attach)
        return fail(err, obstacle->code, obstacle->cause, obstacle->remedy);

    struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    bool has_stubs;
    int rc = jcmd_listing_read(job->jvm, &tab, &has_stubs, err);
    job->result->source = has_stubs ? MAP_BY_PERFMAP : MAP_BY_CODELIST;
    if (rc == 0)
        rc = save_table(job, &tab, err);
    else
        fail(err, rc, TEXT("%s, and %s", obstacle->cause, err->cause),
             *obstacle->remedy ? obstacle->remedy : err->remedy);
    symtab_clear(&tab);
    return rc;
}

/* It knows more than the JVM's memory does, and is not ours to replace. */
static bool takes_kept_map(struct job *job)
{
    struct error ignored;
    bool is_asked_to_replace = job->request->agent == AGENT_NEVER && !job->options.borrows;
    if (job->request->output || is_asked_to_replace || !map_is_kept_current(job->jvm))
        return false;
    job->result->source = MAP_AS_KEPT;
    return collect_file(job, &job->options, &ignored) == 0;
}

static int do_without_agent(struct job *job, struct error *err)
{
    struct code_reader *reader;
    if (takes_kept_map(job))
        return 0;
    job->result->is_not_kept = job->options.interval_ms > 0;
    int rc = code_reader_open(&reader, job->jvm, err);
    rc = rc == 0 ? read_from_outside(job, reader, err) : ask_jvm(job, err);
    code_reader_free(reader);
    return rc;
}

static bool can_read(struct jvm *jvm)
{
    struct code_reader *reader;
    struct error ignored;
    bool can = code_reader_open(&reader, jvm, &ignored) == 0;
    code_reader_free(reader);
    return can;
}

/* Sets the result's obstacle if another source may serve. */
static int try_agent(struct job *job, struct error *err)
{
    const struct map_request *request = job->request;
    bool insists = request->agent == AGENT_ALWAYS || options_need_keeping(&job->options);
    int hazard = hazard_of_agent(job->jvm, request->force, err), rc = hazard;
    if (hazard_is_only_a_cost(hazard) && (insists || !can_read(job->jvm)))
        hazard = 0;
    if (!hazard && !request->output && options_have_default_path(&job->options))
        rc = hazard = hazard_of_map_file(job->jvm, err);
    if (!hazard)
        rc = request->output ? download_from_agent(job, err) : ask_agent(job, err);
    bool is_silent = rc == -ETIMEDOUT && !job->result->status.error;
    if (rc == -ESRCH || !(hazard || is_silent || rc == HAZARD_NO_AGENT))
        return rc;
    /* file= names a place in the JVM's tree, where only its agent should write. */
    if (!options_have_default_path(&job->options))
        return fail(err, rc, TEXT("%s, and file= needs the agent", err->cause), "use -o in its place");
    if (request->agent == AGENT_ALWAYS)
        return agent_explain_insisting(rc, err);
    job->result->obstacle = *err;
    if (is_silent)
        request->allow_time(job->jvm, READING_TIME);
    return rc;
}

static int try_sources(struct job *job, struct error *err)
{
    if (job->request->agent != AGENT_NEVER) {
        int rc = try_agent(job, err);
        if (!job->result->obstacle.code)
            return rc;
        arrfree(job->lines);
        job->result->source = MAP_BY_STARTUP_AGENT;
        if (rc == HAZARD_NO_AGENT && (rc = ask_startup_agent(job, err)) != -ENOENT)
            return rc;
    }
    return do_without_agent(job, err);
}

/* The output is opened first, so that a wrong path leaves the JVM untouched. */
static int write_output(struct job *job, struct error *err)
{
    struct output_file out;
    int rc = output_open(&out, job->request->output, 0666, err);
    if (rc < 0)
        return rc;
    if ((rc = try_sources(job, err)) < 0) {
        output_abandon(&out);
    } else {
        if (out.direct)
            job->request->lift_deadline();
        rc = output_finish(&out, write_all(out.file.fd, job->lines, arrlenu(job->lines)), err);
    }
    arrfree(job->lines);
    return rc;
}

int map_request(struct jvm *jvm, const struct map_request *request, struct map_result *result,
                struct error *err)
{
    struct job job = { .jvm = jvm, .request = request, .result = result };
    *result = (struct map_result){ .source = MAP_BY_AGENT };
    char problem[OPTIONS_ERROR_MAX];
    int rc = options_parse(request->options, &job.options, problem);
    if (rc < 0)
        return fail(err, rc, problem, NULL);
    result->is_unfolded = job.options.style.unfold != UNFOLD_NONE;
    if (request->output)
        snprintf(result->path, sizeof(result->path), "%s", request->output);
    else
        options_expand_path(job.options.file,
                            options_have_default_path(&job.options) ? jvm->pid : jvm->inner_pid,
                            result->path);

    return request->output ? write_output(&job, err) : try_sources(&job, err);
}
