#include "attach/views/dump_text.h"

#include "attach/query/thread_pools.h"
#include "attach/thread_dump/dump_filter.h"
#include "attach/views/short_stack.h"
#include "attach/views/thread_groups.h"

/* How many threads of a pool a group names, and of how many pools. The ids of running threads are those that
 * a reader comes with from top. */
#define MEMBERS_MAX 3
#define RUNNING_MEMBERS_MAX 16
#define POOLS_MAX 5

/* If there are more groups of virtual threads than this, only the first few have their stacks, and the owners
 * of their locks. Deadlocked groups are counted apart. The rest are summed by method, in up to so many lines.
 */
#define VIRTUAL_GROUPS_MAX 12
#define FIRST_VIRTUAL_GROUPS 4
#define METHOD_LINES_MAX 12

#define IDLE_LABEL_WIDTH 44

enum form { FORM_STACK, FORM_IDLE, FORM_SUMMED };

struct writer {
    const struct thread_dump *dump;
    enum dump_detail detail;
    FILE *out;
    struct thread_group *groups;
    enum form *forms; /* by group */
    bool *is_awaited; /* by thread: a group with a stack names it as the owner of its lock */
};

struct name_count {
    char *key;
    struct count {
        size_t all, shown;
    } value;
};

static void write_place(const struct frame *frame, FILE *out)
{
    if (frame_kind_is_java(frame->kind) && frame->line)
        fprintf(out, "%s(%s:%u)", frame->name, *frame->file ? frame->file : "?", frame->line);
    else if (frame_kind_is_java(frame->kind) && *frame->file)
        fprintf(out, "%s(%s)", frame->name, frame->file);
    else if (frame_kind_is_java(frame->kind) || frame->kind == FRAME_OTHER)
        fputs(frame->name, out);
    else
        fprintf(out, "%s [%s]", frame->name,
                frame->kind == FRAME_KERNEL ? "kernel"
                : frame->kind == FRAME_JVM  ? "stub"
                : *frame->file              ? frame->file
                                            : "native");
}

static void write_frames(const struct frame *frames, FILE *out)
{
    for (size_t i = 0; i < arrlenu(frames); i++) {
        fputs(frame_kind_is_java(frames[i].kind) ? "    at " : "       ", out);
        write_place(&frames[i], out);
        fputc('\n', out);
    }
}

static int write_name(const struct dumped_thread *thread, FILE *out)
{
    int width = fprintf(out, "\"%s\"", thread->name);
    if (thread->tid)
        width += fprintf(out, " tid=%d", thread->tid);
    if (thread->is_virtual)
        width += fprintf(out, " virtual #%ju", (uintmax_t)thread->java_id);
    return width;
}

static void write_member(const struct dumped_thread *thread, FILE *out)
{
    write_name(thread, out);
    if (thread->state && thread->is_daemon && !thread->is_virtual)
        fputs(" daemon", out);
    if (thread->carried) {
        fputs(", carrying ", out);
        write_name(thread->carried, out);
    }
    fputc('\n', out);
}

static const char *state_of(const struct dumped_thread *thread)
{
    return thread->state ? thread->state : thread->is_virtual ? "state unknown" : "no Java state";
}

static void write_state(const struct dumped_thread *thread, FILE *out)
{
    static const char *const uses[] = {
        [LOCK_ENTERING] = "waiting to lock",
        [LOCK_WAITING] = "in wait() on",
        [LOCK_PARKED] = "parked for",
        [LOCK_INITIALISING] = "waiting for the initialisation of",
    };
    fprintf(out, "  %s", state_of(thread));
    if (thread->lock_use)
        fprintf(out, ", %s %s", uses[thread->lock_use], thread->lock_class);
    else if (thread->waits_for_carrier)
        fputs(", waiting for a carrier", out);
    else if (thread->state || !thread->is_virtual)
        fputs(thread->is_running ? ", running" : ", not running", out);
    if (thread->is_pinned)
        fputs(", pinned", out);
    if (thread->pinning.name) {
        fputs(" by ", out);
        write_place(&thread->pinning, out);
    }
    if (thread->owner) {
        fputs(", held by ", out);
        write_name(thread->owner, out);
    }
    fputs(thread->is_deadlocked ? ": DEADLOCK\n" : "\n", out);
}

static struct count *count_of(struct name_count **counts, const char *name)
{
    if (!*counts)
        sh_new_arena(*counts);
    if (shgeti(*counts, name) < 0)
        shput(*counts, name, (struct count){ 0 });
    return &shgetp(*counts, name)->value;
}

static struct count *count_in_pool(struct name_count **pools, const struct dumped_thread *thread)
{
    char *pool = thread_pool_name(thread->name);
    struct count *count = count_of(pools, pool);
    free(pool);
    count->all++;
    return count;
}

static bool is_awaited(const struct writer *writer, const struct dumped_thread *thread)
{
    return writer->is_awaited[thread - writer->dump->threads];
}

static void write_some_members(const struct writer *writer, const struct dumped_thread **threads)
{
    struct name_count *pools = NULL;
    size_t limit = threads[0]->is_running ? RUNNING_MEMBERS_MAX : MEMBERS_MAX, further = 0;
    for (size_t i = 0; i < arrlenu(threads); i++) {
        struct count *count = count_in_pool(&pools, threads[i]);
        if (is_awaited(writer, threads[i]) || (count->shown < limit && shlenu(pools) <= POOLS_MAX)) {
            count->shown++;
            write_member(threads[i], writer->out);
        }
    }
    for (size_t i = 0; i < shlenu(pools); i++) {
        size_t left = pools[i].value.all - pools[i].value.shown;
        if (i >= POOLS_MAX)
            further += left;
        else if (left)
            fprintf(writer->out, "... and %zu more of %s\n", left, pools[i].key);
    }
    if (further)
        fprintf(writer->out, "... and %zu of other names\n", further);
    shfree(pools);
}

static void write_group(const struct writer *writer, const struct dumped_thread **threads)
{
    FILE *out = writer->out;
    bool is_full = writer->detail == DUMP_FULL;
    fputc('\n', out);
    if (arrlen(threads) > 1)
        fprintf(out, "%zu threads:\n", arrlenu(threads));
    for (size_t i = 0; is_full && i < arrlenu(threads); i++)
        write_member(threads[i], out);
    if (!is_full)
        write_some_members(writer, threads);
    write_state(threads[0], out);
    struct frame *frames = is_full ? NULL : short_stack_of(threads[0]);
    write_frames(is_full ? threads[0]->frames : frames, out);
    arrfree(frames);
}

static void write_idle_group(const struct dumped_thread **threads, FILE *out)
{
    struct name_count *pools = NULL;
    int width = fprintf(out, "  ");
    for (size_t i = 0; arrlen(threads) > 1 && i < arrlenu(threads); i++)
        count_in_pool(&pools, threads[i]);
    if (!pools)
        width += write_name(threads[0], out);
    for (size_t i = 0; i < shlenu(pools) && i < POOLS_MAX; i++)
        width += fprintf(out, "%s%s", i ? ", " : "", pools[i].key);
    if (pools)
        width += fprintf(out, "%s (%zu)", shlenu(pools) > POOLS_MAX ? ", ..." : "", arrlenu(threads));
    struct frame *frames = short_stack_of(threads[0]);
    fprintf(out, "%*s ", width < IDLE_LABEL_WIDTH ? IDLE_LABEL_WIDTH - width : 0, "");
    write_place(short_stack_idle_frame(threads[0], frames), out);
    fputc('\n', out);
    arrfree(frames);
    shfree(pools);
}

static size_t count_threads(const struct writer *writer, enum form form)
{
    size_t count = 0;
    for (size_t i = 0; i < arrlenu(writer->groups); i++)
        count += writer->forms[i] == form ? arrlenu(writer->groups[i].threads) : 0;
    return count;
}

static void write_idle(const struct writer *writer)
{
    size_t count = count_threads(writer, FORM_IDLE);
    if (count)
        fprintf(writer->out, "\nWaiting for work, or within the JVM (%zu):\n", count);
    for (size_t i = 0; i < arrlenu(writer->groups); i++)
        if (writer->forms[i] == FORM_IDLE)
            write_idle_group(writer->groups[i].threads, writer->out);
}

static int compare_counts(const void *a, const void *b)
{
    const struct name_count *first = a, *second = b;
    int order = COMPARE(second->value.all, first->value.all);
    return order ? order : strcmp(first->key, second->key);
}

static void write_summed(const struct writer *writer)
{
    size_t left = count_threads(writer, FORM_SUMMED);
    if (!left)
        return;
    struct name_count *methods = NULL;
    for (size_t i = 0; i < arrlenu(writer->groups); i++) {
        const struct dumped_thread **threads = writer->groups[i].threads;
        if (writer->forms[i] != FORM_SUMMED)
            continue;
        const struct dumped_thread *first = threads[0];
        const struct frame *frame = short_stack_own_frame(first->frames);
        const char *detail = first->waits_for_carrier ? ", waiting for a carrier"
                             : first->is_pinned       ? ", pinned"
                                                      : "";
        count_of(&methods, TEXT("%s%s%s%s%s", state_of(first), frame ? " in " : "", frame ? frame->name : "",
                                detail, first->is_deadlocked ? ": DEADLOCK" : ""))
            ->all += arrlenu(threads);
    }
    if (methods)
        qsort(methods, shlenu(methods), sizeof(*methods), compare_counts);
    fprintf(writer->out, "\nFurther virtual threads, by their innermost method outside the JDK (%zu):\n",
            left);
    for (size_t i = 0; i < shlenu(methods) && i < METHOD_LINES_MAX; left -= methods[i++].value.all)
        fprintf(writer->out, "%9zu  %s\n", methods[i].value.all, methods[i].key);
    if (left)
        fprintf(writer->out, "%9zu  elsewhere\n", left);
    shfree(methods);
}

static bool is_idle(const struct dumped_thread *thread)
{
    struct frame *frames = short_stack_of(thread);
    bool found = short_stack_idle_frame(thread, frames);
    arrfree(frames);
    return found;
}

static void choose_forms(struct writer *writer)
{
    const struct dumped_thread *all = writer->dump->threads;
    size_t virtual_groups[2] = { 0 }, with_stack[2] = { 0 }, count = arrlenu(writer->groups);
    for (size_t i = 0; i < count; i++)
        virtual_groups[writer->groups[i].threads[0]->is_deadlocked] +=
            writer->groups[i].threads[0]->is_virtual;
    for (size_t i = 0; i < count; i++) {
        const struct dumped_thread *first = writer->groups[i].threads[0];
        if (first->is_virtual && virtual_groups[first->is_deadlocked] > VIRTUAL_GROUPS_MAX &&
            with_stack[first->is_deadlocked] == FIRST_VIRTUAL_GROUPS)
            writer->forms[i] = FORM_SUMMED;
        else if (writer->detail == DUMP_OVERVIEW && is_idle(first))
            writer->forms[i] = FORM_IDLE;
        else
            with_stack[first->is_deadlocked] += first->is_virtual;
        if (writer->forms[i] == FORM_STACK && first->owner)
            writer->is_awaited[first->owner - all] = true;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t member = 0; member < arrlenu(writer->groups[i].threads); member++)
            if (is_awaited(writer, writer->groups[i].threads[member]))
                writer->forms[i] = FORM_STACK;
}

/* The count of deadlocked threads includes those that are hidden. */
static void write_heading(const struct writer *writer)
{
    const struct thread_dump *dump = writer->dump;
    size_t running = 0, deadlocked = 0, virtual = 0, shown = dump_count_shown(dump);
    for (size_t i = 0; i < arrlenu(dump->threads); i++) {
        const struct dumped_thread *thread = &dump->threads[i];
        running +=
            !thread->is_hidden && thread->is_running && !(thread->carried && !thread->carried->is_hidden);
        virtual += !thread->is_hidden && thread->is_virtual;
        deadlocked += thread->is_deadlocked;
    }
    fprintf(writer->out, "JVM %d: %s%zu threads in %zu groups, %zu running", dump->pid,
            shown < arrlenu(dump->threads) ? TEXT("%zu of ", shown) : "", arrlenu(dump->threads),
            arrlenu(writer->groups), running);
    if (virtual)
        fprintf(writer->out, ", %zu virtual", virtual);
    if (deadlocked)
        fprintf(writer->out, ", %zu in DEADLOCK", deadlocked);
    fputc('\n', writer->out);
}

void dump_write_text(const struct thread_dump *dump, enum dump_detail detail, FILE *out)
{
    struct writer writer = { dump, detail, out, thread_groups_make(dump) };
    writer.forms = must_calloc(arrlenu(writer.groups) + 1, sizeof(*writer.forms));
    writer.is_awaited = must_calloc(arrlenu(dump->threads) + 1, sizeof(*writer.is_awaited));
    if (detail != DUMP_FULL)
        choose_forms(&writer);
    write_heading(&writer);
    for (size_t i = 0; i < arrlenu(writer.groups); i++)
        if (writer.forms[i] == FORM_STACK)
            write_group(&writer, writer.groups[i].threads);
    write_summed(&writer);
    write_idle(&writer);
    if (detail != DUMP_FULL)
        fputs("\n--full shows every thread and every frame.\n", out);
    free(writer.forms);
    free(writer.is_awaited);
    thread_groups_free(writer.groups);
}
