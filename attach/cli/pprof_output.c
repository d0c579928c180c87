#include "attach/cli/pprof_output.h"

#include <inttypes.h>

#include "attach/base/collections.h"
#include "attach/base/output_file.h"
#include "attach/cli/console.h"
#include "attach/views/pprof/pprof.h"
#include "attach/views/pprof/uploads.h"

size_t pprof_extension_size(const char *path)
{
    static const char *const extensions[] = { ".pb.gz", ".pprof" };
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        size_t size = strlen(extensions[i]);
        if (strlen(path) >= size && strcasecmp(path + strlen(path) - size, extensions[i]) == 0)
            return size;
    }
    return 0;
}

static int write_file(const struct pprof_tables *tables, const struct pprof_file *file, const char *path)
{
    struct output_file out;
    struct error err;
    int rc = output_open(&out, path, 0666, &err);
    return conclude(rc < 0 ? rc : output_finish(&out, pprof_encode(tables, file, out.file.fd), &err), &err);
}

int pprof_output_one(struct sample_input *input, const char *path)
{
    struct pprof pprof = { 0 };
    const struct sample_sink sink = pprof_sink(&pprof);
    int status = sample_input_pass(input, &sink);
    if (status == 0 && !pprof.samples)
        status = sample_input_report_empty(input);
    if (status == 0)
        status = write_file(&pprof.tables, &(struct pprof_file){ pprof.samples }, path);
    pprof_free(&pprof);
    return status;
}

/* The texts are escaped, so they hold no tab and no line break. */
static int write_upload(const struct pprof_tables *tables, const struct pprof_upload *upload,
                        const char *path)
{
    int status = write_file(tables, &upload->file, path);
    if (status == 0 && upload->file.comment)
        say("process %" PRId64 ": %s", upload->key.pid, upload->file.comment);
    if (status == 0)
        printf("%s\t%s\t%s\n", path, tables->host, upload->key.main);
    return status;
}

int pprof_output_uploads(struct sample_input *input, const char *path)
{
    struct pprof pprof = { 0 };
    const struct sample_sink sink = pprof_sink(&pprof);
    input->selection.may_be_empty = true;
    int status = sample_input_pass(input, &sink), stem = (int)(strlen(path) - pprof_extension_size(path));
    struct pprof_upload *uploads = status == 0 ? pprof_uploads_make(&pprof.tables, pprof.samples) : NULL;
    for (size_t i = 0; status == 0 && i < hmlenu(uploads); i++) {
        char *numbered = must_format("%.*s.%zu%s", stem, path, i + 1, path + stem);
        status = write_upload(&pprof.tables, &uploads[i], numbered);
        free(numbered);
    }
    pprof_uploads_free(uploads);
    pprof_free(&pprof);
    return status;
}
