#include "agent/shared/clock.h"
#include "attach/events/waits/look_plan.h"
#include "attach/events/waits/wait_sampler.h"
#include "tests/unit/support.h"

#define ROUND (SECOND / DEFAULT_LOOK_RATE)
#define THREADS_MAX 2000
#define QUEUE_MARKER 0x900
#define RUNNING_FRAME 0x800

enum doing { SLEEPS, BLOCKS, RUNS, QUEUES, HAS_ENDED };

/* A thread's id is its index and 1. Its stack is one frame, which tells where it waits. */
static struct made_up_thread {
    enum doing doing;
    uint64_t frame;
    struct run_counts counts;
    uint64_t queued_since, walks;
    uint64_t sums[STATE_COUNT], in_frame[3];
} threads[THREADS_MAX];
static size_t thread_count;
static uint64_t look_cost;
static struct wait_sampler *sampler;

static bool list_threads(struct wait_port *port, size_t known, pid_t **ids)
{
    (void)port, (void)known;
    for (size_t i = 0; i < thread_count; i++)
        if (threads[i].doing != HAS_ENDED)
            arrput(*ids, (pid_t)i + 1);
    return true;
}

static bool read_counts(struct wait_port *port, pid_t tid, int *fd, struct run_counts *counts)
{
    (void)port;
    *fd = -1;
    *counts = threads[tid - 1].counts;
    return threads[tid - 1].doing != HAS_ENDED;
}

static bool rests(struct wait_port *port, pid_t tid, int *fd)
{
    (void)port;
    *fd = -1;
    return threads[tid - 1].doing <= BLOCKS;
}

static enum thread_activity catch_stack(struct wait_port *port, pid_t tid, struct waiting_stack *stack)
{
    struct made_up_thread *thread = &threads[tid - 1];
    (void)port;
    if (thread->doing > BLOCKS)
        return thread->doing == HAS_ENDED ? THREAD_HAS_ENDED : THREAD_RUNS;
    fake_time += look_cost;
    thread->walks++;
    arrclear(stack->chain);
    arrput(stack->chain, (uint64_t)PERF_CONTEXT_USER);
    arrput(stack->chain, thread->frame);
    stack->user_start = 1;
    stack->cause.state = thread->doing == BLOCKS ? STATE_LOCK : STATE_OTHER_WAIT;
    stack->time = fake_time;
    return THREAD_RESTS;
}

static bool has_changed(struct wait_port *port, const struct waiting_stack *stack)
{
    (void)port, (void)stack;
    return false;
}

static uint64_t queue_marker(struct wait_port *port)
{
    (void)port;
    return QUEUE_MARKER;
}

static void take(struct wait_port *port, struct raw_sample sample)
{
    struct made_up_thread *thread = &threads[sample.thread.id - 1];
    uint64_t root = sample.chain[sample.chain_size - 1];
    (void)port;
    ck_assert_uint_le(sample.time, fake_time);
    ck_assert((sample.state == STATE_CPU_QUEUE) == (sample.chain[1] == QUEUE_MARKER));
    thread->sums[sample.state] += sample.weight;
    if (root < COUNT_OF(thread->in_frame))
        thread->in_frame[root] += sample.weight;
}

static struct wait_port port = { &fake_clock, list_threads, read_counts,  rests,
                                 catch_stack, has_changed,  queue_marker, take };

static void begin(size_t count, uint64_t rate)
{
    thread_count = count;
    for (size_t i = 0; i < count; i++)
        threads[i].counts.runs = 1;
    sampler = wait_sampler_create(&port, rate, false, fake_time);
}

/* As the scheduler does, this counts a wait for a CPU only once it is over. */
static void set(struct made_up_thread *thread, enum doing doing, uint64_t frame)
{
    if (thread->doing == QUEUES)
        thread->counts.queued += fake_time - thread->queued_since;
    thread->counts.runs += doing != QUEUES && thread->doing != RUNS;
    thread->counts.running += doing != QUEUES || thread->doing == RUNS;
    thread->queued_since = fake_time;
    thread->doing = doing;
    thread->frame = frame;
}

/* The clock samples running threads in each round. The scheduler adds to their time at each tick. */
static void pass(uint64_t time, uint64_t round, uint64_t tick)
{
    const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, RUNNING_FRAME };
    for (uint64_t end = fake_time + time; fake_time < end;) {
        wait_sampler_look(sampler);
        uint64_t step = fake_time >= end ? 0 : end - fake_time < round ? end - fake_time : round;
        fake_time += step;
        for (size_t i = 0; i < thread_count; i++) {
            if (threads[i].doing != RUNS)
                continue;
            threads[i].counts.running += (fake_time / tick - (fake_time - step) / tick) * tick;
            wait_sampler_take_running(sampler, &(struct raw_sample){ .time = fake_time,
                                                                     .thread.id = (pid_t)i + 1,
                                                                     .weight = step,
                                                                     .chain = chain,
                                                                     .chain_size = 2 });
        }
    }
}

static void wait_for(uint64_t time)
{
    pass(time, ROUND, MILLISECOND);
}

static double sum_of(const struct made_up_thread *thread)
{
    return (double)(thread->sums[STATE_RUNNING] + thread->sums[STATE_CPU_QUEUE] + thread->sums[STATE_LOCK] +
                    thread->sums[STATE_OTHER_WAIT]);
}

TEST(a_sleeper_has_the_whole_length_from_one_walk_and_keeps_its_state)
{
    begin(2, DEFAULT_LOOK_RATE);
    threads[1].doing = BLOCKS;
    wait_for(3456 * MILLISECOND);
    wait_sampler_finish(sampler, fake_time);
    ck_assert_uint_eq(threads[0].sums[STATE_OTHER_WAIT], 3456);
    ck_assert_uint_eq(threads[1].sums[STATE_LOCK], 3456);
    ck_assert_uint_eq(threads[0].walks + threads[1].walks, 2);
}

TEST(waits_add_up_across_segments_and_a_stall_of_the_recorder)
{
    begin(1, DEFAULT_LOOK_RATE);
    wait_for(SECOND + 700000);
    wait_sampler_finish(sampler, fake_time);
    begin(1, DEFAULT_LOOK_RATE);
    wait_for(SECOND + 300000);
    fake_time += 5 * SECOND;
    wait_sampler_look(sampler);
    wait_sampler_finish(sampler, fake_time);
    ck_assert_uint_eq(threads[0].sums[STATE_OTHER_WAIT], 7001);
}

TEST(each_of_2000_sleepers_has_the_whole_length_though_their_walks_take_many_rounds)
{
    uint64_t start = fake_time;
    look_cost = MILLISECOND / 5;
    begin(THREADS_MAX, DEFAULT_LOOK_RATE);
    wait_for(3 * SECOND);
    uint64_t end = fake_time;
    wait_sampler_finish(sampler, end);
    for (size_t i = 0; i < THREADS_MAX; i++)
        ck_assert_uint_eq(threads[i].sums[STATE_OTHER_WAIT], end / MILLISECOND - start / MILLISECOND);
}

TEST(a_thread_is_split_between_its_work_and_its_two_waits)
{
    begin(1, DEFAULT_LOOK_RATE);
    for (int i = 0; i < 100; i++) {
        set(threads, SLEEPS, 1);
        wait_for(300 * MILLISECOND);
        set(threads, RUNS, 0);
        wait_for(200 * MILLISECOND);
        set(threads, BLOCKS, 2);
        wait_for(500 * MILLISECOND);
    }
    wait_sampler_finish(sampler, fake_time);
    ck_assert_uint_eq(threads->sums[STATE_RUNNING], 20000);
    ck_assert_double_eq_tol((double)threads->in_frame[1], 30000, 900);
    ck_assert_double_eq_tol((double)threads->in_frame[2], 50000, 1500);
    ck_assert_uint_eq(threads->in_frame[2], threads->sums[STATE_LOCK]);
    ck_assert_uint_eq(threads->sums[STATE_CPU_QUEUE], 0);
}

TEST(a_running_thread_is_not_also_queued_though_looks_come_faster_than_the_ticks)
{
    begin(1, LOOK_RATE_MAX);
    set(threads, RUNS, 0);
    pass(2 * SECOND, MILLISECOND, 10 * MILLISECOND);
    wait_sampler_finish(sampler, fake_time);
    ck_assert_uint_eq(threads->sums[STATE_RUNNING], 2000);
    ck_assert_double_eq(sum_of(threads), 2000);
}

TEST(time_in_the_queue_counts_once_whether_it_ends_or_not)
{
    begin(2, DEFAULT_LOOK_RATE);
    set(&threads[0], RUNS, 0);
    set(&threads[1], RUNS, 0);
    wait_for(SECOND);
    set(&threads[0], QUEUES, 0);
    set(&threads[1], QUEUES, 0);
    wait_for(2 * SECOND);
    set(&threads[0], RUNS, 0);
    wait_for(SECOND);
    wait_sampler_finish(sampler, fake_time);
    ck_assert_double_eq_tol((double)threads[0].sums[STATE_CPU_QUEUE], 2000, 15);
    ck_assert_double_eq_tol((double)threads[1].sums[STATE_CPU_QUEUE], 3000, 45);
}

TEST(a_thread_counts_only_while_it_lives)
{
    begin(1, DEFAULT_LOOK_RATE);
    wait_for(SECOND);
    threads[thread_count++].counts.runs = 1;
    wait_for(2 * SECOND);
    threads[1].doing = HAS_ENDED;
    wait_for(SECOND);
    wait_sampler_finish(sampler, fake_time);
    ck_assert_double_eq_tol(sum_of(&threads[1]), 2000, 25);
}
