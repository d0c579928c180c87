#include "attach/unwind/native_code.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/perf/program.h"
#include "attach/process/mapped_file.h"

/* libdw's rules take about 400 bytes each. */
#define RULES_MAX 16384
/* The container could have put a FIFO where a library was. */
#define CACHING_TIMEOUT (10 * SECOND)

#define VDSO "[vdso]"
#define BUILD_ID_MAX 20
#define MISC_BUILD_ID_SIZE (1U << 15)

static void forget_rules(struct native_process *process)
{
    for (ptrdiff_t i = 0; i < hmlen(process->rules); i++)
        free(process->rules[i].value);
    hmfree(process->rules);
}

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
    free(mapping->path);
    free(mapping);
}

static void free_process(struct native_process *process)
{
    forget_rules(process);
    spans_clear(&process->mappings);
}

static struct native_process *process_of(struct native_code *code, pid_t pid)
{
    if (hmgeti(code->processes, pid) < 0)
        hmput(code->processes, pid,
              ((struct native_process){ { .added = mapping_added, .removed = mapping_removed } }));
    return &hmgetp(code->processes, pid)->value;
}

static void add_mapping(struct native_process *process, const struct perf_mapping *found)
{
    struct native_mapping *mapping = must_calloc(1, sizeof(*mapping));
    *mapping =
        (struct native_mapping){ found->start, found->end, found->offset, must_format("%s", found->path), 1 };
    forget_rules(process);
    spans_cover(&process->mappings, found->start, found->end - found->start, mapping, false);
    mapping_removed(NULL, &(struct span){ .value = mapping });
}

static void inherit_mappings(struct native_code *code, pid_t pid, pid_t parent)
{
    struct span *span = spans_from(&process_of(code, parent)->mappings, 0);
    struct spans *mappings = &process_of(code, pid)->mappings;
    for (bool has_own = spans_from(mappings, 0); span && !has_own; span = span_next(span))
        spans_cover(mappings, span->start, span->size, span->value, false);
}

void native_code_note(struct native_code *code, const struct perf_event_header *record)
{
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK),
                           *end = perf_parse_task(record, PERF_RECORD_EXIT);
    struct perf_mapping mapping;
    if (perf_parse_mapping(record, &mapping) && !mapping.generated) {
        add_mapping(process_of(code, mapping.pid), &mapping);
    } else if (fork && fork->pid != fork->parent_pid) {
        inherit_mappings(code, (pid_t)fork->pid, (pid_t)fork->parent_pid);
    } else if (end && end->pid == end->tid) {
        pid_t pid = (pid_t)end->pid;
        free_process(process_of(code, pid));
        (void)hmdel(code->processes, pid);
    }
}

static struct native_mapping *mapping_at(struct native_process *process, uint64_t pc)
{
    const struct span *span = spans_at(&process->mappings, pc);
    return span ? span->value : NULL;
}

bool native_code_holds(struct native_code *code, pid_t pid, uint64_t pc)
{
    return mapping_at(process_of(code, pid), pc) != NULL;
}

static int open_mapped(pid_t pid, const struct native_mapping *mapping)
{
    struct process owner;
    struct error ignored;
    int fd = process_open(&owner, pid, &ignored);
    if (fd == 0)
        fd = mapped_file_open(&owner, mapping->start, mapping->end, mapping->path);
    process_close(&owner);
    return fd;
}

/* Every process has the same vdso, so ours will do. */
static void open_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    elf_version(EV_CURRENT);
    *file = (struct elf_file){ -1, image ? elf_memory((char *)image, image->e_shoff + (size_t)image->e_shnum *
                                                                                          image->e_shentsize)
                                         : NULL };
}

static struct native_file *file_of(struct native_code *code, pid_t pid, const struct native_mapping *mapping)
{
    bool is_vdso = strcmp(mapping->path, VDSO) == 0;
    int fd = is_vdso ? -1 : open_mapped(pid, mapping);
    struct stat status = { 0 };
    fstat(fd, &status);
    char *key =
        must_format("%lx %lx %s", (unsigned long)status.st_dev, (unsigned long)status.st_ino, mapping->path);
    if (!code->files)
        sh_new_strdup(code->files);
    struct native_file *file = shget(code->files, key);
    if (file) {
        close_fd(&fd);
    } else {
        file = must_calloc(1, sizeof(*file));
        file->path = must_format("%s", mapping->path);
        if (is_vdso)
            open_vdso(&file->file);
        else
            elf_file_open(&file->file, fd);
        file->cfi = file->file.elf ? dwarf_getcfi_elf(file->file.elf) : NULL;
        shput(code->files, key, file);
    }
    free(key);
    return file;
}

static Dwarf_Frame *find_rule(const struct native_file *file, uint64_t offset)
{
    GElf_Phdr segment;
    Dwarf_Frame *rule = NULL;
    for (int i = 0; file->cfi && gelf_getphdr(file->file.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return dwarf_cfi_addrframe(file->cfi, offset - segment.p_offset + segment.p_vaddr, &rule) == 0
                       ? rule
                       : NULL;
    return NULL;
}

Dwarf_Frame *native_code_rule(struct native_code *code, pid_t pid, uint64_t pc)
{
    struct native_process *process = process_of(code, pid);
    ptrdiff_t known = hmgeti(process->rules, pc);
    if (known >= 0)
        return process->rules[known].value;
    struct native_mapping *mapping = mapping_at(process, pc);
    if (!mapping)
        return NULL;
    if (!mapping->file)
        mapping->file = file_of(code, pid, mapping);
    if (hmlen(process->rules) >= RULES_MAX)
        forget_rules(process);
    Dwarf_Frame *rule = find_rule(mapping->file, pc - mapping->start + mapping->offset);
    hmput(process->rules, pc, rule);
    return rule;
}

void native_code_add_build_ids(const struct native_code *code, struct perf_header *header)
{
    for (ptrdiff_t i = 0; i < shlen(code->files); i++) {
        const struct native_file *file = code->files[i].value;
        const void *id;
        ssize_t size = file->file.fd >= 0 && file->file.elf ? dwelf_elf_gnu_build_id(file->file.elf, &id) : 0;
        if (size <= 0 || size > BUILD_ID_MAX || strlen(file->path) >= PATH_MAX)
            continue;
        struct {
            struct perf_event_header header;
            pid_t host;
            char id[BUILD_ID_MAX];
            uint32_t id_size;
            char path[PATH_MAX];
        } entry = { { 0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE }, -1, .id_size = (uint32_t)size };
        memcpy(entry.id, id, (size_t)size);
        size_t path_size = (size_t)(stpcpy(entry.path, file->path) - entry.path);
        entry.header.size = (uint16_t)(sizeof(entry) - PATH_MAX + (path_size + 64) / 64 * 64);
        perf_header_append_feature(header, PERF_FEATURE_BUILD_ID, &entry, entry.header.size);
    }
}

void native_code_cache_files(struct native_code *code, pid_t pid)
{
    char *paths = NULL, **words = NULL;
    for (struct span *span = spans_from(&process_of(code, pid)->mappings, 0); span; span = span_next(span)) {
        const struct native_mapping *mapping = span->value;
        if (!mapping->file || mapping->file->file.fd < 0 || strchr(mapping->path, ','))
            continue;
        append_bytes(&paths, mapping->path, strlen(mapping->path));
        arrput(paths, ',');
    }
    if (!paths)
        return;
    arrlast(paths) = '\0';
    add_words(&words, "perf", "buildid-cache", "--add", paths, NULL);
    arrput(words, must_format("--target-ns=%d", pid));
    struct error ignored; /* the recording is good without the copies */
    pid_t perf = perf_start(
        words, &(struct subprocess_setup){ { TO_NULL, TO_NULL, TO_NULL }, .dies_with_us = true }, &ignored);
    if (perf > 0)
        subprocess_wait_until(perf, clock_now() + CACHING_TIMEOUT);
    free_strings(words);
    arrfree(paths);
}

void native_code_free(struct native_code *code)
{
    for (ptrdiff_t i = 0; i < hmlen(code->processes); i++)
        free_process(&code->processes[i].value);
    for (ptrdiff_t i = 0; i < shlen(code->files); i++) {
        struct native_file *file = code->files[i].value;
        if (file->cfi)
            dwarf_cfi_end(file->cfi);
        elf_file_close(&file->file);
        free(file->path);
        free(file);
    }
    hmfree(code->processes);
    shfree(code->files);
}
