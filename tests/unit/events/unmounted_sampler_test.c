/* The sampler of unmounted virtual threads, on made-up ones. */
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/events/waits/causes/virtual_ids.h"
#include "attach/events/waits/ledger/unmounted_sampler.h"
#include "tests/unit/support.h"

#define ROUND (10 * MILLISECOND)
#define COST_OF_A_THREAD (40 * MICROSECOND)

/* Every fourth thread waits for a lock that the first holds. */
static struct {
    size_t threads;
    uint64_t wait_length;         /* after which each begins a new wait in the same place; 0 for never */
    uint64_t collection_interval; /* at which the contents of all frames change; 0 for never */
    uint64_t paused_from, paused_until;
} jvm;

static struct {
    uint64_t all, of[STATE_COUNT], held, samples, longest_wait, last_end;
} sums;

static uint64_t spent, began;
static struct look_plan plan;
static struct unmounted_sampler sampler;

static uint64_t cpu_time(void)
{
    return spent;
}

static bool look(void *context, size_t count, struct unmounted_look *found)
{
    (void)context;
    if (fake_time >= jvm.paused_from && fake_time < jvm.paused_until)
        return false;
    count = MIN(count, jvm.threads);
    spent += count * COST_OF_A_THREAD;
    found->heap_phase = jvm.collection_interval ? fake_time / jvm.collection_interval : 0;
    for (size_t i = 0, first = random_below((uint32_t)jvm.threads); i < count; i++) {
        size_t number = (first + i) % jvm.threads;
        bool is_blocked = number % 4 == 3;
        struct sighting seen = { { .time = fake_time, .thread = SINGLE_VIRTUAL_THREAD_IDS + (pid_t)number },
                                 (double)jvm.threads / (double)count,
                                 is_blocked ? STATE_LOCK : STATE_NETWORK,
                                 1 + (jvm.wait_length ? fake_time / jvm.wait_length : 0) +
                                     (found->heap_phase << 32),
                                 { .thread = is_blocked ? SINGLE_VIRTUAL_THREAD_IDS : 0 } };
        arrput(seen.stack.chain, (uint64_t)PERF_CONTEXT_USER);
        arrput(seen.stack.chain, 0x1000 + is_blocked);
        arrput(found->sightings, seen);
    }
    return true;
}

static void take(struct ledger_sink *sink, struct raw_sample sample)
{
    (void)sink;
    ck_assert(thread_id_is_virtual(sample.thread.id) && sample.thread.is_named && sample.span.start >= began);
    sums.all += sample.weight;
    sums.of[sample.state] += sample.weight;
    sums.held += sample.holder.id == SINGLE_VIRTUAL_THREAD_IDS ? sample.weight : 0;
    sums.samples++;
    sums.longest_wait = MAX(sums.longest_wait, sample.wait.length);
    sums.last_end = MAX(sums.last_end, sample.span.start + sample.span.length);
}

static void begin(const struct pace *pace, uint64_t rate, size_t threads)
{
    static struct ledger_sink sink = { take };
    jvm.threads = threads;
    began = fake_time;
    look_plan_init(&plan, pace, rate, fake_time);
    unmounted_sampler_init(&sampler, (struct unmounted_port){ &fake_clock, cpu_time, look }, &plan, &sink,
                           fake_time);
}

static void record_for(uint64_t time)
{
    for (uint64_t end = fake_time + time; fake_time < end; fake_time += ROUND) {
        uint64_t before = spent;
        unmounted_sampler_look(&sampler);
        look_plan_update(&plan, fake_time, spent - before, 20, 1);
    }
    unmounted_sampler_settle(&sampler, fake_time);
}

/* Each thread must have got all of the time. */
static void finish(void)
{
    unmounted_sampler_free(&sampler);
    ck_assert_double_eq_tol((double)sums.all, (double)jvm.threads * (double)(fake_time - began) / MILLISECOND,
                            2);
    ck_assert_uint_eq(sums.last_end, fake_time);
}

TEST(a_few_unmounted_threads_have_long_waits_in_few_samples)
{
    jvm.collection_interval = 700 * MILLISECOND;
    begin(&usual_pace, DEFAULT_LOOK_RATE, 100);
    record_for(20 * SECOND);
    finish();
    ck_assert_double_eq_tol((double)sums.of[STATE_LOCK], 25 * 20000, 200);
    ck_assert_uint_eq(sums.held, sums.of[STATE_LOCK]);
    ck_assert_uint_ge(sums.longest_wait, 19 * SECOND);
    ck_assert_uint_le(sums.samples, 700);
}

TEST(short_waits_in_one_place_do_not_become_a_long_one)
{
    jvm.wait_length = 20 * MILLISECOND;
    jvm.collection_interval = 30 * MILLISECOND;
    begin(&usual_pace, DEFAULT_LOOK_RATE, 100);
    record_for(5 * SECOND);
    finish();
    ck_assert_uint_le(sums.longest_wait, jvm.wait_length);
}

TEST(a_million_unmounted_threads_fit_the_budget)
{
    begin(&usual_pace, DEFAULT_LOOK_RATE, 1000000);
    record_for(30 * SECOND);
    finish();
    ck_assert_double_eq_tol((double)sums.of[STATE_LOCK] / (double)sums.all, 0.25, 0.01);
    ck_assert_uint_le(spent, 30 * SECOND * 45 / 1000);
}

TEST(left_on_the_sampler_leaves_most_of_the_budget_and_still_finds_long_waits)
{
    begin(&always_on_pace, 49, 100);
    record_for(60 * SECOND);
    finish();
    ck_assert_uint_le(spent, 60 * SECOND * 2 / 1000);
    ck_assert_uint_ge(sums.longest_wait, 50 * SECOND);
}

TEST(the_time_of_a_pause_goes_to_the_next_look_or_at_the_end_to_the_last)
{
    begin(&usual_pace, DEFAULT_LOOK_RATE, 100);
    jvm.paused_from = fake_time;
    jvm.paused_until = fake_time + SECOND;
    record_for(2 * SECOND);
    jvm.paused_from = fake_time + SECOND;
    jvm.paused_until = UINT64_MAX;
    record_for(2 * SECOND);
    finish();
}

TEST(a_wait_keeps_its_length_across_segments)
{
    begin(&usual_pace, DEFAULT_LOOK_RATE, 8);
    record_for(3 * SECOND);
    record_for(3 * SECOND);
    finish();
    ck_assert_uint_eq(sums.longest_wait, 6 * SECOND);
}

static size_t names_written;
static char last_name[32];

static void name_for_good(struct event_sink *sink, struct sampled_jvm *owner, pid_t id, const char *name,
                          uint64_t time)
{
    (void)sink, (void)owner, (void)id, (void)time;
    names_written++;
    snprintf(last_name, sizeof(last_name), "%s", name);
}

TEST(a_virtual_threads_id_has_one_name_and_one_jvm)
{
    struct event_sink sink = { .name_for_good = name_for_good };
    struct sampled_jvm sampled = { &(struct jvm){ .pid = 7 } };
    struct virtual_ids ids = { &sampled, &sink }, others = ids;
    pid_t id = virtual_ids_find(&ids, 30, "req-1", SECOND);
    ck_assert_int_ge(id, SINGLE_VIRTUAL_THREAD_IDS);
    ck_assert_int_eq(virtual_ids_find(&ids, 30, "req-1", SECOND), id);
    ck_assert_uint_eq(names_written, 1);
    virtual_ids_begin_anew(&ids, 2 * SECOND);
    ck_assert_int_eq(virtual_ids_find(&ids, 30, "req-1", 2 * SECOND), id);
    ck_assert_uint_eq(names_written, 2);
    ck_assert_int_ne(virtual_ids_find(&others, 30, "req-1", 2 * SECOND), id);

    /* One that is seen now and then keeps its id, however many others come and go. */
    for (uint64_t other = 100; other < 100000; other++) {
        virtual_ids_find(&ids, other, "", 2 * SECOND);
        if (other % 10000 == 0)
            ck_assert_int_eq(virtual_ids_find(&ids, 30, "req-1", 2 * SECOND), id);
    }
    ck_assert_str_eq(last_name, VIRTUAL_THREADS);
    ck_assert_int_ne(virtual_ids_find(&ids, 30, "req-2", 2 * SECOND), id);
    ck_assert_int_eq(virtual_ids_find(&ids, 0, "", 2 * SECOND), VIRTUAL_THREAD_IDS + 7);
    virtual_ids_free(&ids);
    virtual_ids_free(&others);
}
