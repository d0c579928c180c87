/* `make race-test`: all that can happen to the agent at once, under TSan. */
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/allocation_samples.h"
#include "agent/allocation_stream.h"
#include "agent/events.h"
#include "agent/map_thread.h"
#include "agent/requests.h"
#include "agent/shared/clock.h"
#include "agent/streams.h"
#include "agent/table.h"
#include "attach/base/files.h"
#include "attach/client/agent_records.h"
#include "tests/soak/race_checks.h"
#include "tests/unit/fake_vm.h"

#define PATIENCE (60 * SECOND)

/* Relaxed throughout, so that the test's own bookkeeping orders nothing. */
#define COUNT(counter) atomic_fetch_add_explicit(&(counter), 1, memory_order_relaxed)
#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)

static atomic_uint seeds, files_checked, downloads, loads, allocations, stalls, hang_ups, goodbyes,
    interruptions;
static atomic_bool finished, deserted;
static const char *limits = "";
static int listener;

static uint32_t roll(uint32_t limit)
{
    static _Thread_local unsigned seed;
    if (!seed)
        seed = COUNT(seeds) + 1;
    return (uint32_t)rand_r(&seed) % limit;
}

/* Returns false once the test is over. */
static bool rest(uint32_t most_ms)
{
    clock_sleep(roll(most_ms * MILLISECOND));
    return !PEEK(finished);
}

static void *compile(void *unused)
{
    while (rest(4)) {
        for (int i = 0; i < 10; i++) {
            uint64_t slot = roll(RACE_SLOTS), id = slot + (uint64_t)RACE_SLOTS * (1 + roll(4));
            events_method_unloaded(fake_address(slot));
            events_method_loaded(id, fake_address(slot), FAKE_SIZE, NULL);
            requests_drop_idle_events();
        }
        events_stub_generated(RACE_STUB, fake_address(roll(RACE_SLOTS)) + FAKE_SIZE / 2, FAKE_SIZE);
    }
    return unused;
}

static void *allocate(void *unused)
{
    while (rest(4)) {
        allocation_samples_thread_started(&(struct vm_allocation){ .thread = "racer" });
        for (uint64_t i = 1; i <= 10; i++) {
            uint64_t leaf = 1 + roll(RACE_LEAVES - 1);
            fake_allocate((struct vm_allocation){ "[J", "racer", .size = leaf, leaf, (int)roll(RACE_LEAVES),
                                                  .allocated = i * 8192 });
        }
        allocation_samples_thread_ended(&(struct vm_allocation){ .thread = "racer", .allocated = 1 << 20 });
    }
    return unused;
}

static void serve(const char *list)
{
    char *whole = must_format("javanames,%s%s", limits, list);
    int result = requests_serve(whole, false);
    require(result == AGENT_ANSWERED, "%s returned %d", whole, result);
    free(whole);
}

static void *make_requests(void *unused)
{
    static const char *const lists[] = {
        "reply=reply,file=map",
        "reply=reply,file=map,unfoldall,msig,sourcepos",
        "reply=reply,file=map,interval=0.001",
        "reply=reply,file=map,interval=0",
        "reply=reply,file=-",
        "reply=reply,file=-,unfoldall",
        "reply=reply,history",
        "reply=reply,history",
        "reply=reply,status",
        "reply=reply,allocations=4k",
        "reply=reply,allocations=4k,live=auto",
    };
    while (rest(60))
        serve(lists[roll(COUNT_OF(lists))]);
    return unused;
}

static void *interrupt(void *unused)
{
    char handover[HANDOVER_MAX];
    while (rest(300)) {
        if (COUNT(interruptions) % 2) {
            serve("reply=reply,stop");
        } else {
            requests_retire(handover);
            requests_inherit("javanames,interval=0.001,file=map");
        }
    }
    return unused;
}

static void *dump_data(void *unused)
{
    while (rest(150))
        map_thread_write_configured();
    return unused;
}

static void *read_maps(void *unused)
{
    while (rest(100)) {
        char *text;
        if (files_read(open("map", O_RDONLY), SIZE_MAX, &text, NULL) < 0)
            continue;
        require(*text, "an empty map was published");
        check_lines(text, &(uint64_t){ 0 });
        COUNT(files_checked);
        free(text);
    }
    return unused;
}

struct reading {
    uint64_t map_end;
    bool is_history, answered, ended;
    bool described[2 * RACE_LEAVES];
};

static void check_record(const struct wire_head *record, struct reading *reading)
{
    const struct wire_status *status = (const struct wire_status *)(record + 1);
    require(!reading->ended, "a record of type %u follows the end", record->type);
    if (record->type == WIRE_MAP) {
        char *text = must_strndup((const char *)(record + 1), record->size);
        check_lines(text, &reading->map_end);
        free(text);
    } else if (record->type == WIRE_STATUS) {
        require(record->size == sizeof(*status) && !reading->answered, "a bad or second status");
        require(status->error == 0 || status->error == EBUSY || status->error == EAGAIN ||
                    status->error == ESHUTDOWN,
                "%s", status->message);
        reading->answered = true;
        if (reading->map_end)
            COUNT(downloads);
    } else if (record->type == WIRE_LOAD) {
        check_load(record);
        reading->is_history = true;
        COUNT(loads);
    } else if (record->type >= WIRE_SITE) {
        require(reading->answered, "an allocation came before the status");
        check_allocation_record(record, reading->described);
        COUNT(allocations);
    } else {
        require((record->type == WIRE_UNLOAD || record->type == WIRE_END) && record->size == sizeof(uint64_t),
                "a record of type %u has %u bytes", record->type, record->size);
        reading->ended = record->type == WIRE_END;
    }
}

/* Of three readers, one stalls after some records, and one hangs up. */
static void *read_reply(void *argument)
{
    static atomic_uint readers;
    struct inbox inbox = { .fd = (int)(intptr_t)argument };
    struct reading reading = { 0 };
    unsigned habit = COUNT(readers) % 3, reads_left = roll(4);
    for (; !reading.ended; reads_left--) {
        if (reads_left == 0 && habit == 1) {
            COUNT(stalls);
            rest(500);
        } else if (reads_left == 0 && habit == 2) {
            COUNT(hang_ups);
            break;
        }
        if (inbox_fill(&inbox) <= 0) {
            require(inbox.start == inbox.end && reading.answered && !reading.is_history,
                    "a reply was cut off");
            break;
        }
        struct wire_head *record;
        int rc;
        while ((rc = agent_take_record(&inbox, &record)) > 0)
            check_record(record, &reading);
        require(rc == 0, "a record is too long");
    }
    if (reading.ended) {
        require(reading.answered, "a history ended without a status");
        COUNT(goodbyes);
    }
    inbox_close(&inbox);
    return NULL;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, argument) == 0, "cannot start a thread");
    return thread;
}

static void *accept_replies(void *unused)
{
    pthread_t *readers = NULL;
    while (!PEEK(deserted))
        if (poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 20) > 0)
            arrput(readers, start_thread(read_reply, (void *)(intptr_t)accept(listener, NULL, NULL)));
    for (size_t i = 0; i < arrlenu(readers); i++)
        pthread_join(readers[i], NULL);
    arrfree(readers);
    return unused;
}

static void await(bool (*condition)(void), const char *what)
{
    for (uint64_t deadline = clock_now() + PATIENCE; !condition(); clock_sleep(10 * MILLISECOND))
        require(clock_now() < deadline, "timed out waiting for %s", what);
}

static bool has_seen_everything(void)
{
    return PEEK(files_checked) >= 10 && PEEK(downloads) >= 3 && PEEK(loads) >= 2 * RACE_SLOTS &&
           PEEK(allocations) >= 2000 && PEEK(stalls) >= 5 && PEEK(hang_ups) >= 5 && PEEK(goodbyes) >= 2 &&
           PEEK(interruptions) >= 4;
}

static bool has_a_stream(void)
{
    return streams_count() > 0;
}

static bool has_no_streams(void)
{
    return streams_count() == 0 && !allocation_stream_is_open();
}

static void race(void)
{
    void *(*const jobs[])(void *) = { compile,       compile,       compile,   allocate,  allocate, allocate,
                                      make_requests, make_requests, interrupt, dump_data, read_maps };
    pthread_t threads[COUNT_OF(jobs)];
    listener = fake_reply_listener();
    int descriptors = count_entries("/proc/self/fd");
    fake_method_count = RACE_SLOTS - 1;
    ck_assert_int_eq(requests_serve("javanames,interval=0.001,file=map", true), 0);
    requests_vm_started();

    pthread_t acceptor = start_thread(accept_replies, NULL);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        threads[i] = start_thread(jobs[i], NULL);
    await(has_seen_everything, "each kind of reply");
    await(has_a_stream, "a stream");
    requests_vm_ending();
    clock_sleep(100 * MILLISECOND);
    finished = true;
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        pthread_join(threads[i], NULL);

    /* The first may have given up on a busy agent. */
    requests_vm_ending();
    await(has_no_streams, "the streams to end");
    deserted = true;
    pthread_join(acceptor, NULL);
    ck_assert_int_eq(count_entries("/proc/self/fd"), descriptors);
    ck_assert_int_eq(count_entries("."), 2); /* map and reply */

    struct wire_status status;
    table_stop();
    table_describe(&status);
    ck_assert_uint_eq(status.memory, 0);
}

TEST(events_requests_streams_stops_and_shutdown_race)
{
    race();
}

TEST(they_race_in_a_table_at_its_memory_cap)
{
    limits = "maxmem=128k,";
    race();
}
