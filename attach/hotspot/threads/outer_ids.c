#include "attach/hotspot/threads/outer_ids.h"

#include "attach/base/collections.h"
#include "attach/os/threads.h"

#define KNOWN_MAX 16384

struct outer_id {
    uint64_t key; /* the JavaThread */
    pid_t tid;
    pid_t inner; /* 0 until it has been checked */
};

/* The kernel lists threads by age, and a namespace gives out its ids in order. When they reach its limit they
 * begin again, so they are compared by their distance from the first thread's. */
static pid_t search(const struct jvm *jvm, pid_t inner)
{
    pid_t *tids = threads_ids(&jvm->process, 0), found = 0;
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

static void put(struct outer_ids *ids, struct outer_id id)
{
    if (hmlenu(ids->known) >= KNOWN_MAX)
        outer_ids_free(ids);
    hmputs(ids->known, id);
}

void outer_ids_note(struct outer_ids *ids, uint64_t thread, pid_t tid)
{
    if (hmgets(ids->known, thread).tid != tid)
        put(ids, (struct outer_id){ thread, tid });
}

pid_t outer_ids_find(struct outer_ids *ids, const struct jvm *jvm, pid_t inner, uint64_t thread,
                     bool may_search)
{
    if (!jvm->has_own_ids || inner <= 0)
        return inner;
    struct outer_id known = hmgets(ids->known, thread);
    if (known.inner == inner)
        return known.tid;
    bool is_right = known.tid && jvm_inner_tid(jvm, known.tid) == inner;
    if (!is_right && !may_search)
        return 0;
    known = (struct outer_id){ thread, is_right ? known.tid : search(jvm, inner), inner };
    put(ids, known);
    return known.tid;
}

void outer_ids_free(struct outer_ids *ids)
{
    hmfree(ids->known);
}
