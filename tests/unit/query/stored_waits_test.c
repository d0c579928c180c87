#include "agent/shared/clock.h"
#include "attach/query/frame_filter.h"
#include "attach/query/long_waits.h"
#include "attach/query/sample_counts.h"
#include "attach/store/wait_fields.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

static void begin(void)
{
    fake_wall_recording_begin();
    fake_method(0, 0x1000, "Cart.total", "Item.price");
    fake_method(0, 0x2000, "Stock.load", "Row.parse");
    fake_native(0, 0x10000, "futex_wait", "/lib/libc.so");
    fake_thread_name(0, 7, "waiter");
    fake_thread_name(0, 8, "owner");
    fake_wait((struct raw_sample){
        .time = fake_ms(0), fake_span(0, 1), .thread = { 8 }, .weight = 1, FAKE_CHAIN(0x1008) });
}

static void put_frames(FILE *out, const struct frame *frames)
{
    for (size_t i = 0; i < arrlenu(frames); i++)
        fprintf(out, " %s", frames[i].name);
}

/* A line for each sample of the waiter. */
static void describe(void *out, const struct sample *sample)
{
    if (sample->tid != 7)
        return;
    const struct holder *holder = sample_holder(sample);
    fprintf(out, "%u", (unsigned)sample->weight);
    put_frames(out, sample->frames);
    if (holder) {
        fprintf(out, ", held by %s, %s:", holder->thread, sample_state_name(holder->state));
        put_frames(out, holder->frames);
    }
    fputc('\n', out);
}

static const char *described(struct recording *recording)
{
    static char text[1024];
    struct error err;
    *text = '\0';
    FILE *out = fmemopen(text, sizeof(text), "w");
    ck_assert_int_eq(samples_pass_named(recording, describe, out, &err), 0);
    fclose(out);
    return text;
}

TEST(a_sample_gives_back_its_span_its_wait_and_its_holder)
{
    begin();
    const struct time_span wait = { fake_ms(0) - 36 * SECOND + 7000, 38 * SECOND + 51000 };
    fake_wait((struct raw_sample){ .time = fake_ms(500),
                                   fake_span(2000, 4000),
                                   wait,
                                   { 8, STATE_DISK, FAKE_CHAIN(0x10010, 0x2018) },
                                   .thread = { 7 },
                                   STATE_LOCK,
                                   1500,
                                   FAKE_CHAIN(0x1008) });
    fake_wait((struct raw_sample){ .time = fake_ms(5000),
                                   fake_span(4000, 4010),
                                   .holder = { 8, STATE_PAUSE },
                                   .thread = { 7 },
                                   STATE_LOCK,
                                   10,
                                   FAKE_CHAIN(0x1008) });
    struct recording *recording = fake_recording_open();
    ck_assert_str_eq(described(recording),
                     "1500 Cart.total, held by owner, waiting for a disk: futex_wait Row.parse Stock.load\n"
                     "10 Cart.total, held by owner, paused by the JVM:\n");
    struct samples *samples = samples_open(recording);
    const struct sample *sample = samples_next(samples);
    ck_assert(sample->wait.length == 0 && !sample_holder(sample));
    sample = samples_next(samples);
    ck_assert(sample->time == fake_ms(500) && sample->span.start == fake_ms(2000) &&
              sample->span.length == 2 * SECOND);
    ck_assert(sample->wait.start == wait.start && sample->wait.length == wait.length);
    samples_close(samples);

    sample_counts_take(recording, 0);
    ck_assert_uint_gt(
        history_find_until(recording->histories, 0x2018, fake_ms(500), &(uint64_t){ 0 })->samples, 0);
}

static void add_weight(void *sum, const struct sample *sample)
{
    *(uint64_t *)sum += sample->tid == 7 ? sample->weight : 0;
}

static uint64_t weight_between(struct recording *recording, uint64_t from, uint64_t to)
{
    uint64_t sum = 0;
    struct error err;
    recording->selection = (struct selection){ from, to };
    ck_assert_int_eq(samples_pass_named(recording, add_weight, &sum, &err), 0);
    return sum;
}

TEST(a_wait_is_cut_to_the_range_and_adjacent_ranges_add_up)
{
    begin();
    fake_wait((struct raw_sample){
        .time = fake_ms(9000), fake_span(0, 3000), .thread = { 7 }, STATE_IDLE, 3000, FAKE_CHAIN(0x1008) });
    fake_wait((struct raw_sample){
        .time = fake_ms(100), fake_span(3000, 5000), .thread = { 7 }, STATE_DISK, 7, FAKE_CHAIN(0x1008) });
    fake_wait((struct raw_sample){
        .time = fake_ms(100), fake_span(5000, 5010), .thread = { 7 }, STATE_DISK, 990, FAKE_CHAIN(0x1008) });
    struct recording *recording = fake_recording_open();
    ck_assert_uint_eq(weight_between(recording, fake_ms(1000), fake_ms(1200)), 200);
    ck_assert_uint_eq(weight_between(recording, fake_ms(5005), 0), 495);
    ck_assert_uint_eq(weight_between(recording, fake_ms(6000), 0), 0);
    uint64_t sum = 0;
    for (uint64_t from = fake_ms(0), to; from < fake_ms(5100); from = to)
        sum += weight_between(recording, from, to = from + 1 + random_below(400 * MILLISECOND));
    ck_assert_uint_eq(sum, 3997);
}

TEST(lock_takes_waits_of_wall_with_or_without_a_class_or_a_stack)
{
    begin();
    struct raw_sample waits[] = { { .holder = { 8, STATE_RUNNING, FAKE_CHAIN(0x2008) },
                                    FAKE_CHAIN(fake_class("Stock"), 0x10010, 0x1008) },
                                  { .holder = { 8, STATE_RUNNING, FAKE_CHAIN(0x2008) },
                                    FAKE_CHAIN(0x10010, 0x10020, 0x1008) },
                                  { FAKE_CHAIN(fake_marker(NO_STACK)) },
                                  { FAKE_CHAIN(0x10010, 0x10020) } };
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        waits[i].time = fake_ms(100);
        waits[i].span = fake_span(0, 100);
        waits[i].thread.id = 7;
        waits[i].state = STATE_LOCK;
        waits[i].weight = 10;
        fake_wait(waits[i]);
    }
    struct recording *recording = fake_recording_open();
    ck_assert_uint_eq(sample_counts_take(recording, 0).of[EVENT_WALL].without_stack, 10);
    recording->selection.from = fake_ms(50);
    ck_assert(recorded_events_choose(recording, "lock"));
    ck_assert_str_eq(described(recording), "5 Stock Cart.total, held by owner, running: Stock.load\n"
                                           "5 Cart.total, held by owner, running: Stock.load\n"
                                           "5 [no stack]\n"
                                           "5 futex_wait futex_wait\n");
}

TEST(all_pieces_of_a_long_wait_count_as_long_and_no_other_wait_does)
{
    const struct {
        pid_t tid;
        unsigned from, to, wait_start;
    } pieces[] = { { 7, 0, 1000, 0 },
                   { 7, 1000, 2500, 0 },
                   { 7, 2500, 4499, 2500 },
                   { 8, 2500, 5000, 2500 },
                   { 7, 5000, 7000, 5000 } };
    begin();
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        fake_wait((struct raw_sample){ .time = fake_ms(pieces[i].to) + 777 * i,
                                       fake_span(pieces[i].from, pieces[i].to),
                                       fake_span(pieces[i].wait_start, pieces[i].to),
                                       .thread = { pieces[i].tid },
                                       STATE_DISK,
                                       pieces[i].to - pieces[i].from,
                                       FAKE_CHAIN(0x1008) });
    fake_wait((struct raw_sample){ .time = fake_ms(7000),
                                   fake_span(7000, 9999),
                                   .thread = { 7 },
                                   STATE_RUNNING,
                                   2999,
                                   FAKE_CHAIN(0x1008) });
    struct recording *recording = fake_recording_open();
    struct long_waits *waits = recording->selection.long_waits = must_calloc(1, sizeof(*waits));
    waits->least = 2 * SECOND;
    long_waits_find(waits, &recording->perf);
    ck_assert_str_eq(described(recording), "1000 Cart.total\n1500 Cart.total\n2000 Cart.total\n");
    recording->selection.to = fake_ms(200);
    ck_assert_str_eq(described(recording), "200 Cart.total\n");
    long_waits_free(waits);
}

TEST(a_stack_needs_each_wanted_frame_and_no_unwanted_one_of_its_own)
{
    begin();
    const struct raw_sample waits[] = {
        { .weight = 1, FAKE_CHAIN(0x1018, 0x2008) },
        { .weight = 2, FAKE_CHAIN(0x1008, 0x2008) },
        { .weight = 3, FAKE_CHAIN(0x10010, 0x1018, 0x2008) },
        { .holder = { 8, STATE_RUNNING, FAKE_CHAIN(0x2008) }, .weight = 4, FAKE_CHAIN(0x1018) }
    };
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        struct raw_sample wait = waits[i];
        wait.time = fake_ms(1);
        wait.thread.id = 7;
        fake_wait(wait);
    }
    struct recording *recording = fake_recording_open();
    struct frame_filter *filter = recording->selection.frames = must_calloc(1, sizeof(*filter));
    const char *const patterns[] = { "^Item\\.", "load$", "futex|waiter" };
    for (; filter->count < COUNT_OF(patterns); filter->count++)
        ck_assert_int_eq(regcomp(&filter->patterns[filter->count], patterns[filter->count], REG_EXTENDED), 0);
    filter->required = 3;
    ck_assert_str_eq(described(recording), "1 Item.price Cart.total Stock.load\n");
    frame_filter_free(filter);
}

TEST(stacks_too_deep_for_a_record_are_cut_and_the_wait_is_kept)
{
    static uint64_t chain[9000] = { (uint64_t)PERF_CONTEXT_USER };
    for (size_t i = 1; i < COUNT_OF(chain); i++)
        chain[i] = 0x1008;
    begin();
    fake_wait((struct raw_sample){ .time = fake_ms(9),
                                   fake_span(0, 10),
                                   fake_span(0, 10),
                                   { 8, STATE_DISK, chain, COUNT_OF(chain) },
                                   .thread = { 7 },
                                   STATE_LOCK,
                                   10,
                                   chain,
                                   COUNT_OF(chain) });
    struct samples *samples = samples_open(fake_recording_open());
    samples_next(samples);
    const struct sample *sample = samples_next(samples);
    ck_assert(arrlen(sample->sites) > 8000 && sample->wait.length == 10 * MILLISECOND);
    ck_assert_int_eq(sample_holder(sample)->state, STATE_DISK);
    samples_close(samples);
}

TEST(damaged_fields_never_lead_outside_their_record)
{
    const struct perf_event_attr attr = event_type_attr(EVENT_LOCK, 99);
    for (int i = 0; i < 20000; i++) {
        uint64_t record[4];
        for (size_t at = 0; at < sizeof(record); at++)
            ((uint8_t *)record)[at] = (uint8_t)random_below(i % 2 ? 256 : 5);
        memcpy(record, &(struct perf_event_header){ .size = sizeof(record) }, sizeof(*record));
        struct wait_fields fields =
            wait_fields_read((struct perf_event_header *)record,
                             &(struct perf_sample){ &attr, .time = SECOND, .user_part_end = record + 1 });
        if (fields.holder_chain_size > 2 || fields.holder_state >= STATE_COUNT ||
            fields.span.start + fields.span.length < fields.span.start)
            ck_abort_msg("round %d", i);
    }
}
