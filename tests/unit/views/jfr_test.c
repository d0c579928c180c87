/* tests/e2e/once/jfr.bats has the JDK read whole files. These tests are of what no stored recording shows. */
#include "attach/views/jfr/jfr.h"

#include <endian.h>

#include "agent/shared/clock.h"
#include "attach/views/jfr/encoding.h"
#include "attach/views/jfr/timeline.h"
#include "attach/views/jfr/waits.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

static struct jfr_chunk chunk;
static struct jfr_constants constants;
static struct jfr_waits waits;

static void begin(void)
{
    jfr_chunk_init(&chunk, 0, 0);
    jfr_constants_init(&constants, &chunk);
    jfr_constants_begin_chunk(&constants);
}

static uint64_t read_number(const char **at)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = (uint8_t) * (*at)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return number | (uint64_t)(uint8_t) * (*at)++ << 56;
}

/* Of the events of one type. The last two are right only for a type with a duration. */
struct totals {
    uint64_t count, sum, longest;
};

static struct totals totals_in(const char *at, const char *end, enum jfr_type_id type)
{
    struct totals totals = { 0 };
    for (const char *field = at; at < end; field = at) {
        at += read_number(&field);
        if (read_number(&field) != type)
            continue;
        read_number(&field);
        uint64_t duration = read_number(&field);
        totals.count++;
        totals.sum += duration;
        totals.longest = duration > totals.longest ? duration : totals.longest;
    }
    ck_assert_ptr_eq(at, end);
    return totals;
}

static struct totals totals_of(enum jfr_type_id type)
{
    jfr_waits_move_to(&waits, &chunk);
    return chunk.events ? totals_in(chunk.events, chunk.events + arrlen(chunk.events), type)
                        : (struct totals){ 0 };
}

TEST(jfr_numbers_take_at_most_nine_bytes_and_an_event_counts_its_own_size)
{
    char *out = NULL;
    jfr_put_number(&out, 300);
    jfr_put_number(&out, JFR_UNKNOWN_LONG);
    jfr_put_event_size(&out, 126);
    jfr_put_event_size(&out, 127);
    jfr_put_string(&out, "");
    static const char wanted[] = "\xac\x02\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f\x81\x01\x01";
    ck_assert_uint_eq(arrlenu(out), strlen(wanted));
    ck_assert_mem_eq(out, wanted, strlen(wanted));
    arrfree(out);
}

/* Times are in milliseconds. The methods are leaf first, and the second may be NULL. */
static void add_wait(const char *method, const char *caller, enum sample_state state, uint64_t wait_start,
                     uint64_t from, uint64_t weight)
{
    struct sample sample = { .state = state,
                             .weight = weight,
                             .span = { from * MILLISECOND, weight * MILLISECOND },
                             .wait = { wait_start * MILLISECOND, MILLISECOND } };
    arrput(sample.frames, ((struct frame){ "futex_wait", "", .kind = FRAME_KERNEL, .descriptor = "" }));
    arrput(sample.frames, ((struct frame){ method, "", .kind = FRAME_C2, .descriptor = "" }));
    if (caller)
        arrput(sample.frames, ((struct frame){ caller, "", .kind = FRAME_C2, .descriptor = "" }));
    if (state == STATE_LOCK)
        jfr_waits_add_lock(&waits, &sample, (struct jfr_sample_ids){ 1, 1 });
    else
        jfr_waits_add_wall(&waits, &constants, &sample, 1);
    arrfree(sample.frames);
}

static void assert_totals(enum jfr_type_id type, uint64_t count, uint64_t sum, uint64_t longest)
{
    struct totals totals = totals_of(type);
    ck_assert_uint_eq(totals.count, count);
    ck_assert_uint_eq(totals.sum, sum * MILLISECOND);
    ck_assert_uint_eq(totals.longest, longest * MILLISECOND);
}

TEST(the_pieces_of_a_long_wait_become_one_jfr_event)
{
    begin();
    add_wait("A.a", NULL, STATE_LOCK, 0, 0, 5);
    add_wait("A.a", NULL, STATE_LOCK, 0, 5, 995);
    add_wait("A.a", NULL, STATE_LOCK, 1100, 1100, 30);
    assert_totals(JFR_MONITOR_ENTER, 2, 1030, 1000);
}

TEST(a_wait_gets_the_jfr_type_of_its_call)
{
    begin();
    add_wait("sun.misc.Unsafe.park", NULL, STATE_LOCK, 9, 9, 1);
    add_wait("jdk.internal.vm.Continuation.yield0", "java.util.concurrent.locks.LockSupport.park", STATE_IDLE,
             0, 0, 2);
    add_wait("jdk.internal.misc.Unsafe.park", "java.lang.Thread.sleep", STATE_PINNED, 0, 0, 4);
    add_wait("java.lang.Object.wait0", NULL, STATE_OTHER_WAIT, 0, 0, 8);
    add_wait("java.lang.Object.wait0", NULL, STATE_LOCK, 0, 0, 16);
    add_wait("java.lang.Object.wait0", NULL, STATE_CPU_QUEUE, 0, 0, 32);
    add_wait("java.io.FileInputStream.read", NULL, STATE_OTHER_WAIT, 0, 0, 64);
    assert_totals(JFR_THREAD_PARK, 2, 3, 2);
    assert_totals(JFR_THREAD_SLEEP, 1, 4, 4);
    assert_totals(JFR_MONITOR_WAIT, 1, 8, 8);
    assert_totals(JFR_MONITOR_ENTER, 1, 16, 16);
}

TEST(jfr_waits_of_one_millisecond_begin_at_different_times_within_it)
{
    enum { COUNT = 500 };
    bool is_taken[MILLISECOND / 1000] = { false };
    begin();
    for (uint64_t i = 0; i < COUNT; i++)
        add_wait("A.a", NULL, STATE_LOCK, i, 0, 1);
    assert_totals(JFR_MONITOR_ENTER, COUNT, COUNT, 1);
    for (const char *at = chunk.events, *field = at; at < chunk.events + arrlen(chunk.events); field = at) {
        at += read_number(&field);
        read_number(&field);
        uint64_t microsecond = read_number(&field) / 1000;
        ck_assert(microsecond < COUNT_OF(is_taken) && !is_taken[microsecond]);
        is_taken[microsecond] = true;
    }
}

static void add_pause(const char *operation, const char *cause, uint32_t count, uint64_t length)
{
    const struct jvm_pause pause = { 1,         0,     MILLISECOND, length * MILLISECOND,
                                     operation, cause, count > 1,   count };
    jfr_add_pause(&constants, &(struct selected_pause){ pause }, 1);
}

TEST(only_single_safepoints_and_whole_collections_get_the_jdks_events)
{
    begin();
    add_pause("G1CollectFull", "System.gc()", 1, 100);
    add_pause("ZMarkStart", "", 1, 2);
    add_pause("ThreadDump", "", 1, 30);
    add_pause("", "", 9, 500);
    assert_totals(JFR_PAUSE, 4, 632, 500);
    assert_totals(JFR_VM_OPERATION, 3, 129, 99);
    assert_totals(JFR_COLLECTION_PAUSE, 2, 102, 100);
    assert_totals(JFR_COLLECTION, 1, 100, 100);
}

static const char *class_as_written(const char *name)
{
    uint32_t id = jfr_class(&chunk, name);
    return chunk.pools[JFR_CLASS].constants[id - 1].key;
}

TEST(jfr_classes_are_spelt_as_the_jvm_does_and_none_is_a_malformed_array)
{
    begin();
    ck_assert_str_eq(class_as_written("long[][]"), "[[J");
    ck_assert_str_eq(class_as_written("java.lang.String[]"), "[Ljava/lang/String;");
    ck_assert_str_eq(class_as_written("[I"), "[I");
    ck_assert_str_eq(class_as_written("[[Ljava.lang.Object\\x3b"), "[[Ljava/lang/Object;");
    ck_assert_str_eq(class_as_written("a.B.class"), "a/B.class");
    ck_assert_str_eq(chunk.pools[JFR_PACKAGE].constants[0].key, "a");
    ck_assert_str_eq(class_as_written("[odd\n"), "odd\\x0a");
    ck_assert_str_eq(class_as_written("["), "");
}

static uint32_t thread_of(pid_t id, const char *name)
{
    return jfr_thread(&constants, &(struct sample){ .pid = 1 }, id, name);
}

TEST(a_thread_keeps_its_jfr_id_across_chunks_and_no_id_is_used_again)
{
    begin();
    uint32_t thread = thread_of(7, "main"), symbol = jfr_symbol(&chunk, "one"), last = 0;
    ck_assert_uint_eq(thread_of(7 | FOREIGN_THREAD_IDS, "main"), thread);
    for (pid_t round = 1; round <= 10; round++) {
        jfr_chunk_clear(&chunk, 0);
        ck_assert_uint_lt(shlenu(chunk.pools[JFR_THREAD].constants), 20000);
        ck_assert_uint_gt(jfr_symbol(&chunk, "two"), symbol);
        ck_assert_uint_eq(thread_of(7, "main"), thread);
        ck_assert_uint_eq(chunk.pools[JFR_THREAD].count, 1);
        for (pid_t i = 0; i < 5000; i++)
            last = thread_of(round * 5000 + i, "request");
    }
    ck_assert_uint_eq(last, thread + 50000);
}

static uint64_t header_field(const char *start, size_t offset)
{
    uint64_t value;
    memcpy(&value, start + offset, sizeof(value));
    return be64toh(value);
}

TEST(a_large_recording_becomes_many_jfr_chunks_without_gaps)
{
    enum { SIZE = 8, DURATION = 40, START_TICKS = 48, HEADER_SIZE = 68, SAMPLES = 1000 };
    fake_recording_begin();
    fake_method(1, 0x1000, "a.Root.run", "a.Callee.call");
    for (unsigned i = 0; i < SAMPLES; i++)
        fake_sample(10 + i, FAKE_PID, 0x1000 + i % 0x20);
    struct recording *recording = fake_recording_open();
    struct jfr *jfr = jfr_create("out.jfr", "", 2000);
    const struct sample_sink sink = jfr_sink(jfr);
    struct error err;
    sink.begin(jfr, recording);
    ck_assert_int_eq(samples_pass_to(recording, &sink, &err), 0);
    sink.end(jfr, recording);
    ck_assert_int_eq(jfr_finish(jfr, &err), 0);
    jfr_free(jfr);

    static char bytes[1 << 20];
    FILE *file = fopen("out.jfr", "r");
    const char *end = bytes + fread(bytes, 1, sizeof(bytes), file);
    fclose(file);
    uint64_t time = recording->about.start, chunks = 0, samples = 0;
    for (const char *at = bytes; at < end; at += header_field(at, SIZE), chunks++) {
        ck_assert_str_eq(at, "FLR");
        ck_assert_uint_eq(header_field(at, START_TICKS), time);
        time += header_field(at, DURATION);
        samples += totals_in(at + HEADER_SIZE, at + header_field(at, SIZE), JFR_EXECUTION_SAMPLE).count;
    }
    ck_assert_uint_gt(chunks, 5);
    ck_assert_uint_eq(samples, SAMPLES);
    ck_assert_uint_eq(time, recording->about.end);
}
