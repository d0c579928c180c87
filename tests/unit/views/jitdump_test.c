#include <fcntl.h>
#include <inttypes.h>

#include "attach/base/files.h"
#include "attach/query/sample_counts.h"
#include "attach/views/stock_perf/jitdump.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

/* The offsets in this file are those of perf's jitdump-specification.txt. */
static uint64_t number_at(const char *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static void describe_lines(FILE *out, const char *record)
{
    const char *entry = record + 32;
    for (uint64_t left = number_at(record + 24, 8); left > 0; left--, entry += 16 + strlen(entry + 16) + 1)
        fprintf(out, "%" PRIx64 "=%s:%" PRIu64 " ", number_at(entry, 8), entry + 16, number_at(entry + 8, 4));
}

static void describe_load(FILE *out, const char *record)
{
    const char *name = record + 56, *end = record + number_at(record + 4, 4);
    uint64_t size = number_at(record + 40, 8);
    ck_assert_uint_eq(number_at(record + 16, 4), FAKE_PID);
    ck_assert_ptr_eq(name + strlen(name) + 1 + size, end); /* perf finds the code from the end */
    fprintf(out, "%s %" PRIx64 "+%" PRIx64 " until byte %x, at %" PRIu64 "\n", name,
            number_at(record + 32, 8), size, (unsigned char)end[-1], number_at(record + 8, 8) - fake_ms(0));
}

static const char *describe_dump(void)
{
    static char text[1024];
    struct recording *recording = fake_recording_open();
    char *dump;
    size_t size;
    sample_counts_take(recording, 0);
    ck_assert_int_eq(jitdump_write(recording, creat("dump", 0600)), 0);
    ck_assert_int_eq(files_read(open("dump", O_RDONLY), SIZE_MAX, &dump, &size), 0);
    ck_assert_mem_eq(dump, "DTiJ\1\0\0\0\x28\0\0", 12);
    FILE *out = fmemopen(text, sizeof(text), "w");
    for (const char *record = dump + 40; record < dump + size; record += number_at(record + 4, 4))
        (number_at(record, 4) == 2 ? describe_lines : describe_load)(out, record);
    fclose(out);
    free(dump);
    return text;
}

TEST(the_dump_has_sampled_code_with_its_lines_dated_before_its_first_sample)
{
    fake_recording_begin();
    fake_method(0, 0x3000, "Never.sampled", NULL);
    fake_method(5, 0x1000, "Cart.total", "Item.price");
    fake_sample(9, FAKE_PID, 0x1008);
    fake_sample(2, FAKE_PID, 0x1008);
    ck_assert_str_eq(describe_dump(), "1000=Root.java:3 1010=Callee.java:7 1020=Root.java:0 Cart.total "
                                      "1000+100 until byte ff, at 1999999\n");
}

TEST(no_part_of_a_blob_covers_a_stub_in_the_dump)
{
    fake_recording_begin();
    fake_replayed_stub(0x2010, 0x10, "stub");
    fake_replayed_stub(0x2000, 0x100, "blob");
    fake_sample(1, FAKE_PID, 0x2018);
    fake_sample(2, FAKE_PID, 0x2020);
    ck_assert_str_eq(describe_dump(),
                     "stub 2010+10 until byte 0, at 999999\nblob 2020+e0 until byte 0, at 1999999\n");
}
