#include "attach/hotspot/virtual/known_places.h"

#include "attach/base/collections.h"
#include "attach/hotspot/virtual/stack_chunks.h"

#define PLACES_MAX 32768

/* Of an object's first word. */
#define LOCK_BITS 3
#define HAS_MONITOR 2
#define BITS_UP_TO_AGE 7
#define HASH_SHIFT 8
#define HASH_SHIFT_FROM_24 11

struct noted_holder {
    uint64_t key;   /* see key_of */
    uint64_t value; /* a Java id */
};

/* An object with a monitor is known by its first word, wherever it moves. That is the monitor's address; or,
 * if the JVM keeps monitors in a table, the object's hash, over its age, which changes. Both forms are noted.
 */
static uint64_t key_of(uint64_t mark, bool is_in_table)
{
    return is_in_table ? mark >> BITS_UP_TO_AGE << BITS_UP_TO_AGE : mark;
}

void known_places_add(struct known_places *places, struct thread_place place)
{
    if (hmlenu(places->by_id) >= PLACES_MAX || hmlenu(places->holders) >= 4 * (size_t)PLACES_MAX)
        known_places_free(places);
    hmputs(places->by_id, place);
}

/* An entry in the registry has the hashCode that the JVM keeps in an object's first word. */
static uint32_t hash_of_entry(const struct java_heap *heap, uint64_t object)
{
    int shift = heap->layout->owner_id == VM_MISSING ? HASH_SHIFT : HASH_SHIFT_FROM_24;
    return concurrent_set_spread((uint32_t)(jvm_read_number(heap->memory, object, 0, 8) >> shift) %
                                 WHOLE_HASH);
}

static uint32_t hash_of_thread(const struct jdk_objects *objects, uint64_t thread)
{
    return concurrent_set_spread(
        (uint32_t)jvm_read_number(objects->heap->memory, thread, objects->fields->threads->java_id, 8));
}

/* A container knows its entry in the registry, or else its owner. The hashes are found from last to first. */
static bool derive_route(const struct jdk_objects *objects, uint64_t thread, struct route *route)
{
    for (; route->length < ROUTE_MAX; route->length++) {
        uint64_t container = jdk_follow(objects, thread, THREAD_CONTAINER),
                 key = jdk_follow(objects, container, EXECUTOR_KEY) |
                       jdk_follow(objects, container, POOL_KEY) | jdk_follow(objects, container, FLOCK_KEY);
        thread = key ? 0 : jdk_follow(objects, container, SCOPE_OWNER);
        if (!key && !jdk_has(objects, thread, VIRTUAL_STATE)) {
            route->origin = thread ? FROM_PLATFORM_THREAD : FROM_ROOT;
            route->java_thread = java_threads_of_object(objects->fields->threads, thread);
            return true;
        }
        memmove(route->hashes + 1, route->hashes, route->length * sizeof(*route->hashes));
        route->hashes[0] = key ? hash_of_entry(objects->heap, key) : hash_of_thread(objects, thread);
        if (key) {
            route->origin = FROM_REGISTRY;
            route->length++;
            return true;
        }
    }
    return false;
}

void known_places_derive(struct known_places *places, const struct jdk_objects *objects, uint64_t thread,
                         uint64_t java_id)
{

    struct thread_place place = { java_id, .hash = concurrent_set_spread((uint32_t)java_id) };
    if (hmgeti(places->by_id, java_id) < 0 && derive_route(objects, thread, &place.route))
        known_places_add(places, place);
}

void known_places_note_locks(struct known_places *places, const struct jdk_objects *objects,
                             uint64_t first_chunk, struct thread_place place)
{
    uint64_t locks[CHUNK_LOCKS_MAX];
    for (size_t i = stack_chunks_locks(objects, first_chunk, locks); i-- > 0;) {
        uint64_t mark = jvm_read_number(objects->heap->memory, locks[i], 0, 8);
        if ((mark & LOCK_BITS) != HAS_MONITOR)
            continue;
        known_places_add(places, place);
        for (int is_in_table = 0; is_in_table < 2; is_in_table++) {
            uint64_t key = key_of(mark, is_in_table);
            hmput(places->holders, key, place.key);
        }
    }
}

static bool holds(const struct jdk_objects *objects, uint64_t thread, uint64_t lock)
{
    uint64_t locks[CHUNK_LOCKS_MAX];
    for (size_t i = stack_chunks_locks(objects, stack_chunks_first(objects, thread), locks); i-- > 0;)
        if (locks[i] == lock)
            return true;
    return false;
}

static uint64_t find_at(struct containers *containers, const struct jdk_objects *objects,
                        const struct thread_place *place, uint64_t lock)
{
    struct concurrent_set *sets = NULL;
    struct set_member *members = NULL;
    uint64_t holder = 0;
    containers_follow(containers, objects, &place->route, &sets);
    for (size_t i = 0; i < arrlenu(sets); i++)
        concurrent_set_find(objects, sets[i], WHOLE_HASH, place->hash, &members);
    for (size_t i = 0; i < arrlenu(members) && !holder; i++) {
        uint64_t thread = jdk_follow(objects, members[i].node, NODE_KEY);
        holder = holds(objects, thread, lock) ? thread : 0;
    }
    arrfree(sets);
    arrfree(members);
    return holder;
}

uint64_t known_places_find_holder(struct known_places *places, struct containers *containers,
                                  const struct jdk_objects *objects, uint64_t lock)
{
    uint64_t mark = jvm_read_number(objects->heap->memory, lock, 0, 8), holder = 0;
    for (int is_in_table = 0; is_in_table < 2 && lock && !holder; is_in_table++) {
        uint64_t key = key_of(mark, is_in_table), id = hmget(places->holders, key);
        const struct thread_place *place = hmgetp_null(places->by_id, id);
        holder = place ? find_at(containers, objects, place, lock) : 0;
    }
    return holder;
}

void known_places_free(struct known_places *places)
{
    hmfree(places->by_id);
    hmfree(places->holders);
}
