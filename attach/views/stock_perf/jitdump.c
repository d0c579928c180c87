#include "attach/views/stock_perf/jitdump.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"
#include "attach/os/symbols/elf_file.h"
#include "attach/perf/program.h"
#include "attach/perf/writer.h"

#define ATTR_GROWTH_MAX 256

enum { JIT_CODE_LOAD = 0, JIT_CODE_DEBUG_INFO = 2 };

struct jitdump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct jitdump_prefix {
    uint32_t id, size;
    uint64_t time;
};

struct jitdump_load {
    uint32_t pid, tid;
    uint64_t vma, start, size, index;
};

struct jitdump_line {
    uint64_t address;
    uint32_t line, discriminator;
};

_Static_assert(sizeof(struct jitdump_header) == 40 && sizeof(struct jitdump_load) == 40,
               "as perf reads them");

bool jitdump_exists(const struct recording *recording)
{
    return recording->store && store_has_file(recording->store, JIT_DIRECTORY);
}

static void put_record(FILE *file, uint32_t id, uint64_t time, char *body)
{
    struct jitdump_prefix prefix = { id, (uint32_t)(sizeof(prefix) + arrlenu(body)), time };
    fwrite(&prefix, sizeof(prefix), 1, file);
    fwrite(body, arrlenu(body), 1, file);
    arrfree(body);
}

static void add_line(char **body, uint64_t address, uint32_t line, const char *file)
{
    file = *file ? file : "unknown";
    append_bytes(body, (&(struct jitdump_line){ address, line }), sizeof(struct jitdump_line));
    append_bytes(body, file, strlen(file) + 1);
}

/* Each range gets the file and the line of its innermost frame. The tail has no line, nor has a range in
 * doubt. */
static void put_lines(FILE *file, const struct wire_load *load, uint64_t time)
{
    struct load_method *methods = load_methods(load);
    const struct inline_range *ranges = load_ranges(load);
    char *body = NULL;
    append_bytes(&body, ((uint64_t[]){ load->start, load->range_count + 1 }), 2 * sizeof(uint64_t));
    for (uint32_t i = 0; i < load->range_count; i++)
        add_line(&body, load->start + (i ? ranges[i - 1].end : 0), load_line(load, ranges[i]),
                 methods[load_scopes(load)[ranges[i].scope].method].file);
    add_line(&body, load->start + ranges[load->range_count - 1].end, 0, methods[0].file);
    put_record(file, JIT_CODE_DEBUG_INFO, time, body);
    arrfree(methods);
}

static void put_code(FILE *file, pid_t pid, const struct code *code, uint64_t time, uint64_t index)
{
    const struct wire_load *load = code->load;
    if (load->range_count > 0)
        put_lines(file, load, time);
    struct jitdump_load head = { (uint32_t)pid, (uint32_t)pid, code->start, code->start, code->size, index };
    char *body = NULL;
    append_bytes(&body, &head, sizeof(head));
    append_bytes(&body, load_names(load), strlen(load_names(load)) + 1);
    char *bytes = memset(arraddnptr(body, code->size), 0, code->size);
    uint64_t offset = code->start - load->start,
             stored = load->code_size > offset ? load->code_size - offset : 0;
    if (stored > 0)
        memcpy(bytes, load_code(load) + offset, stored < code->size ? stored : code->size);
    put_record(file, JIT_CODE_LOAD, time, body);
}

/* In perf a later load covers an earlier one. Each is dated just before its first sample, which makes up for
 * late events. */
static void put_history(FILE *file, const struct history *history)
{
    for (size_t i = 0; i < arrlenu(history->codes); i++)
        if (history->codes[i].samples)
            put_code(file, history->head.pid, &history->codes[i], history->codes[i].first_sample - 1, i);
}

int jitdump_write(const struct recording *recording, int fd)
{
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return -errno;
    struct jitdump_header header = { 0x4A695444, 1, sizeof(header), elf_own_header()->e_machine,
                                     .pid = (uint32_t)getpid() };
    fwrite(&header, sizeof(header), 1, file);
    for (size_t i = 0; i < arrlenu(recording->histories); i++)
        put_history(file, &recording->histories[i]);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? -errno : 0;
}

/* perf finds a dump by a mapping of it. That is given our own pid: with the JVM's, perf would look for the
 * dump inside that JVM's container. */
static void add_marker(struct perf_writer *writer, const char *dump)
{
    struct {
        struct perf_event_header header;
        pid_t pid, tid;
        uint64_t start, size, offset;
        char path_and_trailer[PATH_MAX + 64];
    } marker = { { PERF_RECORD_MMAP, PERF_RECORD_MISC_USER }, getpid(), getpid(), 4096, 4096 };
    int size = snprintf(marker.path_and_trailer, PATH_MAX, "%s", dump);
    marker.header.size =
        (uint16_t)(offsetof(__typeof__(marker), path_and_trailer) + ((size_t)size + 8) / 8 * 8 +
                   perf_trailer_size(&writer->header->events[0].attr));
    perf_writer_add(writer, &marker, marker.header.size);
}

static int create_in(int directory, const char *name)
{
    return openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int open_copy(struct perf_writer *writer, int jit, const struct perf_header *header)
{
    unlinkat(jit, JIT_INPUT_FILE, 0);
    *writer = (struct perf_writer){ create_in(jit, JIT_INPUT_FILE), header };
    return writer->fd < 0 ? -errno : 0;
}

static int close_copy(struct perf_writer *writer)
{
    int rc = perf_writer_finish(writer);
    close(writer->fd);
    return rc;
}

/* The code cache's own mappings are left out: each time that it grew, they would cover the ELF files. */
static int write_marked_copy(struct recording *recording, int jit, const char *dump)
{
    struct perf_writer writer;
    int rc = open_copy(&writer, jit, &recording->perf.header);
    if (rc < 0)
        return rc;
    /* perf 5.10 starts its records where ours start, and then writes its own, larger events before them. */
    writer.head_room = ATTR_GROWTH_MAX * arrlenu(recording->perf.header.events);
    add_marker(&writer, files_fd_path(jit, dump).text);
    perf_reader_rewind(&recording->perf);
    struct perf_mapping mapping;
    for (struct perf_event_header *record; (record = perf_reader_next(&recording->perf));)
        if (!perf_parse_mapping(record, &mapping) || !mapping.generated ||
            !recording_has_history(recording, mapping.pid))
            perf_writer_add(&writer, record, recording->perf.record_size);
    return close_copy(&writer);
}

/* perf knows the files by our descriptor, and must later find them where the recording will be. A newer perf
 * also maps them into the marker's process; their names have the right one. */
static void add_with_final_path(struct perf_writer *writer, struct perf_reader *reader,
                                const struct perf_event_header *record, const char *through,
                                const char *final)
{
    static uint64_t buffer[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header *altered = (struct perf_event_header *)buffer;
    struct perf_mapping mapping;
    char *path = NULL;
    if (perf_parse_mapping(record, &mapping) && strncmp(mapping.path, through, strlen(through)) == 0) {
        mapping.pid = (pid_t)strtol(mapping.path + strlen(through), NULL, 10);
        mapping.path = path = must_format("%s" JITTED_PREFIX "%s", final, mapping.path + strlen(through));
    }
    if (path && perf_alter_mapping(record, &mapping, altered))
        perf_writer_add(writer, altered, altered->size);
    else
        perf_writer_add(writer, record, reader->record_size);
    free(path);
}

/* The copy has the recording's own header, since perf's has build ids for the paths that it was given. */
static int write_final_copy(const struct recording *recording, int jit, struct error *err)
{
    struct perf_reader reader;
    struct perf_writer writer;
    char *parent = realpath(files_fd_path(recording->store->directory, NULL).text, NULL);
    char *final = must_format("%s/%s", parent ? parent : ".", basename(recording->path));
    int rc = 0;
    bool is_read = perf_reader_open(&reader, files_open_entry(jit, JIT_OUTPUT_FILE), "", err) == 0;
    if (is_read && (rc = open_copy(&writer, jit, &recording->perf.header)) == 0) {
        const struct fd_path through = files_fd_path(jit, "jitted-");
        for (const struct perf_event_header *record; (record = perf_reader_next(&reader));)
            add_with_final_path(&writer, &reader, record, through.text, final);
        rc = close_copy(&writer);
    }
    is_read = is_read && !reader.cut;
    perf_reader_close(&reader);
    free(final);
    free(parent);
    return is_read ? rc : -EBADMSG;
}

/* perf inherits jit, and is given paths that lead through it. */
static int inject_in(struct recording *recording, int jit, struct error *err)
{
    char **words = NULL, *output = NULL;
    const char *dump = TEXT("jit-%d.dump", getpid());
    /* perf would copy each file into ~/.debug, and goes on without that if it cannot make its cache. */
    add_words(&words, "perf", PERF_CACHE_OPTION, "/dev/null", "inject", "--jit", "-i",
              files_fd_path(jit, JIT_INPUT_FILE).text, "-o", files_fd_path(jit, JIT_OUTPUT_FILE).text, NULL);
    fcntl(jit, F_SETFD, 0);
    int rc = jitdump_write(recording, create_in(jit, dump));
    bool is_refused = rc == 0 && (rc = write_marked_copy(recording, jit, dump)) == 0 &&
                      perf_capture(words, &output, err) != 0;
    if (rc == 0 && !is_refused && (rc = write_final_copy(recording, jit, err)) == 0)
        rc = store_replace_samples(recording->store, jit, JIT_INPUT_FILE);
    unlinkat(jit, dump, 0);
    unlinkat(jit, JIT_OUTPUT_FILE, 0);
    free(output);
    free_strings(words);
    return is_refused ? -ECHILD : rc;
}

int jitdump_inject(struct recording *recording, struct error *err)
{
    int jit = store_create_jit(recording->store), rc = jit < 0 ? jit : inject_in(recording, jit, err);
    close_fd(&jit);
    if (rc == 0)
        return 0;
    store_remove_file(recording->store, JIT_DIRECTORY);
    if (rc == -ECHILD) /* perf has said why */
        return -EIO;
    if (rc == -EBADMSG)
        return fail(err, -EIO, "perf inject wrote a damaged file",
                    "use another version of perf, or leave out --jitdump");
    return fail(err, rc,
                TEXT("cannot write in %s: %s", STORE_PATH(recording->store, JIT_DIRECTORY), strerror(-rc)),
                output_remedy(rc));
}
