#include "attach/views/thread_groups.h"

#include <string.h>

#define ADDRESS_ORDER(a, b) COMPARE((uintptr_t)(a), (uintptr_t)(b))

static int compare_frames(const struct frame *a, const struct frame *b)
{
    int order = COMPARE(arrlenu(a), arrlenu(b));
    for (size_t i = 0; a != b && !order && i < arrlenu(a); i++)
        if (!(order = ADDRESS_ORDER(a[i].name, b[i].name)) && !(order = ADDRESS_ORDER(a[i].file, b[i].file)))
            order = COMPARE(a[i].line, b[i].line);
    return order;
}

static int compare_doings(const struct dumped_thread *a, const struct dumped_thread *b)
{
    const int orders[] = { a->state == b->state ? 0
                                                : strcmp(a->state ? a->state : "", b->state ? b->state : ""),
                           COMPARE(a->is_virtual, b->is_virtual),
                           COMPARE(a->waits_for_carrier, b->waits_for_carrier),
                           COMPARE(a->is_pinned, b->is_pinned),
                           ADDRESS_ORDER(a->pinning.name, b->pinning.name),
                           COMPARE(a->pinning.line, b->pinning.line),
                           COMPARE(!a->carried, !b->carried),
                           COMPARE(a->is_running, b->is_running),
                           COMPARE(a->is_deadlocked, b->is_deadlocked),
                           COMPARE(a->lock_use, b->lock_use),
                           a->lock_use ? ADDRESS_ORDER(a->lock_class, b->lock_class) : 0,
                           ADDRESS_ORDER(a->owner, b->owner) };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return compare_frames(a->frames, b->frames);
}

/* worker-9 comes before worker-10. */
static int compare_names(const struct dumped_thread *a, const struct dumped_thread *b)
{
    int order = strverscmp(a->name, b->name);
    return order                            ? order
           : a->is_virtual && b->is_virtual ? COMPARE(a->java_id, b->java_id)
                                            : COMPARE(a->tid, b->tid);
}

static int compare_threads(const void *a, const void *b)
{
    const struct dumped_thread *first = *(const struct dumped_thread *const *)a,
                               *second = *(const struct dumped_thread *const *)b;
    int order = compare_doings(first, second);
    return order ? order : compare_names(first, second);
}

static int rank_of(const struct dumped_thread *thread)
{
    bool is_in_java = false;
    for (size_t i = 0; !is_in_java && i < arrlenu(thread->frames); i++)
        is_in_java = frame_kind_is_java(thread->frames[i].kind);
    return thread->is_deadlocked              ? 0
           : thread->is_pinned                ? 1
           : is_in_java || thread->is_virtual ? 2
           : thread->state                    ? 3
                                              : 4;
}

static int compare_groups(const void *a, const void *b)
{
    const struct dumped_thread **first = ((const struct thread_group *)a)->threads,
                               **second = ((const struct thread_group *)b)->threads;
    int order = rank_of(*first) - rank_of(*second);
    if (!order)
        order = COMPARE(arrlenu(second), arrlenu(first));
    return order ? order : compare_names(*first, *second);
}

struct thread_group *thread_groups_make(const struct thread_dump *dump)
{
    const struct dumped_thread **sorted = NULL;
    struct thread_group *groups = NULL;
    for (size_t i = 0; i < arrlenu(dump->threads); i++)
        if (!dump->threads[i].is_hidden)
            arrput(sorted, &dump->threads[i]);
    arrsort(sorted, compare_threads);
    for (size_t i = 0; i < arrlenu(sorted); i++) {
        if (i == 0 || compare_doings(sorted[i - 1], sorted[i]) != 0)
            arrput(groups, (struct thread_group){ 0 });
        arrput(arrlast(groups).threads, sorted[i]);
    }
    arrfree(sorted);
    arrsort(groups, compare_groups);
    return groups;
}

void thread_groups_free(struct thread_group *groups)
{
    for (size_t i = 0; i < arrlenu(groups); i++)
        arrfree(groups[i].threads);
    arrfree(groups);
}
