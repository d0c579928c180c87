#include "attach/unwind/native_code.h"

#include "attach/base/collections.h"
#include "attach/perf/features.h"

/* Linkers put the build id right after the program headers. */
#define ELF_HEAD_SIZE 2048

/* Anything shorter is no hash, and could be found in another file's head. */
#define BUILD_ID_SIZE_MIN 16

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

/* Two containers can have different files with one path and inode, so the build id in memory decides. */
static bool is_mapping_of(const struct native_file *file, const struct native_mapping *mapping,
                          const struct jvm_memory *memory)
{
    char head[ELF_HEAD_SIZE];
    uint64_t head_address, mapped_address;
    return mapping->inode && file->inode == mapping->inode && file->file.elf &&
           file->id.size >= BUILD_ID_SIZE_MIN && strcmp(file->path, mapping->path) == 0 &&
           elf_file_address_of(&file->file, 0, &head_address) &&
           elf_file_address_of(&file->file, mapping->offset, &mapped_address) &&
           jvm_read(memory, mapping->start - mapped_address + head_address, head, sizeof(head)) &&
           memmem(head, sizeof(head), file->id.bytes, file->id.size);
}

/* Opening a file takes a helper, and each fork costs milliseconds. Most JVMs of a host share their libraries.
 */
static struct native_file *find_known_file(const struct native_code *code, pid_t pid,
                                           const struct native_mapping *mapping)
{
    const struct jvm_memory *memory = code->memory_of ? code->memory_of(code->context, pid) : NULL;
    for (ptrdiff_t i = 0; memory && i < shlen(code->files); i++)
        if (is_mapping_of(code->files[i].value, mapping, memory))
            return code->files[i].value;
    return NULL;
}

static struct native_file *open_file(struct native_code *code, pid_t pid,
                                     const struct native_mapping *mapping)
{
    char *key;
    struct native_file *file = native_file_open(
        &(struct file_place){ pid, mapping->start, mapping->end, mapping->inode, mapping->path }, &key);
    if (!key)
        key = must_format("late %d %llu", pid, (unsigned long long)mapping->serial);
    if (!code->files)
        sh_new_strdup(code->files);
    struct native_file *known = shget(code->files, key);
    if (known) {
        native_file_free(file);
        file = known;
    } else {
        native_file_load(file);
        shput(code->files, key, file);
    }
    free(key);
    return file;
}

static struct native_file *file_of(struct native_code *code, pid_t pid, const struct native_mapping *mapping)
{
    struct native_file *file = find_known_file(code, pid, mapping);
    if (!file)
        file = open_file(code, pid, mapping);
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
    else if (mapping && mapping->file->is_awaited)
        native_file_look_again(mapping->file);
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

static const char *find_unread(const struct native_code *code, bool is_awaited, size_t *count)
{
    const char *first = NULL;
    *count = 0;
    for (ptrdiff_t i = 0; i < shlen(code->files); i++) {
        struct native_file *file = code->files[i].value;
        if (file->is_awaited)
            native_file_look_again(file);
        if (!file->is_read && file->is_awaited == is_awaited && file->path[0] == '/' && (*count)++ == 0)
            first = file->path;
    }
    return first;
}

const char *native_code_find_unread(const struct native_code *code, size_t *count)
{
    return find_unread(code, false, count);
}

const char *native_code_find_awaited(const struct native_code *code, size_t *count)
{
    return find_unread(code, true, count);
}

void native_code_add_build_ids(const struct native_code *code, struct perf_header *header)
{
    for (ptrdiff_t i = 0; i < shlen(code->files); i++) {
        const struct native_file *file = code->files[i].value;
        if (file->is_read)
            perf_features_add_build_id(header, file->path, file->id, false);
    }
}

void native_code_sweep(struct native_code *code,
                       void (*forget)(void *context, const struct native_file *file), void *context)
{
    for (ptrdiff_t i = shlen(code->files); i-- > 0;) {
        struct native_file *file = code->files[i].value;
        if (file->mappings == 0 && !file->is_recent) {
            forget(context, file);
            native_file_free(file);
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
        native_file_free(code->files[i].value);
    hmfree(code->processes);
    shfree(code->files);
}
