/* A stand-in for the recorder drives the output on made-up time, and on a made-up disk. */
#include <fcntl.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/perf/writer.h"
#include "attach/record/output.h"
#include "attach/store/segments/segment_list.h"
#include "tests/unit/support.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define KIB ((uint64_t)1024)
#define MIB (KIB * KIB)
#define SAMPLE_SIZE (16 * KIB)

static struct output *output;
static struct perf_header header;
static struct perf_writer writer;
static struct about about;
static uint64_t room = UINT32_MAX, last_sample, samples_taken, names_ended;
static bool is_namer_stuck;
static char *said;

/* The segments in the directory. Valid until the next call. */
static struct kept {
    uint64_t position, start, end, samples, size, data_size;
    bool is_pending, is_cut;
} * kept;

static size_t list_kept(void)
{
    int directory = open("kept", O_RDONLY);
    struct segment *segments = segment_list(directory, "kept", NULL);
    arrfree(kept);
    for (size_t i = 0; i < arrlenu(segments); i++) {
        struct store *store = store_open_in(directory, segments[i].path);
        struct about stored = { 0 };
        struct perf_file_head head = { 0 };
        int fd = store_open_file(store, SAMPLES_FILE, O_RDONLY);
        (void)!read(fd, &head, sizeof(head));
        about_load(&stored, store);
        arrput(kept, ((struct kept){ segments[i].position, stored.start, stored.end, stored.samples,
                                     store_size(store), head.data.size, store_has_file(store, PENDING_FILE),
                                     stored.caveats && strstr(stored.caveats[0], "disk was full") }));
        about_free(&stored);
        close(fd);
        store_close(store);
    }
    segment_list_free(segments);
    close(directory);
    return arrlenu(kept);
}

static uint64_t size_kept(void)
{
    uint64_t size = 0;
    for (size_t i = 0, count = list_kept(); i < count; i++)
        size += kept[i].size;
    return size;
}

static uint64_t free_space(int directory)
{
    (void)directory;
    uint64_t size = room == UINT32_MAX ? 0 : size_kept();
    return room > size ? room - size : 0;
}

static void say(const char *text)
{
    append_bytes(&said, text, strlen(text) + 1);
}

static int times_said(const char *part)
{
    int count = 0;
    for (size_t at = 0; at < arrlenu(said); at += strlen(said + at) + 1)
        count += strstr(said + at, part) != NULL;
    return count;
}

static void begin_files(uint64_t start)
{
    about_free(&about);
    about.start = start;
    writer = (struct perf_writer){ store_create_file(output->store, SAMPLES_FILE), &header };
    ck_assert_int_ge(writer.fd, 0);
}

static void end_files(uint64_t end)
{
    ck_assert(perf_writer_finish(&writer) == 0 && close(writer.fd) == 0);
    about.end = end;
    ck_assert_int_eq(output->end(output, &about), 0);
}

static void start_keeping(struct keeping keeping)
{
    static const struct segment_ports ports = { &fake_clock, free_space };
    const struct perf_event_attr attr = { .size = sizeof(attr) };
    struct error err;
    if (!header.events)
        perf_header_add_event(&header, (const char *)&attr, sizeof(attr), NULL, 0);
    ck_assert_int_eq(segments_output_open(&output, "kept", &keeping, &ports, say, &err), 0);
    names_ended = 0;
    begin_files(output->start(output));
}

/* One sample, a tick, and a turn if one is due. */
static void step(uint64_t time)
{
    static struct {
        struct perf_event_header head;
        char rest[SAMPLE_SIZE - sizeof(struct perf_event_header)];
    } sample = { { PERF_RECORD_SAMPLE, 0, SAMPLE_SIZE } };
    struct error err;
    last_sample = fake_time;
    fake_time += time;
    about.all_samples = ++about.samples;
    samples_taken++;
    if (free_space(-1) < SAMPLE_SIZE)
        ck_assert_int_eq(output->check_write(output, -ENOSPC), 0);
    else
        perf_writer_add(&writer, &sample, sizeof(sample));
    perf_writer_publish(&writer);
    uint64_t size = writer.head.data.size;
    output->tick(output, &(struct output_progress){
                             size, { size, last_sample, about.samples, about.samples }, names_ended });
    if (!output->is_due(output, fake_time))
        return;
    end_files(fake_time);
    names_ended += !is_namer_stuck;
    ck_assert_int_eq(output->begin(output, fake_time, &err), 0);
    begin_files(fake_time);
}

static void record_for(uint64_t time, uint64_t step_time)
{
    for (uint64_t end = fake_time + time; fake_time < end;)
        step(step_time);
}

/* Returns the number of segments that are left. */
static size_t stop_keeping(void)
{
    struct error err;
    end_files(fake_time + 1);
    ck_assert_int_eq(output->finish(output, &err), 0);
    output->close(output);
    return list_kept();
}

TEST(segments_have_their_length_with_no_gap_and_no_overlap_however_late_each_end_is)
{
    uint64_t began = fake_time, samples = 0;
    start_keeping((struct keeping){ HOUR, 10 * SECOND, UINT32_MAX });
    while (fake_time < began + 205 * SECOND)
        step(MILLISECOND * (1 + random_below(3000)));
    ck_assert_uint_eq(stop_keeping(), 21);
    for (size_t i = 0; i < 21; i++) {
        ck_assert_uint_eq(kept[i].start, i ? kept[i - 1].end : began);
        ck_assert_uint_eq(kept[i].position - kept[0].position, kept[i].start - began);
        ck_assert_uint_lt(kept[i].start - (began + i * 10 * SECOND), 3 * SECOND);
        samples += kept[i].samples;
    }
    ck_assert_uint_eq(samples, samples_taken);
    ck_assert_ptr_null(said);
}

TEST(a_recorder_that_was_stopped_for_long_ends_one_segment_and_is_back_on_the_grid)
{
    uint64_t began = fake_time;
    start_keeping((struct keeping){ HOUR, 10 * SECOND, UINT32_MAX });
    step(47 * SECOND);
    record_for(5 * SECOND, SECOND);
    ck_assert_uint_eq(stop_keeping(), 3);
    ck_assert_uint_eq(kept[1].start, began + 47 * SECOND);
    ck_assert_uint_eq(kept[2].start, began + 50 * SECOND);
}

TEST(the_directory_stays_within_its_size_even_if_one_segment_would_not)
{
    uint64_t most = 0;
    start_keeping((struct keeping){ HOUR, HOUR, 4 * MIB });
    for (int i = 0; i < 600; i++) {
        step(SECOND / 2);
        most = size_kept() > most ? size_kept() : most;
    }
    ck_assert_uint_le(most, 4 * MIB);
    ck_assert_uint_gt(most, 3 * MIB);
    ck_assert_uint_ge(stop_keeping(), 3);
    ck_assert_uint_gt(kept[0].start, 2 * MINUTE);
    ck_assert_uint_eq(kept[0].data_size, MIB + SAMPLE_SIZE);
}

TEST(a_segment_goes_once_all_of_it_is_too_old_and_a_restart_goes_on_counting)
{
    const struct keeping keeping = { 5 * MINUTE, MINUTE, UINT32_MAX };
    start_keeping(keeping);
    for (uint64_t began = fake_time; fake_time < began + 12 * MINUTE;) {
        step(10 * SECOND);
        list_kept();
        if (fake_time > began + 5 * MINUTE)
            ck_assert(kept[0].start < fake_time - 5 * MINUTE && kept[0].end >= fake_time - 5 * MINUTE);
    }
    step(10 * SECOND);
    ck_assert_uint_eq(stop_keeping(), 6);
    fake_time += 3 * MINUTE;
    start_keeping(keeping);
    step(SECOND);
    ck_assert_uint_eq(stop_keeping(), 4);
    ck_assert_uint_eq(kept[3].position - kept[2].position, 3 * MINUTE + 10 * SECOND);
}

TEST(a_segment_is_handed_on_only_when_its_names_are_written)
{
    start_keeping((struct keeping){ HOUR, MINUTE, UINT32_MAX });
    is_namer_stuck = true;
    record_for(2 * MINUTE + 10 * SECOND, 10 * SECOND);
    ck_assert(list_kept() == 3 && kept[0].is_pending && kept[1].is_pending);
    names_ended = 1;
    step(SECOND);
    ck_assert(list_kept() == 3 && !kept[0].is_pending && kept[1].is_pending && kept[2].is_pending);
    ck_assert(stop_keeping() == 3 && !kept[1].is_pending && !kept[2].is_pending);
}

TEST(a_disk_that_the_segments_fill_costs_the_oldest_and_no_sample_of_the_rest)
{
    room = 2 * MIB;
    start_keeping((struct keeping){ HOUR, 5 * SECOND, UINT32_MAX });
    record_for(2 * MINUTE, SECOND / 2);
    size_t count = stop_keeping();
    ck_assert_uint_ge(count, 8);
    ck_assert_uint_gt(kept[0].start, MINUTE);
    for (size_t i = 1; i < count; i++)
        ck_assert(kept[i].start == kept[i - 1].end && !kept[i].is_cut);
    ck_assert(times_said("the oldest segments go early") == 1 && times_said("") == 1);
}

TEST(a_full_disk_cuts_the_segment_back_and_recording_goes_on_when_there_is_room)
{
    start_keeping((struct keeping){ HOUR, MINUTE, UINT32_MAX });
    record_for(3 * MINUTE + 20 * SECOND, 10 * SECOND);
    uint64_t last_published = last_sample;
    room = 0;
    record_for(20 * SECOND, SECOND / 2);
    ck_assert(times_said("filled by another program") == 1 && times_said("no segment left to drop") == 1);

    room = UINT32_MAX;
    uint64_t freed = fake_time;
    record_for(10 * SECOND, SECOND / 2);
    size_t count = stop_keeping();
    ck_assert_uint_ge(count, 3);
    ck_assert_uint_le(kept[count - 2].end, last_published + 1);
    ck_assert_uint_le(kept[count - 1].start, freed + 2 * SECOND);
    ck_assert(!kept[count - 1].is_cut);
}

TEST(the_segment_in_which_a_write_fails_keeps_what_was_published)
{
    start_keeping((struct keeping){ HOUR, MINUTE, UINT32_MAX });
    record_for(3 * SECOND, SECOND);
    uint64_t last_published = last_sample;
    ck_assert_int_eq(output->check_write(output, -EIO), -EIO);
    ck_assert_int_eq(output->check_write(output, -ENOSPC), 0);
    record_for(2 * SECOND, SECOND);
    ck_assert_uint_eq(stop_keeping(), 2);
    ck_assert(kept[0].is_cut && kept[0].samples == 3 && kept[0].data_size == 3 * SAMPLE_SIZE);
    ck_assert_uint_eq(kept[0].end, last_published + 1);
    ck_assert(!kept[1].is_cut && kept[1].samples == 1);
}
