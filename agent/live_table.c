#include "agent/live_table.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/random_bits.h"
#include "agent/shared/clock.h"
#include "agent/shared/hash_set.h"

#define PROBES 128
#define CHANGES_MAX 256

/* Beyond its capacity, a bound halves the chance of newcomers each time that its load grows by this part of
 * the capacity. So it holds however long the sweeping thread waits for a CPU. */
#define COUNT_STEPS 128
#define KEPT_STEPS 8
#define PRESSURE_MAX 20

/* G1 pauses twice in a concurrent cycle, and more often if it has to mark again. The cycle that is running
 * when an object is made takes that object for live, so only the next one counts. */
#define PAUSES_OF_TWO_CYCLES 4

enum slot_state { SLOT_FREE, SLOT_TAKEN, SLOT_PUBLISHED };

struct sweep {
    struct live_table *table;
    uint64_t sent;
    struct vm_old_collections old;
    int (*tell)(int fd, const struct wire_live *changes, size_t count);
    int fd, rc;
    size_t change_count;
    struct wire_live changes[CHANGES_MAX];
};

void live_table_open(struct live_table *table)
{
    table->collector = vm_collector();
    table->draws = clock_now();
    table->count.capacity = LIVE_CAPACITY;
    table->kept.capacity = MAX(table->collector.heap_max / LIVE_KEPT_HEAP_DIVISOR, LIVE_CAPACITY);
    /* Smaller objects cannot add up to more than that again, since their number is bounded. */
    table->collector.kept_from = MAX(table->collector.kept_from, table->kept.capacity / LIVE_CAPACITY);
}

/* An even sequence would not do: how many lots are drawn depends on the earlier ones. */
static bool wins_lot(struct live_table *table, double chance)
{
    return chance >= 1 || (double)(random_bits(&table->draws) >> 32) < chance * 0x1p32;
}

static bool is_crowded(const struct live_bound *bound)
{
    return bound->load > bound->capacity;
}

static unsigned pressure_of(const struct live_bound *bound, unsigned steps)
{
    uint64_t excess = MAX(bound->load, bound->capacity);
    excess -= bound->capacity;
    return (unsigned)MIN(excess / (bound->capacity / steps), PRESSURE_MAX);
}

/* The square root of the size, as a power of two. Where room is counted in bytes, the sums have the least
 * error if an object's chance is its weight over that root. Going by weight alone, a few huge objects would
 * push out thousands of small ones, which free hardly any room. */
static uint64_t root_of(uint64_t size)
{
    return (uint64_t)1 << (63 - __builtin_clzll(size)) / 2;
}

static struct live_object *take_slot(struct live_table *table, uint64_t id)
{
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        size_t slot = hash_slot(id + probe * UINT32_MAX, LIVE_SLOT_BITS);
        uint8_t state = SLOT_FREE;
        if (atomic_compare_exchange_strong(&table->states[slot], &state, SLOT_TAKEN))
            return &table->objects[slot];
    }
    return NULL;
}

int live_table_take(struct live_table *table, const struct vm_allocation *event, uint64_t size,
                    uint64_t distance, uint64_t interval, struct live_object **object)
{
    bool is_kept = size >= table->collector.kept_from;
    if (is_kept && size > table->kept.capacity)
        return -EFBIG;
    uint64_t least = table->count.least_rank;
    uint64_t least_if_kept =
        is_kept ? MIN(table->kept.least_rank, LIVE_WEIGHT_MAX / root_of(size)) * root_of(size) : 0;
    unsigned pressure = pressure_of(&table->count, COUNT_STEPS),
             pressure_if_kept = is_kept ? pressure_of(&table->kept, KEPT_STEPS) : 0;
    double chance = share_passed_on(size, distance, MAX(interval, MAX(least, least_if_kept))) /
                    (1U << MAX(pressure, pressure_if_kept));
    if (!wins_lot(table, chance))
        return 0;
    uint64_t id = ++table->last_id;
    struct live_object *taken = take_slot(table, id);
    if (!taken)
        return -ENOMEM;
    *taken = (struct live_object){ { id, 1 / chance, FATE_UNTRIED },
                                   vm_weak_new(event),
                                   .bytes = MAX(size, distance),
                                   .kept_bytes = is_kept ? size : 0,
                                   .born = vm_old_collections() };
    table->count.load++;
    table->kept.load += taken->kept_bytes;
    if (!taken->weak) {
        live_table_abandon(table, taken);
        return -ENOMEM;
    }
    taken->first_address = table->collector.moves_survivors ? vm_weak_address(taken->weak) : 0;
    *object = taken;
    return 1;
}

void live_table_publish(struct live_table *table, struct live_object *object, uint64_t position)
{
    object->position = position;
    table->states[object - table->objects] = SLOT_PUBLISHED;
}

void live_table_abandon(struct live_table *table, struct live_object *object)
{
    if (object->weak)
        vm_weak_delete(object->weak);
    table->count.load--;
    table->kept.load -= object->kept_bytes;
    table->states[object - table->objects] = SLOT_FREE;
}

bool live_table_watch(struct live_table *table)
{
    return !table->collector.moves_survivors && live_canaries_tend(&table->canaries, table->last_id);
}

bool live_table_is_crowded(const struct live_table *table)
{
    return is_crowded(&table->count) || is_crowded(&table->kept);
}

static void tell_changes(struct sweep *sweep)
{
    if (sweep->change_count > 0 && sweep->rc == 0)
        sweep->rc = sweep->tell(sweep->fd, sweep->changes, sweep->change_count);
    sweep->change_count = 0;
}

static void change(struct sweep *sweep, struct live_object *object, enum live_fate fate)
{
    object->told.fate = fate;
    sweep->changes[sweep->change_count++] = object->told;
    if (sweep->change_count == CHANGES_MAX)
        tell_changes(sweep);
    if (fate == FATE_COLLECTED || fate == FATE_DROPPED) {
        live_table_abandon(sweep->table, object);
    } else if (fate == FATE_SURVIVED_OLD) {
        /* The application holds it, not we. */
        sweep->table->kept.load -= object->kept_bytes;
        object->kept_bytes = 0;
    }
}

/* A young collection of Serial, Parallel or G1 moves exactly the objects that it finds reachable. What is
 * still in its place has met no collection, or was born in the old generation. */
static enum live_fate fate_of(const struct sweep *sweep, const struct live_object *object)
{
    const struct live_table *table = sweep->table;
    if (!table->collector.moves_survivors)
        return vm_weak_is_cleared(object->weak)             ? FATE_COLLECTED
               : object->told.id > table->canaries.tried_id ? FATE_UNTRIED
               : table->collector.has_young_cycles          ? FATE_SURVIVED_YOUNG
                                                            : FATE_SURVIVED_OLD;
    uint64_t address = vm_weak_address(object->weak);
    if (!address)
        return FATE_COLLECTED;
    if (sweep->old.full > object->born.full ||
        sweep->old.concurrent_pauses >= object->born.concurrent_pauses + PAUSES_OF_TWO_CYCLES)
        return FATE_SURVIVED_OLD;
    return address != object->first_address ? FATE_SURVIVED_YOUNG : FATE_UNTRIED;
}

/* Returns NULL unless the slot has an object that the reader knows. */
static struct live_object *object_at(const struct sweep *sweep, size_t slot)
{
    struct live_object *object = &sweep->table->objects[slot];
    return sweep->table->states[slot] == SLOT_PUBLISHED && object->position <= sweep->sent ? object : NULL;
}

static double rank_of(const struct live_object *object, bool is_by_count)
{
    double weight = (double)object->bytes * object->told.factor;
    return is_by_count ? weight : weight / (double)root_of(object->kept_bytes);
}

/* Doubles the least rank among the bound's objects. Returns false if too few are left for that: to go on
 * until the last one is gone would not be a fair lot. */
static bool thin_once(struct sweep *sweep, struct live_bound *bound)
{
    bool takes_all = bound == &sweep->table->count;
    double lowest = (double)LIVE_WEIGHT_MAX;
    uint64_t count = 0, load = 0;
    for (size_t slot = 0; slot < LIVE_SLOTS; slot++) {
        const struct live_object *object = object_at(sweep, slot);
        if (object && (takes_all || object->kept_bytes)) {
            lowest = MIN(lowest, rank_of(object, takes_all));
            load += takes_all ? 1 : object->kept_bytes;
            count++;
        }
    }
    double least = 2 * MAX(lowest, (double)bound->least_rank);
    if (count < 2 || load <= bound->capacity / 4 * 3 || least > (double)LIVE_WEIGHT_MAX)
        return false;
    bound->least_rank = (uint64_t)least;
    for (size_t slot = 0; slot < LIVE_SLOTS; slot++) {
        struct live_object *object = object_at(sweep, slot);
        if (!object || !(takes_all || object->kept_bytes) || rank_of(object, takes_all) >= least)
            continue;
        double chance = rank_of(object, takes_all) / least;
        object->told.factor /= chance;
        change(sweep, object, wins_lot(sweep->table, chance) ? object->told.fate : FATE_DROPPED);
    }
    return true;
}

static void keep_within(struct sweep *sweep, struct live_bound *bound)
{
    if (bound->load < bound->capacity / 4)
        bound->least_rank = bound->least_rank / 2;
    for (bool goes_on = is_crowded(bound); goes_on;)
        goes_on = thin_once(sweep, bound);
}

int live_table_sweep(struct live_table *table, uint64_t sent,
                     int (*tell)(int fd, const struct wire_live *changes, size_t count), int fd)
{
    struct sweep sweep = { table, sent, vm_old_collections(), tell, fd };
    vm_await_end_of_pause(); /* a collection is counted when it begins */
    for (size_t slot = 0; slot < LIVE_SLOTS; slot++) {
        struct live_object *object = object_at(&sweep, slot);
        enum live_fate fate = object ? fate_of(&sweep, object) : FATE_UNTRIED;
        if (object && fate > object->told.fate)
            change(&sweep, object, fate);
    }
    keep_within(&sweep, &table->kept);
    keep_within(&sweep, &table->count);
    tell_changes(&sweep);
    return sweep.rc;
}

void live_table_release(struct live_table *table)
{
    live_canaries_release(&table->canaries);
    for (size_t slot = 0; slot < LIVE_SLOTS; slot++)
        if (table->states[slot] == SLOT_PUBLISHED)
            live_table_abandon(table, &table->objects[slot]);
}
