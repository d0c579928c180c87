#include "attach/hotspot/threads/outer_ids.h"

#include "attach/base/collections.h"
#include "attach/os/threads.h"

#define KNOWN_MAX 16384

/* The kernel lists threads by age, and a namespace gives out its ids in order. When they reach its limit they
 * begin again, so they are compared by their distance from the first thread's. */
static pid_t search(const struct jvm *jvm, pid_t inner)
{
    pid_t *tids = threads_ids(&jvm->process), found = 0;
    for (size_t low = 0, high = arrlenu(tids); low < high && !found;) {
        size_t middle = low + (high - low) / 2;
        pid_t other = jvm_inner_tid(jvm, tids[middle]);
        if (other == inner) {
            found = tids[middle];
        } else if (!other) {
            arrdel(tids, middle);
            high--;
        } else if ((uint32_t)(other - jvm->inner_pid) < (uint32_t)(inner - jvm->inner_pid)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    /* The ids have gone round more than once, or the thread has ended. */
    for (size_t i = arrlenu(tids); i-- > 0 && !found;)
        found = jvm_inner_tid(jvm, tids[i]) == inner ? tids[i] : 0;
    arrfree(tids);
    return found;
}

pid_t outer_ids_find(struct outer_ids *ids, const struct jvm *jvm, pid_t inner, uint64_t thread,
                     bool may_search)
{
    if (!jvm->has_own_ids || inner <= 0)
        return inner;
    struct outer_id known = hmget(ids->known, inner);
    if (known.thread == thread || !may_search)
        return known.thread == thread ? known.id : 0;
    if (hmlenu(ids->known) >= KNOWN_MAX)
        outer_ids_free(ids);
    known = (struct outer_id){ search(jvm, inner), thread };
    hmput(ids->known, inner, known);
    return known.id;
}

void outer_ids_free(struct outer_ids *ids)
{
    hmfree(ids->known);
}
