#include "attach/views/stock_perf/jitdump.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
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

static char *jitdump_directory(const char *recording_path)
{
    return must_format("%s.java/jit", recording_path);
}

bool jitdump_exists(const char *recording_path)
{
    char *directory = jitdump_directory(recording_path);
    bool exists = access(directory, F_OK) == 0;
    free(directory);
    return exists;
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

int jitdump_write(const struct recording *recording, const char *path)
{
    FILE *file = fopen(path, "wxe");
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

static int open_copy(struct perf_writer *writer, const char *path, const struct perf_header *header)
{
    *writer = (struct perf_writer){ open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), header };
    return writer->fd < 0 ? -errno : 0;
}

static int close_copy(struct perf_writer *writer)
{
    int rc = perf_writer_finish(writer);
    close(writer->fd);
    return rc;
}

/* The code cache's own mappings are left out: each time that it grew, they would cover the ELF files. */
static int write_marked_copy(struct recording *recording, const char *path, const char *dump)
{
    struct perf_writer writer;
    int rc = open_copy(&writer, path, &recording->perf.header);
    if (rc < 0)
        return rc;
    /* perf 5.10 starts its records where ours start, and then writes its own, larger events before them. */
    writer.head_room = ATTR_GROWTH_MAX * arrlenu(recording->perf.header.events);
    add_marker(&writer, dump);
    perf_reader_rewind(&recording->perf);
    struct perf_mapping mapping;
    for (struct perf_event_header *record; (record = perf_reader_next(&recording->perf));)
        if (!perf_parse_mapping(record, &mapping) || !mapping.generated ||
            !recording_has_history(recording, mapping.pid))
            perf_writer_add(&writer, record, recording->perf.record_size);
    return close_copy(&writer);
}

/* A newer perf maps the files into the marker's process. Their names have the right one. */
static int write_with_owners(const char *injected, const char *path, struct error *err)
{
    static uint64_t buffer[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header *altered = (struct perf_event_header *)buffer;
    struct perf_reader reader;
    struct perf_writer writer;
    int rc = perf_reader_open(&reader, open(injected, O_RDONLY | O_CLOEXEC), injected, err);
    if (rc == 0 && (rc = open_copy(&writer, path, &reader.header)) == 0) {
        struct perf_mapping mapping;
        for (const struct perf_event_header *record; (record = perf_reader_next(&reader));) {
            const char *name =
                perf_parse_mapping(record, &mapping) ? strstr(mapping.path, JITTED_PREFIX) : NULL;
            mapping.pid = name ? (pid_t)strtol(name + strlen(JITTED_PREFIX), NULL, 10) : 0;
            if (name && perf_alter_mapping(record, &mapping, altered))
                perf_writer_add(&writer, altered, altered->size);
            else
                perf_writer_add(&writer, record, reader.record_size);
        }
        rc = close_copy(&writer);
    }
    bool is_damaged = rc == 0 && reader.cut;
    perf_reader_close(&reader);
    if (is_damaged)
        return fail(err, -EIO, "perf inject wrote a damaged file",
                    "use another version of perf, or leave out --jitdump");
    return rc < 0 ? fail(err, rc, TEXT("cannot write %s: %s", path, strerror(-rc)), output_remedy(rc)) : 0;
}

static int inject_in(struct recording *recording, const char *directory, struct error *err)
{
    char *dump = must_format("%s/jit-%d.dump", directory, getpid()),
         *marked = must_format("%s/marked.data", directory),
         *injected = must_format("%s/injected.data", directory), **words = NULL, *output = NULL;
    /* perf would copy each file into ~/.debug, and goes on without that if it cannot make its cache. */
    add_words(&words, "perf", PERF_CACHE_OPTION, "/dev/null", "inject", "--jit", "-i", marked, "-o", injected,
              NULL);
    int rc = jitdump_write(recording, dump);
    if (rc == 0)
        rc = write_marked_copy(recording, marked, dump);
    if (rc < 0)
        fail(err, rc, TEXT("cannot write in %s: %s", directory, strerror(-rc)), NULL);
    else if (perf_capture(words, &output, err) != 0)
        rc = -EIO;
    else if ((rc = write_with_owners(injected, marked, err)) == 0 && rename(marked, recording->path) < 0)
        rc = fail_errno(err, "replace %s", recording->path);
    for (char **path = (char *[]){ dump, marked, injected, NULL }; *path; path++) {
        unlink(*path);
        free(*path);
    }
    free(output);
    free_strings(words);
    return rc;
}

int jitdump_inject(struct recording *recording, struct error *err)
{
    char *directory = jitdump_directory(recording->path);
    char *absolute = mkdir(directory, 0700) == 0 ? realpath(directory, NULL) : NULL;
    int rc = absolute ? inject_in(recording, absolute, err) : fail_errno(err, "create %s", directory);
    if (rc < 0)
        remove_tree(directory);
    free(absolute);
    free(directory);
    return rc;
}
