/* From the fake VM's event, through the agent and its socket, to the sample and its names. */
#include "attach/events/memory/allocations.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/allocation_samples.h"
#include "agent/record_ring.h"
#include "agent/requests.h"
#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "agent/shared/options.h"
#include "attach/client/agent_records.h"
#include "attach/events/memory/allocations.h"
#include "attach/hotspot/code/load_record.h"
#include "tests/unit/fake_vm.h"
#include "tests/unit/support.h"

#define PATIENCE (20 * SECOND)

static int listener;
static struct inbox inbox;
static struct allocations allocations;
static struct invented_names invented;
static unsigned sites_described;

static struct wire_head *next_record(void)
{
    struct wire_head *record;
    while (agent_take_record(&inbox, &record) == 0)
        ck_assert_int_gt(inbox_fill(&inbox), 0);
    return record;
}

/* Returns the error that the agent answers. */
static int ask(struct inbox *on, const char *interval)
{
    struct wire_status status;
    struct wire_head *record;
    if (!listener)
        listener = fake_reply_listener();
    ck_assert_int_eq(requests_serve(TEXT("reply=reply,allocations=%s", interval), false), AGENT_ANSWERED);
    *on = (struct inbox){ accept(listener, NULL, NULL) };
    struct timeval patience = { PATIENCE / SECOND };
    setsockopt(on->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    while (agent_take_record(on, &record) == 0)
        ck_assert_int_gt(inbox_fill(on), 0);
    agent_read_status(record, &status);
    if (status.error)
        inbox_close(on);
    return status.error;
}

static void begin(const char *interval)
{
    ck_assert_int_eq(ask(&inbox, interval), 0);
    parse_byte_size(interval, &allocations.balances.interval);
}

/* Returns false at the end. */
static bool next_sample(struct raw_sample *sample)
{
    for (struct wire_head *record; (record = next_record())->type != WIRE_END;) {
        int rc = allocations_take(&allocations, &invented, record, sample);
        ck_assert_int_ge(rc, 0);
        sites_described += record->type == WIRE_SITE;
        if (rc > 0)
            return true;
    }
    return false;
}

static void await_idle(void)
{
    for (uint64_t deadline = clock_now() + PATIENCE; requests_is_active() || fake_joined;
         clock_sleep(MILLISECOND))
        ck_assert(clock_now() < deadline);
    ck_assert_uint_eq(fake_sampling_interval, 0);
}

static void hang_up(void)
{
    inbox_close(&inbox);
    await_idle();
}

static uint64_t address_of_method(unsigned id)
{
    return invented_line(&invented,
                         (struct load_method){ TEXT("p%u.C%u.m%u", id, id, id), TEXT("C%u.java", id), "()V" },
                         id % 1000, CODE_COMPILED);
}

TEST(a_sample_has_its_class_its_lines_and_its_thread_and_needs_no_code_events)
{
    struct raw_sample sample;
    begin("4k");
    ck_assert_uint_eq(fake_sampling_interval, 4096);
    ck_assert(!fake_listening && fake_replays == 0);
    fake_allocate(
        (struct vm_allocation){ "[[Ljava/lang/String;", "a\nb", .size = 1 << 20, .leaf = 7, .depth = 2 });
    ck_assert(next_sample(&sample));
    const uint64_t chain[] = { PERF_CONTEXT_USER,
                               invented_address(&invented, "java.lang.String[][]", CODE_CLASS),
                               address_of_method(7), address_of_method(8) };
    ck_assert_uint_eq(sample.chain_size, COUNT_OF(chain));
    ck_assert(memcmp(sample.chain, chain, sizeof(chain)) == 0);
    ck_assert_str_eq(sample.thread.name, "a\\x0ab");
    ck_assert_uint_eq(sample.weight, 1 << 20);

    fake_allocate(
        (struct vm_allocation){ "[Z", "", .size = 16, .leaf = 7, .depth = 9999, .is_virtual = true });
    ck_assert(next_sample(&sample));
    ck_assert_uint_eq(sample.chain[1], invented_address(&invented, "boolean[]", CODE_CLASS));
    ck_assert_uint_eq(sample.chain[sample.chain_size - 1],
                      invented_address(&invented, TRUNCATED_STACK, CODE_MARKER));
    ck_assert_str_eq(sample.thread.name, VIRTUAL_THREADS);
    ck_assert_uint_eq(sites_described, ALLOCATION_FRAMES_MAX);

    allocation_samples_forget_sites();
    fake_allocate((struct vm_allocation){ "LA;", "main", .size = 16, .leaf = 7, .depth = 1 });
    fake_allocate(
        (struct vm_allocation){ "LA;", "main", .size = 16, .leaf = 7 + ((uint64_t)1 << 48), .depth = 1 });
    ck_assert(next_sample(&sample) && next_sample(&sample));
    ck_assert_uint_eq(sites_described, ALLOCATION_FRAMES_MAX + 1);
    ck_assert_uint_eq(sample.chain[2], invented_address(&invented, UNKNOWN_METHOD, CODE_COMPILED));
    hang_up();
}

TEST(a_weight_is_the_size_over_its_chance)
{
    ck_assert_uint_eq(allocation_weight(16, USUAL_INTERVAL, USUAL_INTERVAL), USUAL_INTERVAL + 8);
    ck_assert_uint_eq(allocation_weight(1000, 1000, 1000), 1582);
    ck_assert_uint_eq(allocation_weight((uint64_t)8 << 30, USUAL_INTERVAL, USUAL_INTERVAL),
                      (uint64_t)8 << 30);
    ck_assert_uint_eq(allocation_weight(16, USUAL_INTERVAL, 4 * USUAL_INTERVAL), 4 * (USUAL_INTERVAL + 8));
}

TEST(a_long_interval_passes_on_a_share_and_weighs_it_up)
{
    const uint64_t events = 4000;
    uint64_t bytes = 0;
    begin("2m");
    ck_assert_uint_eq(fake_sampling_interval, USUAL_INTERVAL);
    for (uint64_t i = 0; i < events; i++)
        fake_allocate((struct vm_allocation){ "[J", "main", .size = 16 });
    shutdown(inbox.fd, SHUT_WR);
    for (struct raw_sample sample; next_sample(&sample);)
        bytes += sample.weight;
    ck_assert_double_eq_tol((double)bytes / (double)(events * USUAL_INTERVAL), 1, 0.01);
    hang_up();
}

TEST(samples_are_whole_or_counted_as_lost_as_the_ring_fills_and_goes_round)
{
    const unsigned depth = 1000, burst = 2 * RING_SIZE / 8 / depth;
    unsigned taken = 0;
    struct raw_sample sample;
    begin("4k");
    for (unsigned i = 0; i < 2 * burst; i++) {
        fake_allocate(
            (struct vm_allocation){ "[J", "main", .size = 16, .leaf = 1 + i % 7, .depth = (int)depth });
        if (i == 2 * burst - 1)
            shutdown(inbox.fd, SHUT_WR);
        while (i % burst == burst - 1 && taken + allocations.lost <= i && (i > burst || taken < burst / 3) &&
               next_sample(&sample)) {
            ck_assert_uint_eq(sample.chain_size, 2 + depth);
            ck_assert_uint_gt(sample.chain[1 + depth], sample.chain[depth]);
            taken++;
        }
    }
    ck_assert_uint_gt(allocations.lost, 0);
    ck_assert_uint_gt(taken, burst / 2);
    ck_assert_uint_eq(taken + allocations.lost, 2 * (uint64_t)burst);
    hang_up();
}

TEST(threads_without_a_sample_keep_their_bytes_even_when_the_ring_is_full)
{
    const uint64_t threads = RING_SIZE / 32;
    uint64_t pooled = 0, others = 0;
    struct raw_sample sample;
    fake_polled_bytes = 5000;
    begin("4m");
    for (uint64_t i = 0; i < threads; i++) {
        allocation_samples_thread_started(&(struct vm_allocation){ .thread = "request" });
        allocation_samples_thread_ended(&(struct vm_allocation){ .thread = "request", .allocated = 100 });
    }
    fake_polled_bytes = 5700;
    shutdown(inbox.fd, SHUT_WR);
    ck_assert(!next_sample(&sample));
    pool_balances_settle(&allocations.balances);
    while (allocations_next_unsampled(&allocations, &invented, &sample)) {
        ck_assert_uint_eq(sample.chain_size, 2);
        ck_assert_uint_eq(sample.chain[1], invented_address(&invented, NO_STACK, CODE_MARKER));
        *(strcmp(sample.thread.name, "pooled") == 0 ? &pooled : &others) += sample.weight;
    }
    ck_assert_uint_eq(pooled, 700);
    /* Each time that the ring fills, one thread can have its start in it and not its end. */
    ck_assert_double_eq_tol((double)others / 100, (double)threads, 20);
    hang_up();
}

static void end_and_ask_again(void)
{
    hang_up();
    ck_assert_int_eq(ask(&inbox, "4k"), EAGAIN);
    await_idle();
}

TEST(an_event_may_outlast_its_recording)
{
    begin("4k");
    fake_allocate((struct vm_allocation){ "[J", "main", .size = 16, .leaf = 1, .depth = 3,
                                          .meanwhile = end_and_ask_again });
    fake_allocate((struct vm_allocation){ "[J", "late", .size = 16 });
    begin("4k");
    shutdown(inbox.fd, SHUT_WR);
    ck_assert(!next_sample(&(struct raw_sample){ 0 }));
    hang_up();
}

TEST(refusals_leave_nothing_behind)
{
    fake_join_result = -ENOMEM;
    ck_assert_int_eq(ask(&inbox, "4k"), ENOMEM);
    await_idle();
    fake_join_result = 0;
    fake_sampling_result = -EBUSY;
    ck_assert_int_eq(ask(&inbox, "4k"), EBUSY);
    await_idle();
    fake_sampling_result = 0;
    ck_assert_int_eq(ask(&inbox, "1"), EINVAL);
    ck_assert_int_eq(requests_serve("allocations=4k", false), EINVAL);
    begin("4k");
    ck_assert_int_eq(ask(&(struct inbox){ 0 }, "4k"), EBUSY);
    ck_assert_int_eq(requests_serve("stop", false), 0);
    ck_assert_uint_eq(*(uint64_t *)(next_record() + 1), END_STOPPED);
    hang_up();
}

TEST(live_shares_the_sampler_with_alloc_and_leaves_no_reference_when_the_reader_dies)
{
    enum { EVENTS = 1024 };
    unsigned of_alloc = 0, of_live = 0;
    ck_assert_int_eq(ask(&inbox, "64k,live=4k"), 0);
    ck_assert_uint_eq(fake_sampling_interval, 4096);
    for (unsigned i = 0; i < EVENTS; i++)
        fake_allocate((struct vm_allocation){ "[J", "main", .size = 16, .leaf = 1, .depth = 1 });
    while (of_live < EVENTS) {
        const struct wire_head *record = next_record();
        const struct wire_allocation *allocation = (const struct wire_allocation *)(record + 1);
        if (record->type != WIRE_ALLOCATION)
            continue;
        ck_assert_uint_eq(allocation->live.id, ++of_live);
        of_alloc += !allocation->is_only_live;
    }
    ck_assert_double_eq_tol(of_alloc, EVENTS / 16.0, 4);
    ck_assert_int_eq(fake_weak_references, EVENTS);
    hang_up();
    ck_assert_int_eq(fake_weak_references, 0);
}
