#include <math.h>

#include "tests/unit/fake_virtual.h"
#include "tests/unit/support.h"

#define IDS_MAX 32768
#define STEPS_MAX 100000
#define MEMORY (16 << 20)

static struct fake_virtual fake;

static struct outcome {
    size_t count, reads;
    double weight;
    struct scan_gaps gaps;
    bool is_seen[IDS_MAX];
    enum virtual_state states[IDS_MAX];
    uint64_t carriers; /* the sum of their JavaThreads */
} got;

static void take(const struct virtual_thread *thread)
{
    char name[24];
    uint64_t id = thread->java_id, frame = id, pc = 0;
    snprintf(name, sizeof(name), "t%u", (unsigned)id);
    if (thread->chunks) {
        const uint8_t *top = thread->chunks->bytes + (thread->chunks->sp - thread->chunks->start);
        memcpy(&frame, top, sizeof(frame));
        memcpy(&pc, top - sizeof(pc), sizeof(pc));
    }
    if (id >= IDS_MAX || got.is_seen[id] || strcmp(thread->name, name) != 0 || frame != id ||
        (thread->state == VIRTUAL_PARKED && pc != FAKE_PC))
        ck_abort_msg("%s is wrong, or came twice", name);
    got.is_seen[id] = true;
    got.states[id] = thread->state;
    got.carriers += thread->carrier;
    got.count++;
    got.weight += thread->weight;
}

static void finish(struct virtual_scan *scan, void (*between_steps)(void))
{
    got = (struct outcome){ .reads = fake.reads };
    enum scan_step step = SCAN_GOES_ON;
    for (int i = 0; i < STEPS_MAX && step != SCAN_ENDED; i++) {
        struct virtual_thread *found;
        size_t count;
        step = virtual_scan_step(scan, &found, &count);
        for (size_t j = 0; j < count; j++)
            take(&found[j]);
        if (between_steps)
            between_steps();
    }
    ck_assert_int_eq(step, SCAN_ENDED);
    got.gaps = virtual_scan_gaps(scan);
    got.reads = fake.reads - got.reads;
    virtual_scan_free(scan);
}

static void assert_lists(size_t count, bool is_incomplete, void (*between_steps)(void))
{
    finish(virtual_scan_all(fake.threads), between_steps);
    ck_assert_uint_eq(got.count, count);
    ck_assert_double_eq(got.weight, (double)count);
    ck_assert_int_eq(got.gaps.is_incomplete, is_incomplete);
}

static void start_all(uint64_t set, uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        fake_virtual_start(&fake, set, first + i);
}

static uint64_t *root_bin(uint32_t index)
{
    return fake_virtual_element(&fake, *fake_virtual_table(&fake, fake.root_set), index);
}

TEST(threads_are_found_in_every_kind_of_container)
{
    fake_virtual_open(&fake, MEMORY, 16);
    uint64_t owner = fake_virtual_start(&fake, fake.root_set, 1);
    start_all(fake_virtual_scope(&fake, owner, 16), 10, 5);
    uint64_t inner_owner = fake_virtual_start(&fake, fake_virtual_scope(&fake, owner, 64), 2);
    start_all(fake_virtual_scope(&fake, inner_owner, 16), 20, 5);
    start_all(fake_virtual_executor(&fake, 77, 16), 30, 5);
    start_all(fake_virtual_executor(&fake, 77, 256), 40, 100); /* with the same hash */
    assert_lists(117, false, NULL);
    finish(virtual_scan_sample(fake.threads, 200), NULL);
    finish(virtual_scan_sample(fake.threads, 200), NULL);
    ck_assert(got.count == 117 && got.weight == 117);
    finish(virtual_scan_among(fake.threads, (const uint64_t[]){ 22, 139, 999 }, 3), NULL);
    ck_assert(got.count == 2 && got.is_seen[22] && got.is_seen[139]);
    fake_virtual_close(&fake);
}

TEST(a_state_is_known_by_the_constants_of_the_class)
{
    fake_virtual_open(&fake, MEMORY, 16);
    const uint64_t numbers[] = { FAKE_NEW, FAKE_UNPARKED, FAKE_PARKED, 4, FAKE_TERMINATED };
    for (uint32_t i = 0; i < COUNT_OF(numbers); i++)
        *fake_virtual_field(&fake, fake_virtual_start(&fake, fake.root_set, 1 + i), "state") = numbers[i];
    assert_lists(4, false, NULL);
    ck_assert(got.states[1] == VIRTUAL_NEW && got.states[2] == VIRTUAL_READY &&
              got.states[3] == VIRTUAL_PARKED);
    ck_assert(got.is_seen[4] && got.states[4] == VIRTUAL_UNKNOWN);
    fake_virtual_close(&fake);
}

TEST(moved_bins_and_tree_bins_are_followed)
{
    fake_virtual_open(&fake, MEMORY, 16);
    start_all(fake.root_set, 1, 200);
    fake_virtual_resize(&fake, fake.root_set, 9);
    uint64_t tree = fake_virtual_new(&fake, "TreeBin");
    *fake_virtual_field(&fake, tree, "hash") = (uint32_t)-2;
    *fake_virtual_field(&fake, tree, "first") = *root_bin(12);
    *root_bin(12) = tree;
    assert_lists(200, false, NULL);
    fake_virtual_close(&fake);
}

static uint32_t root_bins;

static void grow_root(void)
{
    if (got.count > 0 && root_bins < 4096) {
        fake_virtual_resize(&fake, fake.root_set, root_bins);
        root_bins *= 2;
    }
}

TEST(a_table_that_grows_during_a_listing_loses_no_thread)
{
    fake_virtual_open(&fake, MEMORY, root_bins = 256);
    start_all(fake.root_set, 1, 3000);
    assert_lists(3000, false, grow_root);
    ck_assert_uint_eq(root_bins, 4096);
    fake_virtual_close(&fake);
}

static uint64_t *changing;

/* The collector leaves other bytes in a thread's place for the rest of the step. */
static void collect_often(struct fake_virtual *jvm, uint64_t address)
{
    (void)address;
    if (jvm->reads % 61 == 0) {
        ++*fake_virtual_word(jvm, jvm->collections);
        *changing = 9999;
    }
}

static void end_collection(void)
{
    *changing = 500;
    *fake_virtual_word(&fake, fake.is_collecting) = random_below(4) == 0;
}

TEST(a_listing_goes_on_after_collections_and_takes_nothing_that_was_read_across_one)
{
    fake_virtual_open(&fake, MEMORY, 1024);
    start_all(fake.root_set, 1, 499);
    changing = fake_virtual_field(&fake, fake_virtual_start(&fake, fake.root_set, 500), "tid");
    assert_lists(500, false, NULL);
    fake.before_read = collect_often;
    assert_lists(500, false, end_collection);
    ck_assert_uint_gt(*fake_virtual_word(&fake, fake.collections), 10);
    fake_virtual_close(&fake);
}

static void keep_running(struct fake_virtual *jvm, uint64_t address)
{
    (void)address;
    *changing = jvm->reads;
}

TEST(a_thread_that_changes_during_every_reading_has_a_name_but_no_state_or_stack)
{
    fake_virtual_open(&fake, MEMORY, 16);
    uint64_t thread = fake_virtual_start(&fake, fake.root_set, 1);
    fake_virtual_start(&fake, fake.root_set, 17);
    uint64_t chunk = *fake_virtual_field(&fake, *fake_virtual_field(&fake, thread, "cont"), "tail");
    changing = fake_virtual_field(&fake, chunk, "flags") + 6; /* the last word of its stack */
    fake.before_read = keep_running;
    assert_lists(2, false, NULL);
    ck_assert(got.states[1] == VIRTUAL_UNKNOWN && got.states[17] == VIRTUAL_PARKED);
    fake_virtual_close(&fake);
}

/* The carrier's ledger has its time, so it would count twice if it seemed to be unmounted. */
TEST(a_mounted_thread_that_changes_during_every_reading_keeps_its_carrier)
{
    fake_virtual_open(&fake, MEMORY, 16);
    uint64_t thread = fake_virtual_start(&fake, fake.root_set, 1),
             carrier = fake_virtual_new(&fake, "lang/Thread");
    *fake_virtual_field(&fake, carrier, "eetop") = MEMORY / 2;
    *fake_virtual_field(&fake, thread, "carrierThread") = carrier;
    changing = fake_virtual_field(&fake, thread, "state");
    fake.before_read = keep_running;
    finish(virtual_scan_sample(fake.threads, 8), NULL);
    ck_assert(got.count == 1 && got.states[1] == VIRTUAL_UNKNOWN);
    ck_assert_uint_eq(got.carriers, MEMORY / 2);
    fake_virtual_close(&fake);
}

TEST(cycles_end_and_what_they_hide_is_reported)
{
    fake_virtual_open(&fake, MEMORY, 16);
    uint64_t owner = fake_virtual_start(&fake, fake.root_set, 1);
    fake_virtual_add(&fake, fake_virtual_scope(&fake, owner, 16), 1, owner);
    fake_virtual_start(&fake, fake.root_set, 2);
    assert_lists(2, false, NULL);
    *fake_virtual_field(&fake, *root_bin(2), "next") = *root_bin(2);
    assert_lists(1, true, NULL);
    fake_virtual_close(&fake);
}

static size_t steps;

static void allow_few_steps(void)
{
    ck_assert_uint_lt(++steps, 200);
}

TEST(a_sample_soon_gives_up_a_table_that_is_full_of_cycles)
{
    fake_virtual_open(&fake, MEMORY, 256);
    start_all(fake.root_set, 1, 256);
    for (uint32_t i = 0; i < 256; i++)
        *fake_virtual_field(&fake, *root_bin(i), "next") = *root_bin(i);
    finish(virtual_scan_sample(fake.threads, 200), allow_few_steps);
    ck_assert(got.count == 0 && got.gaps.is_incomplete);
    fake_virtual_close(&fake);
}

TEST(a_container_of_an_unknown_kind_is_reported)
{
    fake_virtual_open(&fake, MEMORY, 16);
    fake_virtual_start(&fake, fake.root_set, 1);
    uint64_t entry = fake_virtual_new(&fake, "Reference");
    fake_virtual_add(&fake, fake.registry, 5, entry);
    assert_lists(1, false, NULL); /* its executor has been collected */
    *fake_virtual_field(&fake, entry, "referent") = fake_virtual_new(&fake, "StackableScope");
    assert_lists(1, true, NULL);
    fake_virtual_close(&fake);
}

/* Returns the reads of one sample. */
static double assert_samples_weigh(double total)
{
    enum { ROUNDS = 100 };
    double sum = 0, squares = 0, count = 0, reads = 0;
    for (int i = -2; i < ROUNDS; i++) {
        finish(virtual_scan_sample(fake.threads, 32), NULL);
        if (i < 0)
            continue;
        sum += got.weight / ROUNDS;
        squares += (got.weight - total) * (got.weight - total) / ROUNDS;
        count += (double)got.count / ROUNDS;
        reads += (double)got.reads / ROUNDS;
    }
    ck_assert_double_eq_tol(sum, total, total * 0.15);
    ck_assert_double_lt(sqrt(squares), total * 0.4);
    ck_assert_double_eq_tol(count, 32, 12);
    fake_virtual_close(&fake);
    return reads;
}

/* Ids are consecutive, so whole stretches of the table are full, and others empty. */
static double sample_one_executor(uint32_t count, uint32_t bins)
{
    fake_virtual_open(&fake, MEMORY, 16);
    start_all(fake_virtual_executor(&fake, 1, bins), 1, count);
    return assert_samples_weigh(count);
}

TEST(a_sample_weighs_what_all_threads_do_at_a_cost_that_stays)
{
    ck_assert_double_lt(sample_one_executor(25000, 65536), 2 * sample_one_executor(800, 2048));
}

TEST(a_sample_finds_the_one_large_executor_among_small_ones_and_scopes)
{
    fake_virtual_open(&fake, MEMORY, 1024);
    for (uint32_t i = 0; i < 500; i++) {
        start_all(fake_virtual_executor(&fake, 1000 + 7 * i, 16), 1 + 4 * i, 2);
        fake_virtual_start(&fake,
                           fake_virtual_scope(&fake, fake_virtual_start(&fake, fake.root_set, 3 + 4 * i), 16),
                           4 + 4 * i);
    }
    start_all(fake_virtual_executor(&fake, 1, 8192), 3000, 4000);
    assert_samples_weigh(6000);
}

TEST(a_thread_in_a_large_set_is_found_by_its_id_without_a_search)
{
    fake_virtual_open(&fake, MEMORY, 16);
    start_all(fake_virtual_executor(&fake, 1, 8192), 1, 5000);
    finish(virtual_scan_for(fake.threads, 4000, 100), NULL);
    ck_assert(got.count == 0 && got.gaps.is_incomplete);
    finish(virtual_scan_sample(fake.threads, 8), NULL);
    finish(virtual_scan_for(fake.threads, 4000, 100), NULL);
    ck_assert(got.count == 1 && got.is_seen[4000]);
    fake_virtual_close(&fake);
}

TEST(a_jvm_without_virtual_threads_costs_one_read)
{
    fake_virtual_open(&fake, MEMORY, 16);
    uint64_t *state = fake_virtual_word(&fake, fake_virtual_class(&fake, "VirtualThread") +
                                                   (uint64_t)fake.java->layout.init_state);
    --*state;
    ck_assert(!virtual_threads_exist(fake.threads));
    assert_lists(0, false, NULL);
    ck_assert_uint_eq(got.reads, 1);
    ++*state;
    fake_virtual_start(&fake, fake.root_set, 1);
    assert_lists(1, false, NULL);
    fake_virtual_close(&fake);
}
