#include "attach/thread_dump/live_stacks.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/proc_records.h"
#include "attach/hotspot/code/java_methods.h"
#include "attach/hotspot/code/load_draft.h"
#include "attach/os/symbols/elf_functions.h"
#include "attach/os/symbols/kernel.h"
#include "attach/unwind/pinning.h"

#define UNKNOWN_FUNCTION "[unknown]"

struct live_stacks {
    struct jvm *jvm;
    struct frame_namer *namer;
    struct code_reader *reader;
    struct invented_names invented;
    struct proc_records mappings;
    struct native_code native;
    struct {
        const struct native_file *key;
        struct functions value;
    } * functions;
    struct functions kernel;
    bool has_kernel;
    struct code_range *memory; /* an stb array: the writable mappings */

    /* These hold while the code keeps this age. */
    struct code_age age;
    uint64_t since;
    struct {
        uint64_t key; /* a return address */
        struct frame *value;
    } * callers;
    struct {
        uint64_t key; /* the start of a compiled method */
        char *value;  /* as from load_draft_method */
    } * drafts;

    struct walk walk;
    struct frame_words words[WALK_DEPTH_MAX];
    size_t counts_before[WALK_DEPTH_MAX + 1];
};

static void note_mapping(void *native, const struct perf_event_header *record, size_t size)
{
    (void)size;
    native_code_note(native, record);
}

static void forget_code(struct live_stacks *stacks)
{
    for (size_t i = 0; i < hmlenu(stacks->callers); i++)
        arrfree(stacks->callers[i].value);
    hmfree(stacks->callers);
    frame_namer_forget_code(stacks->namer);
    for (size_t i = 0; i < hmlenu(stacks->drafts); i++)
        arrfree(stacks->drafts[i].value);
    hmfree(stacks->drafts);
    java_process_free(stacks->walk.java);
}

static void start_afresh(struct live_stacks *stacks)
{
    forget_code(stacks);
    stacks->age = stacks->reader->age;
    stacks->since = sample_clock_now();
    stacks->walk.java =
        java_process_create(stacks->jvm->memory, &stacks->reader->vm, &stacks->invented, false);
    java_process_locate(stacks->walk.java, stacks->reader);
}

int live_stacks_open(struct live_stacks **stacks, struct jvm *jvm, struct frame_namer *namer,
                     struct error *err)
{
    struct code_reader *reader;
    *stacks = NULL;
    int rc = code_reader_open(&reader, jvm, err);
    if (rc < 0)
        return rc;
    struct live_stacks *made = *stacks = must_calloc(1, sizeof(*made));
    made->jvm = jvm;
    made->namer = namer;
    made->reader = reader;
    made->mappings = (struct proc_records){ &jvm->process, false, note_mapping, &made->native };
    made->walk.machine = walk_own_machine();
    made->walk.native = &made->native;
    made->walk.pid = jvm->pid;
    made->walk.words = made->words;
    proc_records_mappings(&made->mappings, 0);
    start_afresh(made);
    return 0;
}

void live_stacks_free(struct live_stacks *stacks)
{
    if (!stacks)
        return;
    forget_code(stacks);
    for (size_t i = 0; i < hmlenu(stacks->functions); i++)
        functions_free(&stacks->functions[i].value);
    hmfree(stacks->functions);
    functions_free(&stacks->kernel);
    arrfree(stacks->memory);
    native_code_free(&stacks->native);
    proc_records_free(&stacks->mappings);
    invented_names_clear(&stacks->invented);
    code_reader_free(stacks->reader);
    free(stacks);
}

/* It takes two cleanings to free code that has run. */
bool live_stacks_code_has_stayed(struct live_stacks *stacks)
{
    const struct code_age *age = &stacks->reader->age;
    return code_reader_read_age(stacks->reader) && age->unloaded_classes == stacks->age.unloaded_classes &&
           age->cleaning_cycles - stacks->age.cleaning_cycles <= 1;
}

struct walk *live_stacks_begin(struct live_stacks *stacks)
{
    code_reader_refresh(stacks->reader);
    if (!live_stacks_code_has_stayed(stacks) ||
        (!stacks->reader->layout.cleaning_cycles && sample_clock_now() > stacks->since + UNCOUNTED_LIFETIME))
        start_afresh(stacks);
    stacks->walk.time = sample_clock_now();
    stacks->walk.depth = 0;
    return &stacks->walk;
}

static void add(struct live_stacks *stacks, struct frame **frames, struct frame frame)
{
    frame_namer_add(stacks->namer, frame, frames);
}

/* Valid until the next call. */
static const struct functions *functions_of(struct live_stacks *stacks, const struct native_file *file)
{
    if (hmgeti(stacks->functions, file) < 0) {
        struct functions functions = { 0 };
        if (file->file.elf)
            elf_functions_read(&functions, &file->file, stacks->jvm->root, file->path);
        hmput(stacks->functions, file, functions);
    }
    return &hmgetp(stacks->functions, file)->value;
}

static void add_native(struct live_stacks *stacks, uint64_t pc, struct frame **frames)
{
    const struct span *span = native_code_at(&stacks->native, stacks->jvm->pid, pc);
    const struct native_mapping *mapping = span ? span->value : NULL;
    const char *name = NULL;
    uint64_t address, start, end;
    if (mapping && mapping->file->file.elf &&
        elf_file_address_of(&mapping->file->file, pc - mapping->start + mapping->offset, &address))
        name = functions_find(functions_of(stacks, mapping->file), address, &start, &end);
    char *text = demangled(name ? name : UNKNOWN_FUNCTION);
    add(stacks, frames, (struct frame){ text, mapping ? basename(mapping->path) : NULL, 0, FRAME_NATIVE });
    free(text);
}

/* The method is described as for a recording's history, so that a dump and a profile have the same frames. */
static void add_compiled(struct live_stacks *stacks, const struct blob *blob, uint64_t pc,
                         struct frame **frames)
{
    char *draft = hmget(stacks->drafts, blob->start);
    if (!draft && (draft = load_draft_method(stacks->reader, blob, false)))
        hmput(stacks->drafts, blob->start, draft);
    if (draft)
        frame_namer_add_code(stacks->namer, (const struct wire_load *)(draft + sizeof(struct wire_head)), pc,
                             frames);
    else
        add(stacks, frames, (struct frame){ UNKNOWN_CODE, .kind = FRAME_OTHER });
}

static void add_stub(struct live_stacks *stacks, const struct blob *blob, uint64_t pc, struct frame **frames)
{
    struct blob_piece piece = { .end = blob->code };
    while (piece.end <= pc && piece.end < blob->code_end)
        stubs_piece_at(stacks->reader, blob, piece.end, &piece);
    add(stacks, frames, (struct frame){ *piece.name ? piece.name : UNKNOWN_CODE, .kind = FRAME_JVM });
}

static void add_code(struct live_stacks *stacks, uint64_t pc, bool is_caller, struct frame **frames)
{
    uint64_t inside = pc - is_caller; /* within the instruction that the frame is at */
    struct java_process *java = stacks->walk.java;
    const struct blob *blob =
        code_cache_holds(&java->cache, inside) ? blob_mirror_find(&java->blobs, inside) : NULL;
    if (!code_cache_holds(&java->cache, inside))
        add_native(stacks, inside, frames);
    else if (!blob)
        add(stacks, frames, (struct frame){ UNKNOWN_CODE, .kind = FRAME_OTHER });
    else if (blob->is_method)
        add_compiled(stacks, blob, pc, frames);
    else
        add_stub(stacks, blob, inside, frames);
}

static void add_caller(struct live_stacks *stacks, uint64_t address, struct frame **frames)
{
    struct frame *known = hmget(stacks->callers, address);
    if (!known) {
        add_code(stacks, address, true, &known);
        hmput(stacks->callers, address, known);
    }
    for (size_t i = 0; i < arrlenu(known); i++)
        arrput(*frames, known[i]);
}

/* The walk has proved the name. The frame's words add the line, if they are of that method. */
static void add_invented(struct live_stacks *stacks, uint64_t address, struct frame_words words,
                         struct frame **frames)
{
    const char *name = invented_name(&stacks->invented, address);
    const struct java_method *method = words.method ? java_method_find(stacks->reader, words.method) : NULL;
    if (!method || strcmp(method->name, name) != 0) {
        add(stacks, frames, (struct frame){ name, .kind = *name == '[' ? FRAME_OTHER : FRAME_JAVA });
        return;
    }
    uint16_t line = java_method_line_at(method, words.position);
    add(stacks, frames, (struct frame){ name, method->file, line, FRAME_JAVA });
}

static void name_walk(struct live_stacks *stacks, enum walk_end end, bool has_leaf, struct frame **frames)
{
    const struct walk *walk = &stacks->walk;
    for (size_t i = 0; i < walk->depth; i++) {
        stacks->counts_before[i] = arrlenu(*frames);
        if (walk->frames[i] >= INVENTED_START)
            add_invented(stacks, walk->frames[i], stacks->words[i], frames);
        else if (i > 0 || !has_leaf)
            add_caller(stacks, walk->frames[i], frames);
        else
            add_code(stacks, walk->frames[i], false, frames);
    }
    stacks->counts_before[walk->depth] = arrlenu(*frames);
    memset(stacks->words, 0, walk->depth * sizeof(*stacks->words));
    if (end != WALK_WHOLE)
        add(stacks, frames,
            (struct frame){ end == WALK_BROKEN ? BROKEN_STACK : TRUNCATED_STACK, .kind = FRAME_OTHER });
}

bool live_stacks_name(struct live_stacks *stacks, enum walk_end end, struct frame **frames)
{
    name_walk(stacks, end, true, frames);
    return stacks->walk.time >= stacks->since && live_stacks_code_has_stayed(stacks);
}

void live_stacks_name_callers(struct live_stacks *stacks, enum walk_end end, struct frame **frames)
{
    name_walk(stacks, end, false, frames);
}

uint64_t live_stacks_known_since(const struct live_stacks *stacks)
{
    return stacks->since;
}

size_t live_stacks_count_before(const struct live_stacks *stacks, size_t depth)
{
    return stacks->counts_before[depth];
}

struct frame live_stacks_find_pinning(struct live_stacks *stacks, const struct frame *frames,
                                      bool monitors_pin)
{
    struct pin pin = pinning_find(&stacks->walk, stacks->reader, monitors_pin);
    if (pin.cause == PIN_NONE)
        return (struct frame){ 0 };
    for (size_t i = stacks->counts_before[pin.depth]; i < stacks->counts_before[pin.depth + 1]; i++)
        if (strcmp(frames[i].name, pin.method) == 0)
            return frames[i];
    return (struct frame){ 0 };
}

void live_stacks_name_kernel(struct live_stacks *stacks, const struct perf_sample *sample,
                             struct frame **frames)
{
    for (struct perf_stack stack = perf_stack_of(sample); perf_stack_next(&stack) && stack.in_kernel;) {
        FILE *symbols = stacks->has_kernel ? NULL : fopen(KERNEL_SYMBOLS, "re");
        if (symbols) {
            kernel_functions_read(&stacks->kernel, symbols);
            fclose(symbols);
        }
        stacks->has_kernel = true;
        uint64_t start, end;
        const char *name = functions_find(&stacks->kernel, *stack.address - stack.is_caller, &start, &end);
        add(stacks, frames, (struct frame){ name ? name : UNKNOWN_FUNCTION, .kind = FRAME_KERNEL });
    }
}

static void read_memory(struct live_stacks *stacks)
{
    char *text, *rest;
    struct proc_mapping mapping;
    arrclear(stacks->memory);
    if (process_read(&stacks->jvm->process, "maps", &text, NULL) < 0)
        return;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (proc_parse_mapping(line, &mapping) && mapping.writable)
            arrput(stacks->memory, ((struct code_range){ mapping.start, mapping.end }));
    free(text);
}

uint64_t live_stacks_end_of(struct live_stacks *stacks, uint64_t sp)
{
    for (int attempt = 0; sp && attempt < 2; attempt++) {
        if (attempt > 0)
            read_memory(stacks);
        for (size_t i = 0; i < arrlenu(stacks->memory); i++)
            if (code_range_holds(stacks->memory[i], sp))
                return stacks->memory[i].end;
    }
    return 0;
}

const char *live_stacks_find_unread(const struct live_stacks *stacks)
{
    size_t count;
    return native_code_find_unread(&stacks->native, &count);
}
