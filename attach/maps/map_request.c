#include "attach/maps/map_request.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/shared/options.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"
#include "attach/client/agent_call.h"
#include "attach/client/attach_protocol.h"
#include "attach/hotspot/settings.h"
#include "attach/maps/jcmd_listing.h"
#include "attach/maps/map_publisher.h"

struct job {
    struct jvm *jvm;
    const struct map_request *request;
    struct options options;
    struct map_result *result;
};

struct download {
    struct output_file out;
    size_t size;
    int write_error;
};

static int take_lines(void *context, struct wire_head *record, struct error *err)
{
    struct download *download = context;
    if (record->type != WIRE_MAP)
        return 0;
    if ((download->size += record->size) > MAP_FILE_MAX)
        return fail(err, -EFBIG, "the map is larger than the limit of 4 GiB", "leave out --inline");
    if (!download->write_error)
        download->write_error = write_all(download->out.file.fd, record + 1, record->size);
    return 0;
}

/* The map comes through the socket, so this works even when the JVM's /tmp is full. */
static int download_from_agent(struct job *job, struct error *err)
{
    struct download download = { 0 };
    int rc = output_open(&download.out, job->request->output, 0666, err);
    if (rc < 0)
        return rc;
    char *options = must_format("%s,file=-", job->request->options);
    struct agent_call call = {
        .options = options, .force = job->request->force, .handler = take_lines, .context = &download
    };
    rc = agent_call(job->jvm, &call, err);
    job->result->status = call.status;
    free(options);
    if (rc == 0)
        return output_finish(&download.out, download.write_error, err);
    output_abandon(&download.out);
    return rc;
}

/* The JVM has just written the file that options name. */
static int collect_file(struct job *job, const struct options *options, struct error *err)
{
    char inner_path[PATH_MAX];
    options_expand_path(options->file, job->jvm->inner_pid, inner_path);
    bool in_place = !job->request->output && strcmp(options->file, job->options.file) == 0 &&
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
    char *list = job->jvm->signs.agent ? jvm_startup_agent_options(job->jvm) : NULL;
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

static int ask_jvm(struct job *job, struct error *err)
{
    struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    bool has_stubs;
    int rc = jcmd_listing_read(job->jvm, &tab, &has_stubs, err);
    job->result->source = has_stubs ? MAP_BY_PERFMAP : MAP_BY_CODELIST;
    if (rc == 0 && job->request->output)
        rc = map_save(job->result->path, 0666, &tab, &job->options.style, err);
    else if (rc == 0)
        rc = map_publish(job->jvm, &tab, &job->options.style, err);
    symtab_clear(&tab);
    const struct error *obstacle = &job->result->obstacle;
    if (rc == -ENOTSUP && job->request->no_agent)
        return fail(err, rc, err->cause, "leave out --no-agent");
    if (rc == -ENOTSUP)
        return fail(err, rc, TEXT("%s, and %s", obstacle->cause, err->cause),
                    *obstacle->remedy ? obstacle->remedy : err->remedy);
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

    if (!request->no_agent) {
        rc = request->output ? download_from_agent(&job, err) : ask_agent(&job, err);
        /* file= names a place in the JVM's tree, where only its agent should write. */
        if (rc == -ENOEXEC && !options_have_default_path(&job.options))
            return fail(err, rc, TEXT("%s, and file= needs the agent", err->cause), "use -o in its place");
        if (rc != -ENOEXEC)
            return rc;
        result->obstacle = *err;
        result->source = MAP_BY_STARTUP_AGENT;
        if ((rc = ask_startup_agent(&job, err)) != -ENOENT)
            return rc;
    }
    return ask_jvm(&job, err);
}
