#include "attach/unwind/native_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/perf/features.h"
#include "attach/process/mapped_file.h"

static void mapping_added(struct spans *spans, const struct span *span)
{
    (void)spans;
    ((struct native_mapping *)span->value)->spans++;
}

static void mapping_removed(struct spans *spans, const struct span *span)
{
    struct native_mapping *mapping = span->value;
    (void)spans;
    if (--mapping->spans > 0)
        return;
    if (mapping->file)
        mapping->file->mappings--;
    free(mapping->path);
    free(mapping);
}

static struct spans *mappings_of(struct native_code *code, pid_t pid)
{
    if (hmgeti(code->processes, pid) < 0)
        hmput(code->processes, pid, ((struct spans){ .added = mapping_added, .removed = mapping_removed }));
    return &hmgetp(code->processes, pid)->value;
}

static void add_mapping(struct native_code *code, const struct perf_mapping *found)
{
    struct spans *mappings = mappings_of(code, found->pid);
    const struct span *covered = spans_from(mappings, found->start);
    if (found->generated && !(covered && covered->start < found->end))
        return;
    code->changes++;
    spans_erase(mappings, found->start, found->end - found->start);
    if (found->generated)
        return;
    struct native_mapping *mapping = must_calloc(1, sizeof(*mapping));
    *mapping = (struct native_mapping){ found->start,
                                        found->end,
                                        found->offset,
                                        found->inode,
                                        code->changes,
                                        must_format("%s", found->path),
                                        1 };
    spans_cover(mappings, found->start, found->end - found->start, mapping, false);
    mapping_removed(NULL, &(struct span){ .value = mapping });
}

static void forget_process(struct native_code *code, pid_t pid)
{
    spans_clear(mappings_of(code, pid));
    (void)hmdel(code->processes, pid);
    code->changes++;
}

static void inherit_mappings(struct native_code *code, pid_t pid, pid_t parent)
{
    struct span *span = spans_from(mappings_of(code, parent), 0);
    struct spans *mappings = mappings_of(code, pid);
    for (bool has_own = spans_from(mappings, 0); span && !has_own; span = span_next(span))
        spans_cover(mappings, span->start, span->size, span->value, false);
}

void native_code_note(struct native_code *code, const struct perf_event_header *record)
{
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK),
                           *end = perf_parse_task(record, PERF_RECORD_EXIT);
    struct perf_mapping mapping;
    pid_t tid;
    if (perf_parse_mapping(record, &mapping))
        add_mapping(code, &mapping);
    else if (fork && fork->pid != fork->parent_pid)
        inherit_mappings(code, (pid_t)fork->pid, (pid_t)fork->parent_pid);
    else if (end && end->pid == end->tid)
        forget_process(code, (pid_t)end->pid);
    else if (record->misc & PERF_RECORD_MISC_COMM_EXEC && perf_parse_thread_name(record, &tid))
        forget_process(code, tid);
}

bool native_code_holds(struct native_code *code, pid_t pid, uint64_t pc)
{
    return spans_at(mappings_of(code, pid), pc) != NULL;
}

/* A short-lived process is gone before its samples are read. Its file may be one of ours as well. */
static int open_own_twin(const struct native_mapping *mapping)
{
    struct stat status;
    int fd = files_open_located(open(mapping->path, O_PATH | O_CLOEXEC));
    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_ino != mapping->inode))
        close_fd(&fd);
    return fd;
}

static int open_mapped(pid_t pid, const struct native_mapping *mapping)
{
    struct process owner;
    struct error ignored;
    int fd = process_open(&owner, pid, &ignored);
    if (fd == 0)
        fd = mapped_file_open(&owner, mapping->start, mapping->end, mapping->path, mapping->inode);
    process_close(&owner);
    return fd < 0 && mapping->inode ? open_own_twin(mapping) : fd;
}

static void free_file(struct native_file *file)
{
    if (file->cfi)
        dwarf_cfi_end(file->cfi);
    elf_file_close(&file->file);
    free(file->path);
    free(file);
}

/* Each container shows the same library under a device of its own, and its symbols take megabytes. */
static char *key_of(const struct native_file *file)
{
    struct stat status = { 0 };
    struct build_id id = elf_file_build_id(&file->file);
    fstat(file->file.fd, &status);
    return id.size ? must_format("%s %lx %s", build_id_text(&id).digits, (unsigned long)status.st_size,
                                 file->path)
                   : must_format("%lx:%lx %s", (unsigned long)status.st_dev, (unsigned long)status.st_ino,
                                 file->path);
}

static struct native_file *file_of(struct native_code *code, pid_t pid, const struct native_mapping *mapping)
{
    struct native_file *file = must_calloc(1, sizeof(*file));
    file->path = must_format("%s", mapping->path);
    if (strcmp(mapping->path, VDSO) == 0)
        elf_file_open_vdso(&file->file);
    else
        elf_file_open(&file->file, open_mapped(pid, mapping));
    char *key = key_of(file);
    if (!code->files)
        sh_new_strdup(code->files);
    struct native_file *known = shget(code->files, key);
    if (known) {
        free_file(file);
        file = known;
    } else {
        file->cfi = file->file.elf ? dwarf_getcfi_elf(file->file.elf) : NULL;
        shput(code->files, key, file);
    }
    free(key);
    file->mappings++;
    file->is_recent = true;
    return file;
}

const struct span *native_code_at(struct native_code *code, pid_t pid, uint64_t pc)
{
    const struct span *span = spans_at(mappings_of(code, pid), pc);
    struct native_mapping *mapping = span ? span->value : NULL;
    if (mapping && !mapping->file)
        mapping->file = file_of(code, pid, mapping);
    return span;
}

Dwarf_Frame *native_code_rule(struct native_code *code, pid_t pid, uint64_t pc)
{
    const struct span *span = native_code_at(code, pid, pc);
    const struct native_mapping *mapping = span ? span->value : NULL;
    uint64_t address;
    Dwarf_Frame *rule;
    bool found = mapping && mapping->file->cfi &&
                 elf_file_address_of(&mapping->file->file, pc - mapping->start + mapping->offset, &address) &&
                 dwarf_cfi_addrframe(mapping->file->cfi, address, &rule) == 0;
    return found ? rule : NULL;
}

const char *native_code_find_unread(const struct native_code *code, size_t *count)
{
    const char *first = NULL;
    *count = 0;
    for (ptrdiff_t i = 0; i < shlen(code->files); i++) {
        const struct native_file *file = code->files[i].value;
        if (file->file.fd < 0 && file->path[0] == '/' && (*count)++ == 0)
            first = file->path;
    }
    return first;
}

void native_code_add_build_ids(const struct native_code *code, struct perf_header *header)
{
    for (ptrdiff_t i = 0; i < shlen(code->files); i++) {
        const struct native_file *file = code->files[i].value;
        if (file->file.fd >= 0)
            perf_features_add_build_id(header, file->path, elf_file_build_id(&file->file), false);
    }
}

void native_code_sweep(struct native_code *code,
                       void (*forget)(void *context, const struct native_file *file), void *context)
{
    for (ptrdiff_t i = shlen(code->files); i-- > 0;) {
        struct native_file *file = code->files[i].value;
        if (file->mappings == 0 && !file->is_recent) {
            forget(context, file);
            free_file(file);
            (void)shdel(code->files, code->files[i].key);
        } else {
            file->is_recent = file->mappings > 0;
        }
    }
}

void native_code_free(struct native_code *code)
{
    for (ptrdiff_t i = 0; i < hmlen(code->processes); i++)
        spans_clear(&code->processes[i].value);
    for (ptrdiff_t i = 0; i < shlen(code->files); i++)
        free_file(code->files[i].value);
    hmfree(code->processes);
    shfree(code->files);
}
