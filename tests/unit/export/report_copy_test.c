#include <fcntl.h>

#include "attach/export/report_copy.h"
#include "attach/history/best_map.h"
#include "attach/recording/sample_counts.h"
#include "attach/recording/samples.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

static void put_name(FILE *out, struct recording *copy, struct symtab *map, uint64_t address)
{
    const struct symbol *symbol = symtab_symbol_at(map, address);
    ck_assert(symbol && side_records_is_generated(&copy->side, FAKE_PID, address));
    fprintf(out, "%.*s ", (int)symbol->size, symbol->name);
}

/* What perf would show, which has only the copy and the map: for each sample its ip, then its chain. */
static const char *names_in_copy(void)
{
    static char text[512];
    struct recording *recording = fake_recording_open(), copy;
    struct error err;
    sample_counts_take(recording, 0);
    ck_assert_int_eq(
        report_copy_write(recording, false, open("copy", O_WRONLY | O_CREAT, 0600), &(struct error){ 0 }), 0);
    ck_assert_int_eq(recording_open(&copy, "copy", &err), 0);
    struct symtab *map = best_map_of(recording->histories);
    struct samples *samples = samples_open(&copy);
    FILE *out = fmemopen(text, sizeof(text), "w");
    for (const struct sample *sample; (sample = samples_next(samples)); fputc('\n', out)) {
        put_name(out, &copy, map, *sample->ip.address);
        for (size_t i = 0; i < arrlenu(sample->sites); i++)
            put_name(out, &copy, map, *sample->sites[i].address);
    }
    fclose(out);
    samples_close(samples);
    recording_close(&copy);
    return text;
}

TEST(one_map_names_all_of_the_copy_though_code_took_turns_at_an_address)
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
    ck_assert_str_eq(names_in_copy(), "Old.run Old.run stub \nOld.run Old.run blob \n" UNKNOWN_CODE
                                      " " UNKNOWN_CODE " \nNew.run New.run New.run \n");
}

TEST(a_copy_that_cannot_be_written_says_so)
{
    fake_recording_begin();
    ck_assert_int_eq(
        report_copy_write(fake_recording_open(), true, open("/dev/full", O_WRONLY), &(struct error){ 0 }),
        -ENOSPC);
}
