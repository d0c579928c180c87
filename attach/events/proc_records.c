#include "attach/events/proc_records.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/symbols/kernel.h"
#include "attach/perf/record_parser.h"

/* A library that comes or goes changes the size of them all, which is cheap to read. In case one of the same
 * size takes another's place, the whole list is also read at the pace's interval, or as rarely as keeps that
 * under 0.03% of a CPU. */
#define REST_FACTOR 3000

#define AMBIGUOUS_FILE "[replaced library]"

/* A record is its fields, then a text unless that is NULL, then the thread, the time, and perhaps a CPU. */
static void emit(struct proc_records *records, struct perf_event_header head, const void *fields, size_t size,
                 const char *text, uint64_t time)
{
    uint64_t words[(PATH_MAX + 256) / 8] = { 0 };
    size_t length = text ? strnlen(text, PATH_MAX) : 0,
           at = (sizeof(head) + size + length + (text ? 8 : 0)) / 8;
    memcpy(mempcpy(&words[1], fields, size), text ? text : "", length);
    memcpy(&words[at], fields, 2 * sizeof(pid_t));
    words[at + 1] = time;
    head.size = (uint16_t)((at + 2 + records->has_cpu_field) * 8);
    memcpy(words, &head, sizeof(head));
    records->take(records->context, (const struct perf_event_header *)words, head.size);
}

void proc_records_kernel(struct proc_records *records)
{
    struct kernel_part *parts = kernel_parts();
    for (size_t i = 0; i < arrlenu(parts); i++) {
        const struct {
            pid_t pid, tid;
            uint64_t start, size, offset;
        } fields = { -1, 0, parts[i].start, parts[i].end - parts[i].start, i == 0 ? parts[i].start : 0 };
        emit(records, (struct perf_event_header){ PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL }, &fields,
             sizeof(fields), parts[i].name, 0);
    }
    arrfree(parts);
}

void proc_records_thread_name(struct proc_records *records, pid_t tid, const char *name, uint64_t time)
{
    const pid_t ids[] = { records->process->status.pid, tid };
    emit(records, (struct perf_event_header){ PERF_RECORD_COMM }, ids, sizeof(ids), name, time);
}

void proc_records_exit(struct proc_records *records, uint64_t time)
{
    uint32_t pid = (uint32_t)records->process->status.pid;
    const struct {
        struct perf_task task;
        uint64_t time;
    } fields = { { pid, pid, pid, pid }, time };
    emit(records, (struct perf_event_header){ PERF_RECORD_EXIT }, &fields, sizeof(fields), NULL, time);
}

static bool is_anonymous(const struct proc_mapping *mapping)
{
    return !*mapping->path || strncmp(mapping->path, "[anon:", 6) == 0;
}

static void emit_mapping(struct proc_records *records, const struct proc_mapping *mapping, const char *path,
                         uint64_t time)
{
    const struct {
        pid_t pid, tid;
        uint64_t start, size, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } fields = { records->process->status.pid,
                 records->process->status.pid,
                 mapping->start,
                 mapping->end - mapping->start,
                 mapping->offset,
                 mapping->major,
                 mapping->minor,
                 mapping->inode,
                 0,
                 PROT_EXEC | (mapping->readable ? PROT_READ : 0) | (mapping->writable ? PROT_WRITE : 0),
                 MAP_PRIVATE };
    emit(records, (struct perf_event_header){ PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER }, &fields,
         sizeof(fields), path, time);
}

void proc_records_token_code(struct proc_records *records)
{
    emit_mapping(records, &(struct proc_mapping){ 0x1000, 0x2000 }, "//anon", 0);
}

/* The code cache grows into the reserved memory after it, so that counts from the start. Points into text. */
static struct proc_mapping *executable_mappings(char *text)
{
    struct proc_mapping *mappings = NULL, next;
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!proc_parse_mapping(line, &next))
            continue;
        struct proc_mapping *last = mappings ? &arrlast(mappings) : NULL;
        bool continues =
            last && last->end == next.start && last->writable && is_anonymous(last) && is_anonymous(&next);
        if (continues && (next.executable ? next.writable : !next.readable))
            last->end = next.end;
        else if (next.executable)
            arrput(mappings, next);
    }
    return mappings;
}

static void look_at_mappings(struct proc_records *records, char *text, uint64_t time)
{
    struct proc_mapping *mappings = executable_mappings(text);
    struct seen_mapping *seen = NULL;
    size_t passed = 0;
    for (size_t i = 0; i < arrlenu(mappings); i++) {
        const struct proc_mapping *mapping = &mappings[i];
        struct seen_mapping now = { mapping->start, mapping->end, mapping->offset, mapping->inode };
        while (passed < arrlenu(records->mappings) && records->mappings[passed].end <= now.start)
            passed++;
        const struct seen_mapping *old =
            passed < arrlenu(records->mappings) ? &records->mappings[passed] : NULL;
        bool overlaps = old && old->start < now.end;
        /* Nothing tells which of the two the waiting samples are in. They get no name, and the next ones the
         * new. */
        if (overlaps && old->inode != now.inode && now.inode) {
            emit_mapping(records, &(struct proc_mapping){ now.start, now.end }, AMBIGUOUS_FILE, time);
            records->next_look = 0;
            continue;
        }
        if (!overlaps || memcmp(old, &now, sizeof(now)) != 0)
            emit_mapping(records, mapping,
                         is_anonymous(mapping)
                             ? "//anon"
                             : TEXT("%s%s", mapping->path, mapping->deleted ? " (deleted)" : ""),
                         time);
        arrput(seen, now);
    }
    arrfree(mappings);
    arrfree(records->mappings);
    records->mappings = seen;
}

/* The sizes of all mappings and of the writable ones, which take a tenth of the time that the libraries'
 * does. A loader changes the first before it maps a library's code, and the second afterwards. The second
 * also changes whenever a heap grows, so it counts only once after each change of the first. */
static bool has_same_sizes(struct proc_records *records)
{
    enum { ALL, WRITABLE = 5 };
    char text[128] = "", *at = text;
    uint64_t fields[WRITABLE + 1];
    if (records->size_fd <= 0)
        records->size_fd = openat(records->process->proc, "statm", O_RDONLY | O_CLOEXEC);
    (void)!pread(records->size_fd, text, sizeof(text) - 1, 0);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strtoull(at, &at, 10);
    bool has_new_size = !fields[ALL] || fields[ALL] != records->size,
         has_loaded = records->may_be_loading && fields[WRITABLE] != records->writable_size;
    records->may_be_loading = has_new_size || (records->may_be_loading && !has_loaded);
    records->size = fields[ALL];
    records->writable_size = fields[WRITABLE];
    return !has_new_size && !has_loaded;
}

void proc_records_mappings(struct proc_records *records, uint64_t time)
{
    const struct pace *pace = records->pace ? records->pace : &usual_pace;
    if (has_same_sizes(records) && clock_now() < records->next_look)
        return;
    if (process_refresh(records->process) < 0 ||
        (records->process->status.library_size == records->library_size && clock_now() < records->next_look))
        return;
    uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    char *text;
    if (process_read(records->process, "maps", &text, NULL) < 0)
        return;
    uint64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - before) * REST_FACTOR;
    records->next_look = clock_now() + (rest > pace->mappings ? rest : pace->mappings);
    records->library_size = records->process->status.library_size;
    look_at_mappings(records, text, time);
    free(text);
}

static int compare_address(const void *address, const void *mapping)
{
    const struct seen_mapping *seen = mapping;
    return *(const uint64_t *)address < seen->start ? -1 : *(const uint64_t *)address >= seen->end;
}

bool proc_records_has_seen(const struct proc_records *records, uint64_t address)
{
    return records->mappings && bsearch(&address, records->mappings, arrlenu(records->mappings),
                                        sizeof(*records->mappings), compare_address);
}

void proc_records_free(struct proc_records *records)
{
    if (records->size_fd > 0)
        close(records->size_fd);
    arrfree(records->mappings);
}
