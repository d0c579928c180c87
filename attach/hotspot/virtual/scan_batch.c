#include "attach/hotspot/virtual/scan_batch.h"

#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/hotspot/virtual/stack_chunks.h"

/* As many members could be read in the time of following a route, and one in the time of so many empty bins.
 */
#define ROUTE_COST 2
#define BINS_PER_MEMBER 128

#define RUNS_PER_MEMBER 4
#define NODE_BYTES 48

static void choose_residues(struct scan_batch *batch, struct batch_visit *visit,
                            const struct concurrent_set *sets, uint32_t bins)
{
    struct virtual_threads *threads = batch->threads;
    struct scan_task *task = &visit->rest;
    size_t mark = heap_snapshot_mark(threads->snapshot);
    for (size_t i = 0; i < arrlenu(sets) && batch->plan; i++) {
        int64_t size = jdk_striped_sum(&threads->copied, sets[i].map, MAP_COUNT);
        visit->size += (uint64_t)MIN(MAX(size, 0), 2 * (int64_t)sets[i].table.length);
    }
    if (task->route.origin == FROM_ROOT && task->route.length == 0)
        visit->untracked = containers_count_untracked(&threads->containers, &threads->copied);
    heap_snapshot_drop(threads->snapshot, mark);
    task->modulus = bins;
    task->residues = batch->plan ? sample_plan_choose_bins(batch->plan, &task->route, task->residues.weight,
                                                           visit->size, bins)
                                 : (struct choice){ 0, bins, bins, 1 };
}

/* Also asks for the first nodes. A bin that was empty at any time has no member that lived throughout. */
static bool may_have_members(struct virtual_threads *threads, const struct concurrent_set *sets,
                             uint32_t residue)
{
    const struct java_heap *heap = threads->copied.heap;
    uint64_t null_limit = heap->layout->collector == COLLECTOR_GENERATIONAL_Z ? Z_COLOUR_LIMIT : 1;
    bool may_have = false;
    for (size_t i = 0; i < arrlenu(sets); i++) {
        uint64_t reference = 0;
        if (jvm_read(heap->memory, concurrent_set_bin(&threads->copied, sets[i], residue), &reference,
                     java_heap_reference_size(heap)) &&
            reference < null_limit)
            continue;
        may_have = true;
        heap_snapshot_want(threads->snapshot, java_heap_guess(heap, reference), NODE_BYTES);
    }
    return may_have;
}

/* About as many runs as will fill the room. */
static void want_bins(struct virtual_threads *threads, const struct concurrent_set *sets,
                      const struct scan_task *task, size_t room)
{
    const struct choice *residues = &task->residues;
    for (uint32_t run = 0; run < RUNS_PER_MEMBER * room && run << residues->run_bits < residues->count; run++)
        for (size_t i = 0; i < arrlenu(sets); i++)
            heap_snapshot_want(
                threads->snapshot,
                concurrent_set_bin(&threads->copied, sets[i],
                                   task->offset + choice_at(residues, run << residues->run_bits)),
                1);
}

/* Returns the number of bins that it has passed. */
static size_t find_bins(struct scan_batch *batch, const struct concurrent_set *sets, struct scan_task *task,
                        size_t room)
{
    struct virtual_threads *threads = batch->threads;
    struct choice *left = &task->residues;
    size_t mark = heap_snapshot_mark(threads->snapshot), passed = 0;
    want_bins(threads, sets, task, room);
    for (size_t found = 0; left->count > 0 && found + passed / BINS_PER_MEMBER < room;
         passed++, left->first++, left->count--) {
        uint32_t residue = task->offset + choice_at(left, 0);
        if (may_have_members(threads, sets, residue)) {
            arrput(batch->bins, ((struct batch_bin){ arrlenu(batch->visits), residue }));
            found++;
        }
        heap_snapshot_drop(threads->snapshot, mark);
    }
    return passed;
}

static void read_bin(struct scan_batch *batch, const struct concurrent_set *sets, uint32_t modulus,
                     struct batch_bin *bin)
{
    struct virtual_threads *threads = batch->threads;
    struct set_member *entries = NULL;
    size_t mark = heap_snapshot_mark(threads->snapshot);
    bin->is_whole = true;
    for (size_t i = 0; i < arrlenu(sets) && bin->is_whole; i++)
        bin->is_whole = concurrent_set_find(&threads->copied, sets[i], modulus, bin->residue, &entries);
    bin->chain = heap_snapshot_since(threads->snapshot, mark);
    bin->first_member = arrlenu(batch->members);
    bin->member_count = bin->is_whole ? arrlenu(entries) : 0;
    for (size_t i = 0; i < bin->member_count; i++)
        arrput(batch->members, (struct batch_member){ entries[i] });
    arrfree(entries);
}

size_t scan_batch_visit(struct scan_batch *batch, const struct scan_task *task, size_t room)
{
    struct virtual_threads *threads = batch->threads;
    struct batch_visit visit = { *task, *task };
    struct concurrent_set *sets = NULL;
    size_t mark = heap_snapshot_mark(threads->snapshot), first_bin = arrlenu(batch->bins),
           before = arrlenu(batch->members);
    visit.is_whole = containers_follow(&threads->containers, &threads->copied, &task->route, &sets);
    visit.route = heap_snapshot_since(threads->snapshot, mark);
    uint32_t bins = 0;
    for (size_t i = 0; i < arrlenu(sets); i++)
        bins = MAX(bins, sets[i].table.length);
    if (task->modulus == 0)
        choose_residues(batch, &visit, sets, bins);
    if (bins == 0)
        visit.rest.residues.count = 0;
    visit.has_grown = bins > visit.rest.modulus;
    size_t passed = visit.has_grown ? 0 : find_bins(batch, sets, &visit.rest, room);
    for (size_t i = first_bin; i < arrlenu(batch->bins); i++)
        read_bin(batch, sets, visit.rest.modulus, &batch->bins[i]);
    arrput(batch->visits, visit);
    arrfree(sets);
    return ROUTE_COST + passed / BINS_PER_MEMBER + arrlenu(batch->members) - before;
}

static void read_member(struct scan_batch *batch, const struct route *route, struct batch_member *member)
{
    struct virtual_threads *threads = batch->threads;
    struct thread_reading *reading = &member->reading;
    size_t mark = heap_snapshot_mark(threads->snapshot);
    uint64_t object = jdk_follow(&threads->copied, member->entry.node, NODE_KEY);
    member->is_thread = !route_is_registry(route) && thread_reading_identify(threads, object, reading);
    member->has_sets = route_is_registry(route) || reading->has_scopes;
    member->identity = heap_snapshot_since(threads->snapshot, mark);
    if (!member->is_thread)
        return;
    member->is_observed = !batch->is_search || hmgeti(batch->wanted, reading->thread.java_id) >= 0;
    if (member->is_observed)
        thread_reading_observe(threads, reading);
    mark = heap_snapshot_mark(threads->snapshot);
    uint64_t chunk =
        threads->threads->layout.owner_id == VM_MISSING ? 0 : stack_chunks_first(&threads->copied, object);
    if (jdk_number(&threads->copied, chunk, CHUNK_LOCK_COUNT) > 0)
        known_places_note_locks(&threads->places, &threads->copied, chunk,
                                (struct thread_place){ reading->thread.java_id, *route, member->entry.hash });
    heap_snapshot_drop(threads->snapshot, mark);
}

static void prefetch_members(struct scan_batch *batch)
{
    struct virtual_threads *threads = batch->threads;
    size_t mark = heap_snapshot_mark(threads->snapshot);
    uint64_t *objects = NULL;
    for (size_t i = 0; i < arrlenu(batch->bins); i++) {
        const struct batch_bin *bin = &batch->bins[i];
        for (size_t j = 0; j < bin->member_count && !route_is_registry(&batch->visits[bin->visit].task.route);
             j++)
            arrput(objects,
                   java_heap_guess(threads->copied.heap,
                                   jdk_number(&threads->copied,
                                              batch->members[bin->first_member + j].entry.node, NODE_KEY)));
    }
    heap_snapshot_drop(threads->snapshot, mark);
    thread_reading_prefetch(threads, objects, arrlenu(objects),
                            batch->is_search ? VIRTUAL_NAME_ONLY : VIRTUAL_ALL);
    arrfree(objects);
}

void scan_batch_read_members(struct scan_batch *batch)
{
    prefetch_members(batch);
    for (size_t i = 0; i < arrlenu(batch->bins); i++) {
        const struct batch_bin *bin = &batch->bins[i];
        for (size_t j = 0; j < bin->member_count; j++)
            read_member(batch, &batch->visits[bin->visit].task.route, &batch->members[bin->first_member + j]);
    }
}

void scan_batch_clear(struct scan_batch *batch)
{
    for (size_t i = 0; i < arrlenu(batch->members); i++)
        virtual_thread_free(&batch->members[i].reading.thread);
    arrclear(batch->visits);
    arrclear(batch->bins);
    arrclear(batch->members);
}

void scan_batch_free(struct scan_batch *batch)
{
    scan_batch_clear(batch);
    hmfree(batch->wanted);
    arrfree(batch->visits);
    arrfree(batch->bins);
    arrfree(batch->members);
}
