#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/query/sample_counts.h"
#include "attach/query/timeline_selection.h"
#include "attach/store/segments/segment_packing.h"
#include "attach/store/segments/segment_repair.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

#define PATH "perf.data.java/" TIMELINE_FILE
#define FIRST_PAUSE "100-105-130 G1Collect (Allocation Failure) x1, 30 in range\n"
#define SECOND_PAUSE                                                                                         \
    "200-290-300 Cleanup () x1, 100 in range, held up by counter: memcpy Item.price Cart.total\n"
#define THIRD_PAUSE "400-401-420  () x7 coarse, 20 in range\n"
#define READING "0-1000 heap 5000, no RSS, pool-* by pool-2 900\n"

static unsigned ms_of(uint64_t time)
{
    return (unsigned)((time - fake_ms(0)) / MILLISECOND);
}

static void describe_pause(void *out, const struct selected_pause *selected)
{
    const struct jvm_pause *pause = &selected->pause;
    fprintf(out, "%u-%u-%u %s (%s) x%u%s, %u in range", ms_of(pause->asked), ms_of(pause->reached),
            ms_of(pause->ended), pause->operation, pause->cause, pause->count,
            pause->is_coarse ? " coarse" : "", (unsigned)(selected->length_in_range / MILLISECOND));
    if (selected->late)
        fprintf(out, ", held up by %s:", selected->late->thread);
    for (size_t i = 0; selected->late && i < arrlenu(selected->late->frames); i++)
        fprintf(out, " %s", selected->late->frames[i].name);
    fputc('\n', out);
}

static void describe_reading(void *out, const struct gauge_reading *reading)
{
    fprintf(out, "%u-%u heap %u, %s", ms_of(reading->since), ms_of(reading->time),
            (unsigned)reading->values[GAUGE_HEAP_USED],
            reading->values[GAUGE_RSS] == GAUGE_UNKNOWN ? "no RSS" : "RSS");
    for (size_t i = 0; i < reading->pool_count; i++)
        fprintf(out, ", %s by %s %u", reading->pools[i].pool, reading->pools[i].thread,
                (unsigned)reading->pools[i].bytes);
    fputc('\n', out);
}

/* A later library has taken that address by the second pause. */
static void check_sample(void *out, const struct sample *sample)
{
    (void)out;
    ck_assert_str_eq(sample->frames->name, "read");
}

static const char *described(struct recording *recording)
{
    static char text[1024];
    struct error err;
    *text = '\0';
    FILE *out = fmemopen(text, sizeof(text), "w");
    const struct sample_sink sink = {
        .take = check_sample, .context = out, .take_pause = describe_pause, .take_reading = describe_reading
    };
    ck_assert_int_eq(samples_pass_to(recording, &sink, &err), 0);
    fclose(out);
    return text;
}

static struct recording *record(void)
{
    fake_recording_begin();
    fake_method(0, 0x1000, "Cart.total", "Item.price");
    fake_native(0, 0x10000, "read", "/lib/libc.so");
    fake_native(150, 0x10000, "memcpy", "/lib/libother.so");
    fake_thread_name(0, 7, "counter");
    fake_sample(10, FAKE_PID, 0x10010);
    fake_pause((struct jvm_pause){ 0, fake_ms(200), fake_ms(290), fake_ms(300), "Cleanup",
                                   .late = { 7, .time = fake_ms(250), FAKE_CHAIN(0x10010, 0x1018) } });
    fake_pause(
        (struct jvm_pause){ 0, fake_ms(100), fake_ms(105), fake_ms(130), "G1Collect", "Allocation Failure" });
    fake_pause(
        (struct jvm_pause){ 99, fake_ms(400), fake_ms(401), fake_ms(420), .is_coarse = true, .count = 7 });
    struct gauge_reading reading = gauge_reading_unknown(0, fake_ms(0), fake_ms(1000));
    reading.values[GAUGE_HEAP_USED] = 5000;
    reading.pools[reading.pool_count++] = (struct pool_allocation){ "pool-*", "pool-2", 900 };
    fake_reading(reading);
    return fake_recording_open();
}

static struct recording *reopen(struct recording *recording)
{
    struct error err;
    recording_close(recording);
    ck_assert_int_eq(recording_open(recording, "perf.data", &err), 0);
    return recording;
}

static void cut_off(off_t bytes)
{
    struct stat status;
    ck_assert(stat(PATH, &status) == 0 && truncate(PATH, status.st_size - bytes) == 0);
}

TEST(pauses_and_readings_come_back_in_order_of_time)
{
    struct recording *recording = record();
    ck_assert_str_eq(described(recording), FIRST_PAUSE SECOND_PAUSE THIRD_PAUSE READING);
    ck_assert(recording->about.has_timeline && !recording->about.caveats);
}

TEST(the_selection_chooses_pauses_and_readings)
{
    struct recording *recording = record();
    recording->selection = (struct selection){ fake_ms(110), fake_ms(200) };
    ck_assert_str_eq(described(recording),
                     "100-105-130 G1Collect (Allocation Failure) x1, 20 in range\n" READING);
    recording->selection = (struct selection){ fake_ms(1000) };
    ck_assert_str_eq(described(recording), "");
    recording->selection = (struct selection){ .jvm = 99 };
    ck_assert_str_eq(described(recording), THIRD_PAUSE);
}

TEST(pruning_keeps_the_inlining_of_a_late_thread)
{
    struct recording *recording = record();
    sample_counts_take(recording, 0);
    recording_prune(recording);
    ck_assert_ptr_nonnull(strstr(described(reopen(recording)), SECOND_PAUSE));
}

TEST(a_damaged_timeline_gives_its_whole_records_and_a_caveat)
{
    struct recording *recording = record();
    cut_off(40);
    ck_assert_str_eq(described(reopen(recording)), FIRST_PAUSE SECOND_PAUSE THIRD_PAUSE);
    ck_assert_str_eq(recording->about.caveats[0], LOST_TIMELINE_CAVEAT);
    write_file(PATH, "something else", 14);
    ck_assert_str_eq(described(reopen(recording)), "");
    ck_assert_int_eq(arrlen(recording->about.caveats), 1);
}

TEST(only_a_recording_that_was_made_with_a_timeline_misses_it)
{
    struct recording *recording = record();
    ck_assert_int_eq(unlink(PATH), 0);
    ck_assert_int_eq(about_store(&recording->about, recording->store), 0);
    ck_assert(reopen(recording)->has_lost_timeline);
    ck_assert_int_eq(unlink("perf.data.java/" ABOUT_FILE), 0);
    ck_assert(!reopen(recording)->has_lost_timeline && !recording->about.has_timeline);
}

TEST(a_segments_timeline_is_whole_while_it_grows_and_once_it_is_repaired_and_packed)
{
    struct recording *recording = record();
    struct stat before, after;
    cut_off(32);
    write_file("perf.data.java/" PENDING_FILE, "", 0);
    ck_assert(!reopen(recording)->has_lost_timeline && stat(PATH, &before) == 0);
    segment_repair_names(recording->store, fake_ms(2000));
    segment_pack_names(recording->store);
    store_remove_file(recording->store, PENDING_FILE);
    ck_assert(stat(PATH, &after) == 0 && after.st_size < before.st_size);
    ck_assert_str_eq(described(reopen(recording)), FIRST_PAUSE SECOND_PAUSE THIRD_PAUSE READING);
    ck_assert(!recording->has_lost_timeline);
    store_remove(recording->store);
    ck_assert_int_eq(count_entries("."), 0);
}
