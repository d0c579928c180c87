#include "attach/views/stock_perf/stand_ins.h"

#include <errno.h>
#include <sys/stat.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/symbols/kernel.h"
#include "attach/store/history/best_map.h"
#include "attach/views/stock_perf/symbol_files.h"

#define LIBRARY_EXTENT ((uint64_t)1 << 32)

static struct stand_in *add(struct stand_ins *stand_ins, const char *name, struct symtab *names,
                            uint64_t start, uint64_t end)
{
    struct stand_in *stand_in = must_calloc(1, sizeof(*stand_in));
    bool owns_names = !names;
    if (owns_names)
        symtab_init(names = must_calloc(1, sizeof(*names)), SIZE_MAX);
    /* The first address is for what has no name, and in the kernel for the symbol that places it. */
    *stand_in =
        (struct stand_in){ must_format("%s/%zu/%s", stand_ins->directory, arrlenu(stand_ins->all), name),
                           names,
                           start,
                           end,
                           start + 1,
                           .owns_names = owns_names };
    sh_new_arena(stand_in->by_name);
    arrput(stand_ins->all, stand_in);
    return stand_in;
}

/* Without stored names, perf is the best source that there is, unless it would be misled. */
static bool needs_stand_in(const struct stand_ins *stand_ins, const char *path)
{
    struct recording *recording = stand_ins->recording;
    return stand_ins->is_of_segments || file_proof_of(recording_proofs(recording), path) >=
                                            (recording->has_names ? FILE_GONE : FILE_MISLEADING);
}

int stand_ins_begin(struct stand_ins *stand_ins, bool shows_paths, bool is_of_segments, struct error *err)
{
    *stand_ins =
        (struct stand_ins){ NULL, shows_paths, is_of_segments, must_format("/tmp/.perf-java-report-XXXXXX") };
    sh_new_arena(stand_ins->libraries);
    if (mkdtemp(stand_ins->directory))
        return 0;
    *stand_ins->directory = '\0';
    return fail(err, -errno, TEXT("cannot create a directory in /tmp: %s", strerror(errno)),
                "make it writable, or use `perf-java flame`");
}

static void add_jvm(struct stand_ins *stand_ins, struct history *history)
{
    pid_t pid = history->head.pid;
    /* As perf calls a map. Tools that read its script know Java by the end of that path. */
    struct stand_in *jvm =
        add(stand_ins, stand_ins->shows_paths ? TEXT("tmp/perf-%d.map", pid) : TEXT("[JIT] tid %d", pid),
            stand_ins->is_of_segments ? NULL : best_map_of(history), ALIAS_START, INVENTED_END);
    best_map_add(jvm->names, jvm->start, 1, UNKNOWN_CODE);
    hmput(stand_ins->jvms, pid, jvm);
}

void stand_ins_turn_to(struct stand_ins *stand_ins, struct recording *recording)
{
    stand_ins->recording = recording;
    for (size_t i = 0; i < arrlenu(stand_ins->all); i++)
        hmfree(stand_ins->all[i]->aliases);
    for (size_t i = 0; i < arrlenu(recording->histories); i++)
        if (!stand_in_of_jvm(stand_ins, recording->histories[i].head.pid))
            add_jvm(stand_ins, &recording->histories[i]);
    struct perf_mapping text;
    for (size_t i = 0; !stand_ins->kernel && i < arrlenu(recording->side.records); i++) {
        if (perf_parse_kernel_mapping(side_record_at(&recording->side, i), &text) && text.offset &&
            needs_stand_in(stand_ins, KERNEL_FILE)) {
            stand_ins->kernel = add(stand_ins, "kallsyms", NULL, text.offset, text.end);
            stand_ins->kernel_reference = must_format("%s", text.path + strlen(KERNEL_FILE));
        }
    }
}

struct stand_in *stand_in_of_jvm(struct stand_ins *stand_ins, pid_t pid)
{
    return hmget(stand_ins->jvms, pid);
}

struct stand_in *stand_in_of_library(struct stand_ins *stand_ins, const char *path)
{
    ptrdiff_t found = shgeti(stand_ins->libraries, path);
    if (found >= 0)
        return stand_ins->libraries[found].value;
    uint64_t start = INVENTED_END + arrlenu(stand_ins->all) * LIBRARY_EXTENT;
    const char *name = basename(path);
    struct stand_in *library = needs_stand_in(stand_ins, path) && name[strspn(name, ".")]
                                   ? add(stand_ins, name, NULL, start, start + LIBRARY_EXTENT)
                                   : NULL;
    shput(stand_ins->libraries, path, library);
    return library;
}

static uint64_t alias_of(struct stand_in *stand_in, uint64_t key, uint64_t size, const char *name)
{
    uint64_t alias = hmget(stand_in->aliases, key);
    if (!alias) {
        alias = stand_in->next;
        stand_in->next += size;
        hmput(stand_in->aliases, key, alias);
        best_map_add(stand_in->names, alias, size, name);
    }
    return alias;
}

uint64_t stand_in_name(struct stand_in *stand_in, const struct frame *frame)
{
    uint64_t alias = hmget(stand_in->aliases, frame->number);
    if (alias)
        return alias;
    if ((alias = shget(stand_in->by_name, frame->name)))
        hmput(stand_in->aliases, frame->number, alias);
    else
        alias = alias_of(stand_in, frame->number, 1, frame->name);
    shput(stand_in->by_name, frame->name, alias);
    return alias;
}

uint64_t stand_in_exact(struct stand_in *stand_in, uint64_t address, const struct code *code)
{
    if (!best_map_misnames(stand_in->names, address, code))
        return address;
    return code ? alias_of(stand_in, (uintptr_t)code, code->size, load_names(code->load)) +
                      (address - code->start)
                : stand_in->start;
}

int stand_ins_write(const struct stand_ins *stand_ins)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < arrlenu(stand_ins->all); i++) {
        const struct stand_in *stand_in = stand_ins->all[i];
        if (mkdir(TEXT("%s/%zu", stand_ins->directory, i), 0700) < 0 ||
            mkdir(TEXT("%s/%zu/tmp", stand_ins->directory, i), 0700) < 0)
            rc = -errno;
        else if (stand_in == stand_ins->kernel)
            rc = symbol_file_write_kallsyms(stand_in->path, stand_in->names, stand_ins->kernel_reference,
                                            stand_in->start);
        else
            rc = symbol_file_write_elf(stand_in->path, stand_in->names);
    }
    return rc;
}

void stand_ins_remove(struct stand_ins *stand_ins)
{
    if (*stand_ins->directory)
        remove_tree(stand_ins->directory);
    for (size_t i = 0; i < arrlenu(stand_ins->all); i++) {
        struct stand_in *stand_in = stand_ins->all[i];
        if (stand_in->owns_names) {
            symtab_clear(stand_in->names);
            free(stand_in->names);
        }
        hmfree(stand_in->aliases);
        shfree(stand_in->by_name);
        free(stand_in->path);
        free(stand_in);
    }
    arrfree(stand_ins->all);
    hmfree(stand_ins->jvms);
    shfree(stand_ins->libraries);
    free(stand_ins->kernel_reference);
    free(stand_ins->directory);
}
