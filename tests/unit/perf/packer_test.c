/* Compressed files, from the writer to the reader. */
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "attach/perf/reader.h"
#include "attach/perf/writer.h"
#include "tests/unit/support.h"

#define ANY_TYPE 120
#define WORDS_MAX (UINT16_MAX / 8)

static struct perf_header header;
static struct perf_writer writer;
static char *added; /* all records but the ends of rounds */

static void begin_file(bool compresses)
{
    const struct perf_event_attr attr = { .size = sizeof(attr) };
    if (!header.events)
        perf_header_add_event(&header, (const char *)&attr, sizeof(attr), NULL, 0);
    writer = (struct perf_writer){ creat("perf.data", 0600), &header, .compresses = compresses };
}

/* Its bytes are random, and below limit. */
static void add_record(size_t words, uint32_t limit)
{
    const struct perf_event_header head = { ANY_TYPE, 0, (uint16_t)(words * 8) };
    size_t start = arrlenu(added);
    append_bytes(&added, &head, sizeof(head));
    while (arrlenu(added) < start + head.size)
        arrput(added, (char)random_below(limit));
    _Alignas(8) static char aligned[WORDS_MAX * 8];
    perf_writer_add(&writer, memcpy(aligned, added + start, head.size), head.size);
}

static struct reading {
    size_t size;
    bool is_right, is_cut, has_feature;
} read_back(void)
{
    struct perf_reader reader;
    struct error err;
    struct reading reading = { .is_right = true };
    ck_assert_int_eq(perf_reader_open(&reader, open("perf.data", O_RDONLY), "perf.data", &err), 0);
    for (const struct perf_event_header *record; (record = perf_reader_next(&reader));) {
        if (record->type == PERF_RECORD_FINISHED_ROUND)
            continue;
        reading.is_right &= reading.size + record->size <= arrlenu(added) &&
                            memcmp(added + reading.size, record, record->size) == 0;
        reading.size += record->size;
    }
    reading.is_cut = reader.cut;
    reading.has_feature = reader.header.features[PERF_FEATURE_COMPRESSED];
    perf_reader_close(&reader);
    return reading;
}

static void assert_whole(size_t size)
{
    struct reading reading = read_back();
    ck_assert(reading.is_right && !reading.is_cut);
    ck_assert_uint_eq(reading.size, size);
}

TEST(a_compressed_file_has_all_that_is_published_at_any_time_whatever_the_records_are_like)
{
    size_t published = 0;
    begin_file(true);
    for (int round = 0; round < 12; round++) {
        for (uint32_t i = random_below(8); i > 0; i--)
            add_record(i % 2 ? WORDS_MAX : 1 + random_below(50), round % 2 ? 256 : 2);
        perf_writer_flush(&writer);
        if (published)
            assert_whole(published);
        perf_writer_publish(&writer);
        assert_whole(published = arrlenu(added));
    }
    ck_assert_int_eq(perf_writer_finish(&writer), 0);
    assert_whole(published);
    ck_assert(read_back().has_feature && writer.head.data.size < published * 3 / 4);
}

/* perf unpacks each piece in one call, into as much room as the feature names, and fails if nothing comes. */
TEST(each_piece_unpacks_to_something_that_fits_the_room_that_perf_is_told_of)
{
    struct packer *packer = packer_create();
    char *pieces = NULL, *feature = NULL, *zeros = must_calloc(1, 1 << 20), *room = must_calloc(1, 1 << 20);
    uint32_t room_size;
    ck_assert_int_eq(packer_add(packer, zeros, 0, false, &pieces), 0);
    ck_assert_int_eq(packer_add(packer, zeros, 1 << 20, false, &pieces), 0);
    ck_assert_int_eq(packer_add(packer, zeros, 60 << 10, true, &pieces), 0);
    packer_describe(packer, &feature);
    memcpy(&room_size, feature + 16, sizeof(room_size));
    ck_assert_uint_eq(room_size % 4096, 0);

    ZSTD_DStream *stream = ZSTD_createDStream();
    struct perf_event_header head;
    size_t total = 0, to_come = 1;
    for (size_t at = 0; at < arrlenu(pieces); at += head.size) {
        memcpy(&head, pieces + at, sizeof(head));
        ZSTD_inBuffer input = { pieces + at + sizeof(head), head.size - sizeof(head) };
        ZSTD_outBuffer output = { room, room_size };
        to_come = ZSTD_decompressStream(stream, &output, &input);
        ck_assert(!ZSTD_isError(to_come) && input.pos == input.size && output.pos > 0);
        total += output.pos;
    }
    ck_assert(to_come == 0 && total == (1 << 20) + (60 << 10));
    ZSTD_freeDStream(stream);
    packer_free(packer);
    arrfree(pieces);
    arrfree(feature);
    free(zeros);
    free(room);
}

TEST(no_damaged_byte_of_a_compressed_file_changes_its_records_unnoticed)
{
    begin_file(true);
    for (int i = 0; i < 6; i++) {
        add_record(8, i % 2 ? 256 : 4);
        perf_writer_flush(&writer);
    }
    ck_assert_int_eq(perf_writer_finish(&writer), 0);
    int fd = open("perf.data", O_RDWR), noticed = 0;
    for (off_t at = (off_t)writer.head.data.offset, end = at + (off_t)writer.head.data.size; at < end; at++) {
        char byte;
        ck_assert(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(char){ (char)~byte }, 1, at) == 1);
        struct reading reading = read_back();
        noticed += reading.is_cut;
        /* The first record can turn into a feature that nobody asks for. */
        ck_assert_msg(reading.is_cut || (reading.is_right && reading.size == arrlenu(added)) ||
                          at < (off_t)writer.head.data.offset + 16,
                      "at %ld", (long)at);
        ck_assert(pwrite(fd, &byte, 1, at) == 1);
    }
    ck_assert_int_gt(noticed, 200);
}

TEST(a_file_that_ends_within_a_compressed_record_counts_as_cut)
{
    struct packer *packer = packer_create();
    char *pieces = NULL;
    const struct perf_event_header start[] = { { ANY_TYPE, 0, 64 } };
    begin_file(false);
    ck_assert_int_eq(packer_add(packer, (const char *)start, sizeof(start), false, &pieces), 0);
    perf_writer_add(&writer, pieces, arrlenu(pieces));
    ck_assert_int_eq(perf_writer_finish(&writer), 0);
    ck_assert(read_back().is_cut);
    packer_free(packer);
    arrfree(pieces);
}

TEST(a_small_file_that_unpacks_to_far_too_much_counts_as_damaged)
{
    begin_file(true);
    add_record(WORDS_MAX, 1);
    for (int i = 0; i < 1000; i++)
        perf_writer_add(&writer, added, arrlenu(added));
    ck_assert_int_eq(perf_writer_finish(&writer), 0);
    struct reading reading = read_back();
    ck_assert(reading.is_cut && reading.size < 32 << 20);
}

TEST(a_plain_copy_does_not_claim_the_compression_of_its_original)
{
    perf_header_append_feature(&header, PERF_FEATURE_COMPRESSED, (uint32_t[5]){ 0 }, 20);
    begin_file(false);
    add_record(2, 2);
    ck_assert_int_eq(perf_writer_finish(&writer), 0);
    ck_assert(!read_back().has_feature);
}
