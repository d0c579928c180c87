#include "agent/shared/clock.h"
#include "attach/events/pauses/late_suspect.h"
#include "attach/events/pauses/pause_tally.h"
#include "attach/events/pauses/safepoint_trace.h"
#include "tests/unit/support.h"

/* A made-up libjvm.so, whose addresses are our own. */
static struct {
    char texts[6][CONSTANT_TEXT_MAX];
    const char *names[2];
    const char *cause_counter[8], *other_counter[8];
    uint32_t type;
    uint8_t code[8];
} library = { { "ThreadDump", "ParallelGCSystemGC", "System.gc()", "No GC", "Executing VM operation: %s",
                "HandshakeAllThreads" } };

enum { DUMP, COLLECT, SYSTEM_GC, NO_GC, FORMAT, HANDSHAKE };

#define AT(object) ((uint64_t)(uintptr_t)(object))

static bool read_library(const struct jvm_memory *memory, uint64_t address, void *out, size_t size)
{
    (void)memory;
    uint64_t offset = address - AT(&library);
    if (offset > sizeof(library) - size)
        return false;
    memcpy(out, (const char *)&library + offset, size);
    return true;
}

static const struct jvm_memory memory = { read_library };
static struct constant_texts texts = { &memory };
static struct safepoint_symbols symbols;
static struct safepoint_counters counters;
static struct safepoint_trace trace = { &symbols, &counters, &texts };

/* The code ends in `mov %esi, type(%rip)`, after this byte. */
static void load_library(bool has_tracing, uint8_t before)
{
    int32_t distance = (int32_t)(AT(&library.type) - AT(library.code + sizeof(library.code)));
    memcpy(library.code, (uint8_t[]){ 0, before, 0x89, 0x35 }, 4);
    memcpy(library.code + 4, &distance, sizeof(distance));
    library.names[0] = library.texts[DUMP];
    library.names[1] = library.texts[COLLECT];
    library.cause_counter[4] = "the counter's text";
    counters.cause = AT(library.cause_counter[4]);
    symbols = (struct safepoint_symbols){ .operation_names = AT(library.names),
                                          .operation_type = has_tracing ? AT(&library.type) : 0,
                                          .end_time = has_tracing };
    constant_texts_free(&texts);
}

static bool hit(int kind, uint64_t time)
{
    return safepoint_trace_take(&trace, &(struct hit){ kind, time });
}

static void hit_with(int kind, uint64_t di, uint64_t si, uint64_t dx)
{
    struct hit hit = { kind, 0, AT(library.code + sizeof(library.code)),
                       .registers = { [HIT_DI] = di, [HIT_SI] = si, [HIT_DX] = dx } };
    ck_assert(!safepoint_trace_take(&trace, &hit));
}

static void reach(uint64_t type)
{
    hit_with(HIT_TYPE, 0, type, 0);
    ck_assert(!hit(HIT_END_TIME, 10) && !hit(HIT_STATE, 11) && !hit(HIT_STATE, 30));
}

TEST(a_safepoint_gets_the_operation_and_the_cause_of_its_own_hits)
{
    load_library(true, 0xc8);
    reach(1);
    hit_with(HIT_CAUSE, AT(library.other_counter), AT(library.texts[DUMP]), 0);
    hit_with(HIT_CAUSE, AT(library.cause_counter), AT(library.texts[SYSTEM_GC]), 0);
    hit_with(HIT_CAUSE, AT(library.cause_counter), AT(library.texts[NO_GC]), 0);
    ck_assert(!hit(HIT_STATE, 70) && hit(HIT_END_TIME, 75));
    ck_assert(trace.pause.asked == 10 && trace.pause.reached == 30 && trace.pause.ended == 75);
    ck_assert_str_eq(trace.pause.operation, "ParallelGCSystemGC");
    ck_assert_str_eq(trace.pause.cause, "System.gc()");

    reach(0);
    ck_assert(!hit(HIT_STATE, 70) && hit(HIT_END_TIME, 75));
    ck_assert_str_eq(trace.pause.operation, "ThreadDump");
    ck_assert_ptr_null(trace.pause.cause);
}

TEST(a_store_that_may_be_from_another_register_names_no_operation)
{
    load_library(true, 0x44);
    reach(1);
    ck_assert_str_eq(trace.pause.operation, "");
}

TEST(hits_on_both_sides_of_a_loss_make_no_pause)
{
    load_library(true, 0xc8);
    reach(1);
    ck_assert(!hit(HITS_LOST, 0) && !hit(HIT_STATE, 70) && !hit(HIT_END_TIME, 75));
    reach(0);
    ck_assert(!hit(HIT_STATE, 70) && hit(HIT_END_TIME, 75));
}

static const char *next_old_operation(void)
{
    ck_assert(!hit(HIT_BEGIN, 1) && !hit(HIT_STATE, 2) && !hit(HIT_STATE, 3) && hit(HIT_STATE, 4));
    return trace.pause.operation;
}

TEST(an_old_jvm_lends_no_name_to_a_safepoint_without_an_operation)
{
    load_library(false, 0);
    hit(HITS_LOST, 0);
    ck_assert_ptr_null(next_old_operation());
    hit_with(HIT_MARK, 0, AT(library.texts[FORMAT]), AT(library.texts[DUMP]));
    ck_assert_str_eq(next_old_operation(), "ThreadDump");
    ck_assert_str_eq(next_old_operation(), "no vm operation");
    hit_with(HIT_MARK, 0, AT(library.texts[FORMAT]), AT(library.texts[HANDSHAKE]));
    ck_assert_str_eq(next_old_operation(), "no vm operation");
}

TEST(counters_give_a_cause_only_to_a_single_collection)
{
    struct pause_tally tally = { .since = 1000 };
    struct jvm_pause pause;
    struct counter_reading reading = { 2000, 1, 10, 200, 1, .last_cause = "System.gc()" };
    ck_assert(pause_tally_advance(&tally, &reading, &pause));
    ck_assert(pause.is_coarse && pause.count == 1);
    ck_assert(pause.asked == 1400 && pause.reached == 1410 && pause.ended == 1600);
    ck_assert_str_eq(pause.cause, "System.gc()");

    reading = (struct counter_reading){ 3000, 2, 20, 300, 1, .last_cause = "System.gc()" };
    ck_assert(pause_tally_advance(&tally, &reading, &pause) && pause.count == 1 && !pause.cause);
    reading = (struct counter_reading){ 4000, 5, 30, 400, 2, .last_cause = "System.gc()" };
    ck_assert(pause_tally_advance(&tally, &reading, &pause) && pause.count == 3 && !pause.cause);
}

TEST(a_pause_across_several_readings_is_counted_once_and_covers_them)
{
    struct pause_tally tally = { .since = 1000 };
    struct jvm_pause pause;
    ck_assert(!pause_tally_advance(&tally, &(struct counter_reading){ 2000, 1 }, &pause));
    ck_assert(!pause_tally_advance(&tally, &(struct counter_reading){ 3000, 1, 1500 }, &pause));
    ck_assert(pause_tally_advance(&tally, &(struct counter_reading){ 4000, 1, 1500, 1900 }, &pause));
    ck_assert(pause.count == 1 && pause.asked == 1500 && pause.reached == 3000 && pause.ended == 3400);
    ck_assert(!pause_tally_advance(&tally, &(struct counter_reading){ 5000, 1, 1500, 1900 }, &pause));
    ck_assert(!pause_tally_advance(&tally, &(struct counter_reading){ 6000, 2, 1500, UINT64_MAX }, &pause));
}

TEST(a_newer_jvm_counts_the_time_to_reach_a_safepoint_apart)
{
    struct pause_tally tally = pause_tally_at(&(struct counter_reading){ 1000, .total_lacks_reach = true });
    struct jvm_pause pause;
    for (uint64_t i = 1; i <= 2; i++) {
        struct counter_reading reading = { 1000 + 1000 * i, i, 300 * i, 20 * i };
        ck_assert(pause_tally_advance(&tally, &reading, &pause));
        ck_assert(pause.reached - pause.asked == 300 && pause.ended - pause.asked == 320);
    }
}

TEST(the_counters_take_over_from_exact_pauses_without_adding_or_losing_one)
{
    struct jvm_pause pause;
    for (uint64_t total = 900; total <= 1100; total += 200) {
        struct pause_tally tally = { 10, 100, 1000, .since = 5000 }, other = tally;
        struct counter_reading reading = { 9000, 10, 90, total, 4, .last_cause = "System.gc()" };
        pause_tally_take_over(&tally, &reading);
        ck_assert(!pause_tally_advance(&tally, &reading, &pause));

        reading.count++;
        pause_tally_take_over(&other, &reading);
        ck_assert(pause_tally_advance(&other, &reading, &pause) && pause.count == 1 && !pause.cause);
    }
}

TEST(a_long_pause_that_the_counters_show_late_is_not_stored_again)
{
    struct pause_tally tally = { 0 };
    struct jvm_pause pause = { .ended = 50 * MILLISECOND, .count = 1 };
    pause_tally_add(&tally, &pause);
    pause_tally_take_over(&tally, &(struct counter_reading){ 51 * MILLISECOND, 1 });
    struct counter_reading later = { 90 * MILLISECOND, 1, 0, 50 * MILLISECOND };
    ck_assert(!pause_tally_advance(&tally, &later, &pause));
}

/* For a sample at this time, in a delay from 100 ms to reached. */
static pid_t blamed(uint64_t pc, uint64_t time, uint64_t reached)
{
    struct code_cache code = { .heaps = { { .start = 0x1000, .end = 0x2000 } }, .heap_count = 1 };
    struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK };
    struct raw_sample sample = { .time = time * MILLISECOND,
                                 .thread = { 7 },
                                 .weight = 20 * MILLISECOND,
                                 .chain = (uint64_t[]){ PERF_CONTEXT_USER, pc, 0x1800 },
                                 .chain_size = 3,
                                 .kernel = &(struct kernel_sample){ .fields.attr = &clock } };
    struct late_suspect suspect = { 0 };
    late_suspect_note(&suspect, &code, &sample, 100 * MILLISECOND);
    pid_t id = late_suspect_judge(&suspect, 100 * MILLISECOND, reached * MILLISECOND).id;
    late_suspect_clear(&suspect);
    return id;
}

TEST(only_java_code_near_the_end_of_a_long_delay_is_blamed)
{
    ck_assert_int_eq(blamed(0x1100, 390, 400), 7);
    ck_assert_int_eq(blamed(0x9000, 390, 400), 0);
    ck_assert_int_eq(blamed(0x1100, 100, 400), 0);
    ck_assert_int_eq(blamed(0x1100, 250, 400), 0);
    ck_assert_int_eq(blamed(0x1100, 104, 105), 0);
}
