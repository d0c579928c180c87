/* The sampler and its ledgers, on threads that follow a script under a made-up scheduler. */
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/events/waits/wait_sampler.h"
#include "tests/unit/support.h"

#define TICK (4 * MILLISECOND)
#define THREADS_MAX 5000
#define STEPS_MAX 6
#define FOR_EVER (3600 * SECOND)

enum doing { SLEEPS, BLOCKS, RUNS, QUEUES, IS_THROTTLED, IS_STOLEN_FROM, HAS_ENDED };
enum frame { FRAME_A = 1, FRAME_B, FRAME_WORK, FRAME_NO_STACK, FRAME_QUEUE, FRAME_THROTTLED, FRAMES };

struct step {
    enum doing doing;
    uint64_t length;
    enum frame frame;
};

struct sums {
    uint64_t all, of[STATE_COUNT], in[FRAMES], held_by[3], samples;
    uint64_t longest_wait, waits_of_100_ms;
    uint64_t seen_twice, seen_twice_length; /* the count and the sum of the waits that two looks have seen */
};

/* A thread's id is its index and 1. It repeats its steps, and its stack is one frame. */
static struct made_up_thread {
    struct step steps[STEPS_MAX];
    size_t step;
    uint64_t born, step_start, counted, sleeps, walks;
    struct run_counts counts;
    struct sums sums;
} threads[THREADS_MAX];
static size_t thread_count, listed;
static struct sums pool;
static uint64_t catch_cost, holder_cost, first_lock_time, throttled, next_sample, segment_start;
static bool lacks_counts, looks_take_the_cpu, has_no_clock;
static struct look_plan plan;
static struct wait_sampler *sampler;

static const struct step *step_of(const struct made_up_thread *thread)
{
    return &thread->steps[thread->step];
}

static bool is_on_cpu(enum doing doing)
{
    return doing == RUNS || doing == IS_STOLEN_FROM;
}

/* As the scheduler does, this counts a stay in the queue only once it is over. A thread runs for a moment
 * between two sleeps. */
static void take_next_step(struct made_up_thread *thread)
{
    enum doing before = step_of(thread)->doing;
    uint64_t time = thread->step_start += step_of(thread)->length;
    throttled += before == IS_THROTTLED ? step_of(thread)->length : 0;
    thread->counts.running += before == RUNS ? time - thread->counted : 0;
    thread->counts.queued += before == QUEUES || before == IS_THROTTLED ? step_of(thread)->length : 0;
    thread->counted = time;
    thread->step =
        thread->step + 1 < STEPS_MAX && thread->steps[thread->step + 1].length ? thread->step + 1 : 0;
    enum doing doing = step_of(thread)->doing;
    thread->counts.runs += !is_on_cpu(before) && (is_on_cpu(doing) || doing <= BLOCKS);
    thread->counts.running += before != RUNS && doing <= BLOCKS;
    thread->sleeps += doing <= BLOCKS;
}

static struct made_up_thread *thread_at(pid_t tid, uint64_t time)
{
    struct made_up_thread *thread = &threads[tid - 1];
    while (step_of(thread)->doing != HAS_ENDED && thread->step_start + step_of(thread)->length <= time)
        take_next_step(thread);
    if (step_of(thread)->doing == RUNS && time / TICK * TICK > thread->counted) {
        thread->counts.running += time / TICK * TICK - thread->counted;
        thread->counted = time / TICK * TICK;
    }
    return thread;
}

static enum doing doing_of(pid_t tid, uint64_t time)
{
    return threads[tid - 1].born > time ? HAS_ENDED : step_of(thread_at(tid, time))->doing;
}

static pid_t *list_living(size_t skipped, uint64_t time)
{
    pid_t *ids = NULL;
    for (size_t i = 0, seen = 0; i < thread_count && threads[i].born <= time; i++)
        if (step_of(&threads[i])->doing != HAS_ENDED && doing_of((pid_t)i + 1, time) != HAS_ENDED &&
            seen++ >= skipped)
            arrput(ids, (pid_t)i + 1);
    return ids;
}

static pid_t *list_threads(struct wait_port *port, size_t skipped)
{
    pid_t *ids = list_living(skipped, fake_time);
    (void)port;
    listed += arrlenu(ids);
    return ids;
}

static size_t count_threads(struct wait_port *port)
{
    pid_t *ids = list_living(0, fake_time);
    size_t count = arrlenu(ids);
    (void)port;
    arrfree(ids);
    return count;
}

static bool read_counts(struct thread_files *files, struct run_counts *counts)
{
    *counts = lacks_counts ? (struct run_counts){ 0 } : thread_at(files->tid, fake_time)->counts;
    return doing_of(files->tid, fake_time) != HAS_ENDED;
}

static char read_state(struct thread_files *files)
{
    return doing_of(files->tid, fake_time) <= BLOCKS ? 'S' : 'R';
}

static enum thread_activity catch_stack(struct wait_port *port, struct waiting_stack *stack)
{
    (void)port;
    if (!read_counts(&stack->files, &stack->counts))
        return THREAD_HAS_ENDED;
    struct made_up_thread *thread = thread_at(stack->files.tid, fake_time);
    const struct step *step = step_of(thread);
    bool is_disturbed = looks_take_the_cpu && step->doing <= BLOCKS && step->length < MILLISECOND;
    kept_stack_clear(&stack->kept);
    bool is_missed = step->length < 10 * MICROSECOND && random_below(2);
    if (step->frame && !is_missed) {
        arrput(stack->kept.chain, (uint64_t)PERF_CONTEXT_USER);
        arrput(stack->kept.chain, step->frame);
    }
    stack->kept.user_start = 1;
    stack->kept.time = fake_time - 1;
    stack->last_wait.sp = 1;
    stack->is_waking = is_disturbed;
    stack->cause.state = step->doing == BLOCKS ? STATE_LOCK : STATE_OTHER_WAIT;
    thread->walks++;
    fake_time += catch_cost;
    return step->doing <= BLOCKS && !is_disturbed ? THREAD_RESTS : THREAD_RUNS;
}

static bool has_changed(struct wait_port *port, const struct wait_cause *cause)
{
    (void)port, (void)cause;
    return false;
}

/* The lock changes hands after each second. */
static struct lock_holder find_holder(struct wait_port *port, const struct wait_cause *cause)
{
    (void)port, (void)cause;
    fake_time += holder_cost;
    return (struct lock_holder){ (pid_t)((fake_time - threads->born) / SECOND % 2 + 1) };
}

static uint64_t throttled_time(struct wait_port *port, uint64_t now)
{
    (void)port, (void)now;
    return throttled;
}

static uint64_t marker(struct ledger_sink *sink, const char *name)
{
    (void)sink;
    return strcmp(name, NO_STACK) == 0    ? FRAME_NO_STACK
           : strcmp(name, THROTTLED) == 0 ? FRAME_THROTTLED
                                          : FRAME_QUEUE;
}

static uint64_t count_sleeps(struct ledger_sink *sink, pid_t tid)
{
    (void)sink;
    return thread_at(tid, fake_time)->sleeps + 1;
}

static void add_to(struct sums *sums, const struct raw_sample *sample)
{
    sums->samples++;
    sums->all += sample->weight;
    sums->of[sample->state] += sample->weight;
    sums->in[sample->chain[sample->chain_size - 1]] += sample->weight;
    sums->held_by[sample->holder.id] += sample->weight;
    sums->longest_wait = MAX(sums->longest_wait, sample->wait.length);
    sums->waits_of_100_ms += sample->wait.length >= 100 * MILLISECOND ? sample->weight : 0;
    if (sample->wait.length && sample->time > sample->wait.start) {
        sums->seen_twice++;
        sums->seen_twice_length += sample->wait.length;
    }
}

static void take(struct ledger_sink *sink, struct raw_sample sample)
{
    (void)sink;
    ck_assert_uint_ge(sample.time + wait_sampler_lag(&plan), fake_time);
    ck_assert_uint_ge(sample.span.start, segment_start);
    ck_assert((sample.state == STATE_CPU_QUEUE) == (sample.chain[1] == FRAME_QUEUE));
    ck_assert((sample.state == STATE_THROTTLED) == (sample.chain[1] == FRAME_THROTTLED));
    add_to(&threads[sample.thread.id - 1].sums, &sample);
    add_to(&pool, &sample);
    first_lock_time = first_lock_time || sample.state != STATE_LOCK ? first_lock_time : sample.time;
}

static struct wait_port port = { { take, marker, count_sleeps },
                                 &fake_clock,
                                 .count_threads = count_threads,
                                 list_threads,
                                 read_counts,
                                 read_state,
                                 catch_stack,
                                 has_changed,
                                 find_holder,
                                 throttled_time };

#define ADD_THREAD(born, ...) add_thread(born, (struct step[STEPS_MAX]){ __VA_ARGS__ })

static struct made_up_thread *add_thread(uint64_t born, const struct step steps[STEPS_MAX])
{
    struct made_up_thread *thread = &threads[thread_count++];
    memcpy(thread->steps, steps, sizeof(thread->steps));
    thread->born = thread->step_start = thread->counted = born;
    thread->counts.runs = 1;
    return thread;
}

static void begin(const struct pace *pace, uint64_t rate)
{
    look_plan_init(&plan, pace, rate, fake_time);
    port.sink.clock_period = SECOND / rate;
    segment_start = next_sample = fake_time;
    sampler = wait_sampler_create(&port, &plan, fake_time);
}

static void pass_on_samples(uint64_t until)
{
    const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, FRAME_WORK };
    for (; !has_no_clock && next_sample <= until;
         next_sample += port.sink.clock_period * (950 + random_below(101)) / 1000) {
        pid_t *ids = list_living(0, next_sample);
        for (size_t i = 0; i < arrlenu(ids); i++)
            if (is_on_cpu(doing_of(ids[i], next_sample)))
                wait_sampler_take_running(sampler, ids[i],
                                          &(struct raw_sample){ .time = next_sample,
                                                                .thread.id = ids[i],
                                                                .weight = port.sink.clock_period,
                                                                .chain = chain,
                                                                .chain_size = 2 });
        arrfree(ids);
    }
}

static void record_for(uint64_t time)
{
    for (uint64_t end = fake_time + time; fake_time < end;) {
        uint64_t began = fake_time;
        wait_sampler_look(sampler, fake_time + look_plan_allowance(&plan));
        struct thread_counts counts = wait_sampler_threads(sampler);
        look_plan_update(&plan, fake_time, fake_time - began, counts.all, 20);
        uint64_t next = fake_time + look_plan_pause(&plan, counts.busy > 0);
        fake_time = MAX(fake_time, MIN(end, next));
        pass_on_samples(fake_time);
    }
}

/* Returns the recording's length, in milliseconds. */
static uint64_t finish(void)
{
    uint64_t end = fake_time;
    wait_sampler_settle(sampler, end, 0);
    wait_sampler_free(sampler);
    return end / MILLISECOND - threads->born / MILLISECOND;
}

static uint64_t record(uint64_t time)
{
    begin(&usual_pace, DEFAULT_LOOK_RATE);
    record_for(time);
    return finish();
}

#define ASSERT_NEAR(value, truth, percent)                                                                   \
    ck_assert_double_eq_tol((double)(value), (double)(truth), (double)(truth) * (percent) / 100)

TEST(a_sleeper_has_the_whole_length_from_one_walk_and_few_samples)
{
    ADD_THREAD(fake_time, { SLEEPS, FOR_EVER, FRAME_A });
    ADD_THREAD(fake_time, { BLOCKS, FOR_EVER, FRAME_B });
    ck_assert_uint_eq(record(13456 * MILLISECOND), 13456);
    ck_assert_uint_eq(threads[0].sums.of[STATE_OTHER_WAIT], 13456);
    ck_assert_uint_eq(threads[1].sums.of[STATE_LOCK], 13456);
    ck_assert_uint_eq(threads[1].sums.longest_wait, 13456 * MILLISECOND);
    ck_assert_uint_eq(threads[0].walks + threads[1].walks, 2);
    ck_assert_uint_le(threads[0].sums.samples, 7);
}

TEST(a_wait_adds_up_and_keeps_its_length_across_segments_and_a_stall_of_the_recorder)
{
    ADD_THREAD(fake_time, { SLEEPS, FOR_EVER, FRAME_A });
    begin(&usual_pace, DEFAULT_LOOK_RATE);
    record_for(SECOND + 700000);
    wait_sampler_settle(sampler, fake_time, 0);
    segment_start = fake_time;
    ck_assert_uint_eq(pool.all, 1000);
    record_for(SECOND + 300000);
    fake_time += 5 * SECOND;
    finish();
    ck_assert_uint_eq(pool.in[FRAME_A], 7001);
    ck_assert_uint_eq(pool.longest_wait, 7001 * MILLISECOND);
    ck_assert_uint_eq(threads->walks, 2);
}

TEST(each_of_2000_sleepers_has_the_whole_length_though_their_walks_take_many_rounds)
{
    catch_cost = MILLISECOND / 5;
    has_no_clock = true;
    for (int i = 0; i < 2000; i++)
        ADD_THREAD(fake_time, { SLEEPS, FOR_EVER, FRAME_A });
    uint64_t length = record(3 * SECOND);
    for (size_t i = 0; i < 2000; i++)
        ck_assert_uint_eq(threads[i].sums.in[FRAME_A], length);
}

TEST(the_end_of_a_segment_stops_walking_at_its_deadline_and_keeps_the_time)
{
    catch_cost = MILLISECOND;
    for (int i = 0; i < 1000; i++)
        ADD_THREAD(fake_time, { SLEEPS, FOR_EVER, FRAME_A });
    begin(&always_on_pace, 49);
    uint64_t end = fake_time += SECOND;
    wait_sampler_settle(sampler, end, end + 100 * MILLISECOND);
    ck_assert_uint_eq(fake_time, end + 100 * MILLISECOND);
    ck_assert_uint_eq(pool.in[FRAME_A], 100000);
    ck_assert_uint_eq(pool.in[FRAME_NO_STACK], 900000);
    wait_sampler_free(sampler);
}

TEST(each_thread_adds_up_however_short_its_waits_are_and_whether_it_is_found_at_rest_or_not)
{
    const uint64_t waits[] = { 50 * MICROSECOND, 100 * MICROSECOND, 2 * MILLISECOND, 100 * MILLISECOND };
    looks_take_the_cpu = true;
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        ADD_THREAD(fake_time, { SLEEPS, waits[i], FRAME_A }, { QUEUES, waits[i] / 2 + 7 },
                   { RUNS, waits[i] / 2 });
    uint64_t length = record(10 * SECOND);
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        const struct sums *sums = &threads[i].sums;
        ck_assert_uint_eq(sums->all, length);
        ASSERT_NEAR(sums->of[STATE_OTHER_WAIT], 5000, 2);
        ASSERT_NEAR(sums->of[STATE_CPU_QUEUE], 2500, 3);
        ASSERT_NEAR(sums->of[STATE_RUNNING], 2500, 3);
        ck_assert_uint_le(sums->in[FRAME_NO_STACK], 200);
    }
}

TEST(a_thread_is_split_between_its_work_and_its_two_waits_at_any_scale)
{
    const uint64_t units[] = { 31 * MICROSECOND, 1213 * MICROSECOND, 7313 * MICROSECOND, 100 * MILLISECOND };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        ADD_THREAD(fake_time, { SLEEPS, 3 * units[i], FRAME_A }, { RUNS, 2 * units[i] },
                   { BLOCKS, 5 * units[i], FRAME_B });
    record(100 * SECOND);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        ASSERT_NEAR(threads[i].sums.in[FRAME_WORK], 20000, 0.5);
        ASSERT_NEAR(threads[i].sums.in[FRAME_A], 30000, 5);
        ASSERT_NEAR(threads[i].sums.of[STATE_LOCK], 50000, 3);
        ck_assert_uint_eq(threads[i].sums.of[STATE_CPU_QUEUE], 0);
    }
}

TEST(short_waits_that_are_caught_stand_in_for_those_that_are_missed)
{
    ADD_THREAD(fake_time, { SLEEPS, 7 * MICROSECOND, FRAME_A }, { RUNS, 7 * MICROSECOND });
    record(10 * SECOND);
    ASSERT_NEAR(pool.in[FRAME_A], 5000, 1);
}

TEST(a_running_thread_is_neither_queued_nor_asleep_though_looks_come_faster_than_the_ticks)
{
    ADD_THREAD(fake_time, { RUNS, FOR_EVER });
    begin(&usual_pace, LOOK_RATE_MAX);
    record_for(5 * SECOND + MILLISECOND);
    ck_assert_uint_eq(finish(), pool.in[FRAME_WORK]);
    ck_assert_uint_eq(pool.of[STATE_RUNNING], pool.all);
}

TEST(time_in_the_queue_counts_once_whether_it_ends_or_not)
{
    ADD_THREAD(fake_time, { RUNS, SECOND }, { QUEUES, 5 * SECOND }, { RUNS, FOR_EVER });
    ADD_THREAD(fake_time, { RUNS, SECOND }, { QUEUES, FOR_EVER });
    uint64_t length = record(7 * SECOND);
    ASSERT_NEAR(threads[0].sums.of[STATE_CPU_QUEUE], 5000, 0.5);
    ASSERT_NEAR(threads[1].sums.of[STATE_CPU_QUEUE], 6000, 0.5);
    ck_assert_uint_eq(pool.all, 2 * length);
}

TEST(the_counts_correct_a_wake_up_that_no_look_has_noticed)
{
    ADD_THREAD(fake_time, { SLEEPS, 5 * SECOND, FRAME_A }, { QUEUES, 2 * SECOND }, { RUNS, MILLISECOND },
               { SLEEPS, FOR_EVER, FRAME_B });
    record(9 * SECOND);
    ASSERT_NEAR(pool.of[STATE_CPU_QUEUE], 2000, 2);
    ASSERT_NEAR(pool.in[FRAME_B], 2000, 3);
}

TEST(time_that_a_hypervisor_takes_is_no_sleep)
{
    ADD_THREAD(fake_time, { RUNS, 9 * MILLISECOND }, { IS_STOLEN_FROM, MILLISECOND });
    record(10 * SECOND);
    ASSERT_NEAR(pool.of[STATE_CPU_QUEUE], 1000, 3);
    ck_assert_uint_eq(pool.of[STATE_OTHER_WAIT], 0);
}

TEST(a_quota_gets_only_the_time_for_which_it_has_stalled_the_cgroup)
{
    ADD_THREAD(fake_time, { RUNS, 20 * MILLISECOND }, { QUEUES, 15 * MILLISECOND },
               { RUNS, 15 * MILLISECOND }, { IS_THROTTLED, 50 * MILLISECOND });
    record(10 * SECOND);
    ASSERT_NEAR(pool.of[STATE_THROTTLED], 5000, 2);
    ASSERT_NEAR(pool.of[STATE_CPU_QUEUE], 1500, 4);
}

TEST(running_time_that_the_clock_misses_is_shown_without_a_stack)
{
    has_no_clock = true;
    ADD_THREAD(fake_time, { RUNS, 3 * MILLISECOND }, { SLEEPS, 4 * MILLISECOND, FRAME_A });
    ck_assert_uint_eq(record(7 * SECOND), pool.all);
    ASSERT_NEAR(pool.of[STATE_RUNNING], 3000, 1);
    ck_assert_uint_eq(pool.in[FRAME_NO_STACK], pool.of[STATE_RUNNING]);
}

TEST(without_the_schedulers_counts_the_looks_alone_divide_the_time)
{
    lacks_counts = true;
    ADD_THREAD(fake_time, { RUNS, 31 * MILLISECOND }, { SLEEPS, 93 * MILLISECOND, FRAME_A });
    ck_assert_uint_eq(record(20 * SECOND), pool.all);
    ASSERT_NEAR(pool.in[FRAME_A], 15000, 3);
}

TEST(a_thread_counts_only_while_it_lives_also_among_many)
{
    has_no_clock = true;
    for (int i = 0; i < 500; i++)
        ADD_THREAD(fake_time, { SLEEPS, FOR_EVER, FRAME_B });
    const struct made_up_thread *thread =
        ADD_THREAD(fake_time + SECOND, { SLEEPS, 3 * SECOND, FRAME_A }, { HAS_ENDED, FOR_EVER });
    record(5 * SECOND);
    ASSERT_NEAR(thread->sums.all, 3000, 2);
}

static void add_requests(uint64_t length)
{
    for (uint64_t born = fake_time + MILLISECOND; born < fake_time + length; born += 1237 * MICROSECOND)
        ADD_THREAD(born, { RUNS, MILLISECOND }, { SLEEPS, 3 * MILLISECOND, FRAME_A },
                   { BLOCKS, MILLISECOND, FRAME_B }, { HAS_ENDED, FOR_EVER });
}

TEST(threads_that_live_5_ms_add_up_as_a_pool_and_the_old_ones_are_not_listed_again)
{
    for (int i = 0; i < 100; i++)
        ADD_THREAD(fake_time, { SLEEPS, FOR_EVER, FRAME_NO_STACK });
    add_requests(5 * SECOND);
    record(5 * SECOND);
    ASSERT_NEAR(pool.in[FRAME_A], (thread_count - 100) * 3, 5);
    ASSERT_NEAR(pool.of[STATE_LOCK], thread_count - 100, 10);
    ASSERT_NEAR(pool.of[STATE_RUNNING], thread_count - 100, 10);
    ck_assert_uint_le(listed, 5000);
}

TEST(a_clock_that_misses_short_threads_does_not_lose_their_running_time)
{
    has_no_clock = port.sink.clock_misses_short_threads = true;
    add_requests(5 * SECOND);
    record(5 * SECOND);
    ASSERT_NEAR(pool.of[STATE_RUNNING], thread_count, 10);
    ASSERT_NEAR(pool.all, thread_count * 5, 5);
}

TEST(a_single_wait_keeps_its_length)
{
    ADD_THREAD(fake_time, { SLEEPS, 300 * MILLISECOND, FRAME_A }, { RUNS, MILLISECOND },
               { SLEEPS, 60 * MILLISECOND, FRAME_B }, { RUNS, MILLISECOND });
    ADD_THREAD(fake_time, { SLEEPS, 2 * MILLISECOND, FRAME_A }, { RUNS, 20 * MICROSECOND });
    record(20 * SECOND);
    ASSERT_NEAR(threads[0].sums.longest_wait, 300 * MILLISECOND, 8);
    ASSERT_NEAR(threads[0].sums.waits_of_100_ms, threads[0].sums.in[FRAME_A], 1);
    ck_assert_uint_le(threads[1].sums.longest_wait, 4 * MILLISECOND);
}

TEST(left_on_a_long_wait_is_not_cut_down_to_the_short_ones_around_it)
{
    const uint64_t waits[] = { 295 * MILLISECOND, 600 * MILLISECOND, 40 * MILLISECOND };
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        ADD_THREAD(fake_time, { BLOCKS, waits[i], FRAME_A }, { SLEEPS, MILLISECOND, FRAME_B },
                   { SLEEPS, MILLISECOND, FRAME_B }, { SLEEPS, MILLISECOND, FRAME_B },
                   { SLEEPS, MILLISECOND, FRAME_B }, { RUNS, MILLISECOND });
    begin(&always_on_pace, 49);
    record_for(200 * SECOND);
    finish();
    for (size_t i = 0; i < 2; i++)
        ASSERT_NEAR((double)threads[i].sums.seen_twice_length / (double)threads[i].sums.seen_twice, waits[i],
                    12);
    ck_assert_uint_le(threads[2].sums.longest_wait, 2 * waits[2]);
}

TEST(a_wait_for_a_lock_is_one_although_it_retries_and_follows_the_holder)
{
    ADD_THREAD(fake_time, { BLOCKS, 700 * MILLISECOND, FRAME_A });
    record(4 * SECOND);
    ASSERT_NEAR(pool.held_by[1], 2000, 3);
    ASSERT_NEAR(pool.held_by[2], 2000, 3);
    ASSERT_NEAR(pool.longest_wait, 4 * SECOND, 1);
}

TEST(a_wait_that_ends_while_its_holder_is_sought_is_not_dated_after_its_end)
{
    holder_cost = 50 * MILLISECOND;
    ADD_THREAD(fake_time, { BLOCKS, 40 * MILLISECOND, FRAME_A }, { SLEEPS, FOR_EVER, FRAME_B });
    record(SECOND);
    ck_assert_uint_gt(first_lock_time, 0);
    ck_assert_uint_lt(first_lock_time, threads->born + 40 * MILLISECOND);
}

/* Twenty JVMs of this kind have about as many threads. */
TEST(left_on_it_keeps_to_its_budget_and_still_shows_four_seconds_of_a_pool_of_eight)
{
    catch_cost = 60 * MICROSECOND;
    has_no_clock = true;
    for (int i = 0; i < 8; i++)
        ADD_THREAD(fake_time, { SLEEPS, 30 * SECOND, FRAME_A }, { BLOCKS, 4 * SECOND, FRAME_B },
                   { SLEEPS, FOR_EVER, FRAME_A });
    for (int i = 0; i < 300; i++)
        ADD_THREAD(fake_time, { SLEEPS, 20 * MILLISECOND, FRAME_A }, { RUNS, 300 * MICROSECOND });
    for (int i = 0; i < 1000; i++)
        ADD_THREAD(fake_time, { SLEEPS, FOR_EVER, FRAME_A });
    begin(&always_on_pace, 49);
    record_for(20 * SECOND);
    uint64_t walks = 0;
    for (size_t i = 0; i < thread_count; i++)
        walks -= threads[i].walks;
    record_for(20 * SECOND);
    for (size_t i = 0; i < thread_count; i++)
        walks += threads[i].walks;
    ck_assert_uint_le(walks * catch_cost, 20 * SECOND * 12 / 1000);
    uint64_t length = finish();
    ck_assert_uint_eq(pool.all, thread_count * length);
    ASSERT_NEAR(pool.of[STATE_LOCK], 8 * 4000, 25);
}
