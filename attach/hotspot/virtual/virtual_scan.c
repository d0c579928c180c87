/* A scan is a stack of tasks. A step reads some, and keeps what the snapshot proves. The rest goes back on
 * the stack. */
#include "attach/hotspot/virtual/virtual_scan.h"

#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/hotspot/virtual/scan_batch.h"

/* Of the members in one step. It halves when a collection spoils a step, and grows again slowly. */
#define FIRST_ROOM 64
#define ROOM_MAX 192

/* After so many failures of a bin, a thread that keeps changing is given without its state; and the bin is
 * given up. */
#define STATE_FAILURES_MAX 8
#define FAILURES_MAX 64
#define TASKS_GIVEN_UP_MAX 256

/* Of the threads that a search for holders meets before it starts over. Each takes memory. */
#define HOLDER_SEARCH_MAX ((size_t)1 << 21)

/* The recorder waits for a sample, and for a search with a limit. A damaged table could keep either going for
 * minutes, so they give up after this many reads of the snapshot. A step itself costs as much as some reads.
 */
#define AWAITED_READS_MAX ((size_t)1 << 21)
#define READS_FOR_A_STEP 128

/* Each begins when the stack is empty. */
enum stage { SCAN_CONTAINERS, SCAN_PLATFORM_OWNERS, SCAN_PUT_OFF, SCAN_CARRIERS, SCAN_FINISH, SCAN_DONE };

struct virtual_scan {
    struct virtual_threads *threads;
    struct scan_batch batch;
    struct sample_plan plan;
    size_t limit; /* of the threads that it may see */
    size_t reads_left;
    enum stage next_stage;
    size_t room, given, given_up, next_carrier;
    struct scan_task *tasks;
    struct scan_task *put_off; /* bins whose threads wait for a holder that the rest of the scan may meet */
    struct java_id *seen;
    struct virtual_thread *found;
    struct scan_gaps gaps;
};

struct virtual_scan *virtual_scan_all(struct virtual_threads *threads)
{
    struct virtual_scan *scan = must_calloc(1, sizeof(*scan));
    scan->threads = scan->batch.threads = threads;
    scan->limit = scan->reads_left = SIZE_MAX;
    scan->room = FIRST_ROOM;
    return scan;
}

struct virtual_scan *virtual_scan_sample(struct virtual_threads *threads, size_t count)
{
    struct virtual_scan *scan = virtual_scan_all(threads);
    scan->batch.plan = &scan->plan;
    scan->reads_left = AWAITED_READS_MAX;
    sample_plan_begin(&scan->plan, &threads->history, count);
    return scan;
}

struct virtual_scan *virtual_scan_among(struct virtual_threads *threads, const uint64_t *java_ids,
                                        size_t count)
{
    struct virtual_scan *scan = virtual_scan_all(threads);
    scan->batch.is_search = true;
    for (size_t i = 0; i < count; i++) {
        uint64_t java_id = java_ids[i];
        hmputs(scan->batch.wanted, (struct java_id){ java_id });
        const struct thread_place *place = hmgetp_null(threads->places.by_id, java_id);
        if (place)
            arrput(scan->tasks, scan_task_of_one(&place->route, WHOLE_HASH, place->hash, 1));
    }
    if (count == 0)
        scan->next_stage = SCAN_DONE;
    return scan;
}

struct virtual_scan *virtual_scan_for(struct virtual_threads *threads, uint64_t java_id, size_t limit)
{
    struct virtual_scan *scan = virtual_scan_among(threads, &java_id, 1);
    scan->limit = limit;
    scan->reads_left = AWAITED_READS_MAX;
    if (arrlenu(scan->tasks) > 0)
        return scan;
    /* Most threads are in one of these sets. */
    const struct large_sets *large = &threads->history.large;
    for (size_t i = 0; i <= large->count; i++) {
        const struct route *route =
            i < large->count ? &large->routes[i] : &(struct route){ .origin = FROM_ROOT };
        arrput(scan->tasks, scan_task_of_one(route, WHOLE_HASH, concurrent_set_spread((uint32_t)java_id), 1));
    }
    return scan;
}

static void add_route(struct virtual_scan *scan, const struct route *route, double weight)
{
    if (!scan->batch.plan || !sample_plan_is_certain(&scan->plan, route))
        arrput(scan->tasks, ((struct scan_task){ *route, .residues.weight = weight }));
}

static void stop(struct virtual_scan *scan)
{
    arrclear(scan->tasks);
    scan->next_stage = SCAN_DONE;
}

static void try_again(struct virtual_scan *scan, struct scan_task task)
{
    if (++task.failures < FAILURES_MAX) {
        arrput(scan->tasks, task);
    } else {
        scan->gaps.is_incomplete = true;
        scan->given_up++;
    }
}

static bool is_new(struct virtual_scan *scan, uint64_t java_id)
{
    size_t before = hmlenu(scan->seen);
    hmputs(scan->seen, (struct java_id){ java_id });
    return hmlenu(scan->seen) > before;
}

static void add_sets_of(struct virtual_scan *scan, const struct scan_task *task,
                        const struct batch_member *members, size_t index)
{
    /* One route leads to the sets of all members with a hash. */
    for (size_t i = 0; i < index; i++)
        if (members[i].has_sets && members[i].entry.hash == members[index].entry.hash)
            return;
    if (task->route.length == ROUTE_MAX) {
        scan->gaps.is_incomplete = true;
        return;
    }
    struct route route = task->route;
    route.hashes[route.length++] = members[index].entry.hash;
    add_route(scan, &route, task->residues.weight);
}

static void take_members(struct virtual_scan *scan, const struct scan_task *task,
                         struct batch_member *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct virtual_thread *thread = &members[i].reading.thread;
        if (members[i].is_thread && (members[i].reading.has_ended || !is_new(scan, thread->java_id)))
            members[i].has_sets = members[i].is_observed = false;
        if (members[i].has_sets)
            add_sets_of(scan, task, members, i);
        if (!members[i].is_observed)
            continue;
        if (scan->batch.is_search)
            known_places_add(&scan->threads->places,
                             (struct thread_place){ thread->java_id, task->route, members[i].entry.hash });
        thread->weight = task->residues.weight;
        arrput(scan->found, *thread);
        thread->chunks = NULL;
        scan->given++;
    }
}

static void settle_bin(struct virtual_scan *scan, const struct batch_bin *bin)
{
    const struct heap_snapshot *snapshot = scan->threads->snapshot;
    struct batch_member *members = bin->member_count ? &scan->batch.members[bin->first_member] : NULL;
    const struct scan_task *whole = &scan->batch.visits[bin->visit].rest;
    struct scan_task task =
        scan_task_of_one(&whole->route, whole->modulus, bin->residue, whole->residues.weight);
    task.failures = whole->failures;
    bool is_proved = bin->is_whole && heap_snapshot_proves(snapshot, bin->chain), lacks_holder = false;
    for (size_t i = 0; i < bin->member_count && is_proved; i++) {
        is_proved = heap_snapshot_proves(snapshot, members[i].identity);
        if (members[i].is_observed && !thread_reading_is_proved(scan->threads, &members[i].reading)) {
            is_proved &= task.failures >= STATE_FAILURES_MAX;
            thread_reading_drop_activity(&members[i].reading);
        }
        lacks_holder |= members[i].reading.lacks_holder;
    }
    if (!is_proved) {
        try_again(scan, task);
    } else if (lacks_holder && !scan->batch.plan && !scan->batch.is_search &&
               scan->next_stage <= SCAN_PUT_OFF) {
        arrput(scan->put_off, task);
    } else {
        take_members(scan, &task, members, bin->member_count);
    }
}

/* Returns whether its bins count. */
static bool settle_visit(struct virtual_scan *scan, const struct batch_visit *visit)
{
    if (!heap_snapshot_proves(scan->threads->snapshot, visit->route) ||
        (!visit->is_whole && visit->task.failures < STATE_FAILURES_MAX)) {
        try_again(scan, visit->task);
        return false;
    }
    scan->gaps.is_incomplete |= !visit->is_whole;
    scan->gaps.untracked += visit->untracked;
    sample_plan_note(&scan->plan, &visit->task.route, visit->size);
    struct scan_task rest = visit->rest;
    rest.failures = 0;
    if (visit->has_grown) {
        /* Each residue stands for two of the doubled modulus. */
        rest.modulus *= 2;
        arrput(scan->tasks, rest);
        rest.offset += rest.modulus / 2;
    }
    if (rest.residues.count > 0)
        arrput(scan->tasks, rest);
    return true;
}

static void settle(struct virtual_scan *scan)
{
    const struct scan_batch *batch = &scan->batch;
    size_t bin = arrlenu(batch->bins);
    for (size_t i = arrlenu(batch->visits); i-- > 0;)
        for (bool counts = settle_visit(scan, &batch->visits[i]); bin > 0 && batch->bins[bin - 1].visit == i;
             bin--)
            if (counts)
                settle_bin(scan, &batch->bins[bin - 1]);
}

static void stop_if_done(struct virtual_scan *scan)
{
    size_t reads = READS_FOR_A_STEP + heap_snapshot_mark(scan->threads->snapshot);
    scan->reads_left -= MIN(reads, scan->reads_left);
    bool is_found = scan->batch.is_search && scan->given == hmlenu(scan->batch.wanted),
         gives_up = scan->given_up >= TASKS_GIVEN_UP_MAX || hmlenu(scan->seen) > scan->limit ||
                    scan->reads_left == 0;
    scan->gaps.is_incomplete |= gives_up && !is_found;
    /* Otherwise the next sample would look as widely as the first one does. */
    if (gives_up && scan->batch.plan)
        sample_plan_end(&scan->plan);
    if (is_found || gives_up)
        stop(scan);
}

static enum scan_step read_tasks(struct virtual_scan *scan)
{
    if (!virtual_threads_begin(scan->threads))
        return SCAN_PAUSED;
    if (!scan->threads->containers.class)
        containers_update(&scan->threads->containers);
    /* The less a step reads, the less can change meanwhile. */
    size_t room = MAX(scan->room >> MIN(arrlast(scan->tasks).failures, 16), 1);
    double total = scan->plan.total;
    for (size_t used = 0; used < room && arrlenu(scan->tasks) > 0;) {
        struct scan_task task = arrpop(scan->tasks);
        used += scan_batch_visit(&scan->batch, &task, room - used);
    }
    scan_batch_read_members(&scan->batch);
    if (heap_snapshot_end(scan->threads->snapshot)) {
        scan->room = MIN(scan->room + scan->room / 8 + 1, ROOM_MAX);
        settle(scan);
    } else {
        scan->room = (scan->room + 1) / 2;
        scan->plan.total = total;
        for (size_t i = arrlenu(scan->batch.visits); i-- > 0;)
            arrput(scan->tasks, scan->batch.visits[i].task);
    }
    stop_if_done(scan);
    scan_batch_clear(&scan->batch);
    return SCAN_GOES_ON;
}

/* The large sets come first, so that the sample soon knows how many threads there are. */
static void add_containers(struct virtual_scan *scan)
{
    containers_update(&scan->threads->containers);
    add_route(scan, &(struct route){ .origin = FROM_REGISTRY }, 1);
    add_route(scan, &(struct route){ .origin = FROM_ROOT }, 1);
    for (size_t i = 0; i < scan->plan.certain.count; i++)
        arrput(scan->tasks, ((struct scan_task){ scan->plan.certain.routes[i], .residues.weight = 1 }));
}

static void add_platform_owners(struct virtual_scan *scan)
{
    struct thread_list *list = &scan->threads->threads->list;
    if (!scan->threads->containers.has_scopes)
        return;
    bool is_current = false;
    for (int i = 0; i < FAILURES_MAX && !is_current; i++)
        is_current = thread_list_update(list);
    scan->gaps.is_incomplete |= !is_current;
    uint32_t count = (uint32_t)hmlenu(list->by_id);
    struct choice choice = scan->batch.plan ? sample_plan_choose_owners(&scan->plan, count)
                                            : (struct choice){ 0, count, count, 1 };
    for (uint32_t i = 0; i < choice.count; i++) {
        uint64_t thread = thread_list_find(list, list->by_id[choice_at(&choice, i)].key);
        if (thread)
            add_route(scan, &(struct route){ thread, FROM_PLATFORM_THREAD }, choice.weight);
    }
}

/* Of the threads that the JVM does not list, the mounted ones can be seen all the same. One in a step. */
static enum scan_step read_carriers(struct virtual_scan *scan)
{
    struct java_threads *java = scan->threads->threads;
    if (scan->batch.plan || scan->gaps.untracked == 0) {
        scan->next_stage++;
        return SCAN_GOES_ON;
    }
    if (scan->next_carrier == 0)
        thread_list_update(&java->list);
    if (scan->next_carrier >= hmlenu(java->list.by_id)) {
        scan->next_stage++;
        return SCAN_GOES_ON;
    }
    struct virtual_thread thread;
    uint64_t carrier = thread_list_find(&java->list, java->list.by_id[scan->next_carrier].key);
    enum virtual_mount mount = MOUNT_UNSURE;
    for (int i = 0; i < STATE_FAILURES_MAX && carrier && mount == MOUNT_UNSURE; i++)
        mount = virtual_threads_mounted(scan->threads, carrier, VIRTUAL_ALL, &thread);
    if (mount == MOUNT_UNSURE && java_heap_is_paused(&java->heap))
        return SCAN_PAUSED;
    scan->next_carrier++;
    if (mount != MOUNT_FOUND)
        return SCAN_GOES_ON;
    if (!is_new(scan, thread.java_id))
        return SCAN_GOES_ON;
    scan->gaps.untracked--;
    if (!scan->batch.is_search || hmgeti(scan->batch.wanted, thread.java_id) >= 0)
        arrput(scan->found, thread);
    return SCAN_GOES_ON;
}

static enum scan_step advance(struct virtual_scan *scan)
{
    if (arrlenu(scan->tasks) > 0)
        return read_tasks(scan);
    if (scan->next_stage == SCAN_CARRIERS)
        return read_carriers(scan);
    if (scan->next_stage == SCAN_DONE)
        return SCAN_ENDED;
    enum stage stage = scan->next_stage++;
    if (stage == SCAN_CONTAINERS)
        add_containers(scan);
    else if (stage == SCAN_PLATFORM_OWNERS)
        add_platform_owners(scan);
    while (stage == SCAN_PUT_OFF && arrlenu(scan->put_off) > 0)
        arrput(scan->tasks, arrpop(scan->put_off));
    return SCAN_GOES_ON;
}

/* A search for no id meets every thread, and so every holder. A sample does one step of it, while that is
 * needed. */
static void search_for_holders(struct virtual_threads *threads)
{
    if (!threads->lacks_holder)
        return;
    threads->lacks_holder = false;
    if (!threads->holder_search) {
        threads->holder_search = virtual_scan_among(threads, &(uint64_t){ 0 }, 1);
        threads->holder_search->limit = HOLDER_SEARCH_MAX;
    }
    struct virtual_scan *search = threads->holder_search;
    while (arrlenu(search->tasks) == 0 && search->next_stage < SCAN_CARRIERS)
        advance(search);
    if (arrlenu(search->tasks) > 0) {
        read_tasks(search);
    } else {
        virtual_scan_free(search);
        threads->holder_search = NULL;
    }
}

static void clear_found(struct virtual_scan *scan)
{
    for (size_t i = 0; i < arrlenu(scan->found); i++)
        virtual_thread_free(&scan->found[i]);
    arrclear(scan->found);
}

enum scan_step virtual_scan_step(struct virtual_scan *scan, struct virtual_thread **found, size_t *count)
{
    clear_found(scan);
    if (!virtual_threads_exist(scan->threads))
        stop(scan);
    if (scan->batch.plan && scan->next_stage == SCAN_FINISH) {
        sample_plan_end(&scan->plan);
        search_for_holders(scan->threads);
    }
    enum scan_step step = advance(scan);
    *found = scan->found;
    *count = arrlenu(scan->found);
    return step;
}

struct scan_gaps virtual_scan_gaps(const struct virtual_scan *scan)
{
    return scan->gaps;
}

void virtual_scan_free(struct virtual_scan *scan)
{
    if (!scan)
        return;
    clear_found(scan);
    scan_batch_free(&scan->batch);
    arrfree(scan->tasks);
    arrfree(scan->put_off);
    hmfree(scan->seen);
    arrfree(scan->found);
    free(scan);
}
