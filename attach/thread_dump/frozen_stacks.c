#include "attach/thread_dump/frozen_stacks.h"

#include "attach/unwind/frozen_frames.h"

static void forget(struct frozen_stacks *stacks)
{
    for (size_t i = 0; i < hmlenu(stacks->known); i++)
        arrfree(stacks->known[i].places);
    hmfree(stacks->known);
}

void frozen_stacks_begin(struct frozen_stacks *stacks)
{
    stacks->walk = live_stacks_begin(stacks->live);
    if (stacks->known_since != live_stacks_known_since(stacks->live))
        forget(stacks);
    stacks->known_since = live_stacks_known_since(stacks->live);
}

/* All that the names and the lines depend on. */
static void list_places(struct frozen_stacks *stacks, enum walk_end end)
{
    const struct walk *walk = stacks->walk;
    arrclear(stacks->places);
    arrput(stacks->places, end);
    for (size_t i = 0; i < walk->depth; i++) {
        arrput(stacks->places, walk->frames[i]);
        if (walk->frames[i] >= INVENTED_START) {
            arrput(stacks->places, walk->words[i].method);
            arrput(stacks->places, walk->words[i].position);
        }
    }
}

static struct frame *name_walk(struct frozen_stacks *stacks, enum walk_end end)
{
    list_places(stacks, end);
    size_t count = arrlenu(stacks->places), size = count * sizeof(*stacks->places),
           hash = stbds_hash_bytes(stacks->places, size, 0);
    const struct known_stack *known = hmgetp_null(stacks->known, hash);
    if (known && arrlenu(known->places) == count && memcmp(known->places, stacks->places, size) == 0) {
        memset(stacks->walk->words, 0, stacks->walk->depth * sizeof(*stacks->walk->words));
        return known->frames;
    }
    struct known_stack named = { hash, stacks->places };
    live_stacks_name_callers(stacks->live, end, &named.frames);
    arrput(stacks->dump->stacks, named.frames);
    if (!known) {
        hmputs(stacks->known, named);
        stacks->places = NULL;
    }
    return named.frames;
}

bool frozen_stacks_name(struct frozen_stacks *stacks, const struct virtual_thread *thread,
                        struct frame **frames)
{
    *frames = NULL;
    if (thread->has_all_chunks && arrlen(thread->chunks) == 0)
        return thread->state == VIRTUAL_NEW || thread->state == VIRTUAL_READY;
    enum walk_end end = frozen_frames_walk(stacks->walk, thread);
    struct frame *named = name_walk(stacks, end);
    if (!named || (thread->state == VIRTUAL_PARKED && !is_continuation_method(named->name)))
        return false;
    *frames = named;
    return end != WALK_BROKEN;
}

bool frozen_stacks_end(struct frozen_stacks *stacks)
{
    return live_stacks_code_has_stayed(stacks->live);
}

void frozen_stacks_free(struct frozen_stacks *stacks)
{
    forget(stacks);
    arrfree(stacks->places);
}
