#include <fcntl.h>
#include <unistd.h>

#include "attach/os/symbols/elf_functions.h"
#include "attach/query/sample_counts.h"
#include "attach/query/samples.h"
#include "attach/views/stock_perf/report_copy.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

/* As perf finds it: in the file of the last mapping that holds the address. */
static int write_copy(struct stand_ins *stand_ins, struct recording *recording, bool with_inlined, int fd)
{
    struct error err;
    struct report_copy_counts counts;
    ck_assert_int_eq(stand_ins_begin(stand_ins, false, false, &err), 0);
    struct report_copy *copy = report_copy_begin(stand_ins, with_inlined, fd);
    return report_copy_finish(copy, report_copy_add(copy, recording, &err), &counts, &err);
}

static void put_name(FILE *out, const struct recording *copy, uint64_t address)
{
    struct perf_mapping found = { .path = "" }, next;
    for (size_t i = 0; i < arrlenu(copy->side.records); i++)
        if (perf_parse_mapping(side_record_at(&copy->side, i), &next) && next.pid == FAKE_PID &&
            address >= next.start && address < next.end)
            found = next;
    struct elf_file file;
    struct functions functions = { 0 };
    uint64_t start, end;
    ck_assert_int_eq(elf_file_open(&file, open(found.path, O_RDONLY)), 0);
    ck_assert_str_eq(basename(found.path), "[JIT] tid 4242");
    elf_functions_read(&functions, &file, -1, found.path);
    fprintf(out, "%s ", functions_find(&functions, address - found.start + found.offset, &start, &end));
    functions_free(&functions);
    elf_file_close(&file);
}

/* For each sample its ip, then its chain. */
static const char *names_in_copy(bool with_inlined)
{
    static char text[512];
    struct recording *recording = fake_recording_open(), copy;
    struct stand_ins stand_ins;
    struct error err;
    sample_counts_take(recording, 0);
    ck_assert_int_eq(write_copy(&stand_ins, recording, with_inlined, open("copy", O_WRONLY | O_CREAT, 0600)),
                     0);
    ck_assert_int_eq(recording_open(&copy, "copy", &err), 0);
    struct samples *samples = samples_open(&copy);
    FILE *out = fmemopen(text, sizeof(text), "w");
    for (const struct sample *sample; (sample = samples_next(samples)); fputc('\n', out)) {
        put_name(out, &copy, *sample->ip.address);
        for (size_t i = 0; i < arrlenu(sample->sites); i++)
            put_name(out, &copy, *sample->sites[i].address);
    }
    fclose(out);
    samples_close(samples);
    recording_close(&copy);
    const char *directory = TEXT("%s", stand_ins.directory);
    stand_ins_remove(&stand_ins);
    ck_assert_int_eq(access(directory, F_OK), -1);
    return text;
}

TEST(one_file_names_all_of_the_copy_though_code_took_turns_at_an_address)
{
    fake_recording_begin();
    fake_replayed_stub(0x2010, 0x10, "stub");
    fake_replayed_stub(0x2000, 0x100, "blob");
    fake_method(0, 0x1000, "Old.run", NULL);
    fake_unload(500, 0x1000);
    fake_method(9000, 0x1080, "New.run", NULL);
    fake_sample(100, FAKE_PID, 0x1090, 0x2018);
    fake_sample(101, FAKE_PID, 0x1090, 0x2020);
    fake_sample(600, FAKE_PID, 0x1010);
    fake_sample(9100, FAKE_PID, 0x1090, 0x1170);
    ck_assert_str_eq(names_in_copy(false), "Old.run Old.run stub \nOld.run Old.run blob \n" UNKNOWN_CODE
                                           " " UNKNOWN_CODE " \nNew.run New.run New.run \n");
}

TEST(an_inlined_method_gets_the_sample_and_a_frame_of_its_own)
{
    fake_recording_begin();
    fake_method(0, 0x1000, "Cart.add", "Item.price");
    fake_sample(100, FAKE_PID, 0x1018, 0x1008);
    ck_assert_str_eq(names_in_copy(true), "Item.price Item.price Cart.add Cart.add \n");
}

TEST(perf_gets_no_link_register_to_make_a_caller_of)
{
    fake_link_register(0x1008);
    fake_recording_begin();
    fake_method(0, 0x1000, "Cart.add", "Item.price");
    fake_sample(100, FAKE_PID, 0x1018, 0x1008);
    ck_assert_str_eq(names_in_copy(true), "Item.price Item.price Cart.add Cart.add \n");

    struct recording copy;
    struct error err;
    struct perf_sample fields;
    ck_assert_int_eq(recording_open(&copy, "copy", &err), 0);
    struct samples *samples = samples_open(&copy);
    const struct perf_event_header *record = samples_next(samples)->record;
    ck_assert(perf_parse_sample(&copy.perf.header, record, &fields));
    ck_assert_ptr_null(fields.registers);
    ck_assert_uint_eq(*fields.user_part_end, FAKE_WEIGHT);
    ck_assert_ptr_eq(fields.user_part_end + 1, (const char *)record + record->size);
    samples_close(samples);
    recording_close(&copy);
}

TEST(a_copy_that_cannot_be_written_says_so)
{
    struct stand_ins stand_ins;
    fake_recording_begin();
    ck_assert_int_eq(write_copy(&stand_ins, fake_recording_open(), true, open("/dev/full", O_WRONLY)),
                     -ENOSPC);
    stand_ins_remove(&stand_ins);
}
