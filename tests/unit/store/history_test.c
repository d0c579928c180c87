#include <fcntl.h>

#include "agent/shared/clock.h"
#include "attach/base/files.h"
#include "attach/store/history/history.h"
#include "attach/store/history/writer.h"
#include "tests/unit/support.h"

static struct history_writer writer;
static struct history history;
static char *bytes;
static size_t size;

static uint64_t at(double milliseconds)
{
    return 100 * SECOND + (uint64_t)(milliseconds * 1e6);
}

static void begin(void)
{
    ck_assert_int_eq(
        history_writer_open(&writer, creat("history", 0600),
                            &(struct history_head){ HISTORY_MAGIC, HISTORY_VERSION, .began = at(0) },
                            UINT64_MAX),
        0);
}

static void load(double time, uint64_t start, uint32_t length, const char *name, enum code_kind kind)
{
    history_write_name(&writer, (struct wire_load){ start, length, (uint8_t)kind, .replayed = time == 0 },
                       at(time), name);
}

static void unload(double time, uint64_t start)
{
    struct {
        struct wire_head head;
        uint64_t start;
    } record = { { .size = sizeof(start), .type = WIRE_UNLOAD, .time = at(time) }, start };
    history_write(&writer, &record.head);
}

static void parse(size_t length)
{
    struct error err;
    history_free(&history);
    ck_assert_int_eq(history_parse(&history, bytes, length, "history", &err), 0);
}

static void finish(void)
{
    history_write_end(&writer, END_FINISHED, at(99000));
    ck_assert_int_eq(history_writer_close(&writer), 0);
    ck_assert_int_eq(files_read(open("history", O_RDONLY), SIZE_MAX, &bytes, &size), 0);
    parse(size);
}

static const char *name_at(uint64_t address, double time)
{
    const struct code *code = history_find(&history, address, at(time));
    return code ? load_names(code->load) : "?";
}

TEST(a_late_event_still_names_its_samples)
{
    begin();
    load(0, 0x1000, 0x100, "old", CODE_COMPILED);
    unload(500, 0x1000);
    load(505, 0x1080, 0x100, "new", CODE_COMPILED);
    load(9000, 0x5000, 0x100, "much later", CODE_COMPILED);
    finish();
    ck_assert_str_eq(name_at(0x1090, 499), "old");
    ck_assert_str_eq(name_at(0x1090, 503), "new");
    ck_assert_str_eq(name_at(0x1010, 600), "?");
    ck_assert_str_eq(name_at(0x5000, 600), "?");
}

TEST(code_that_cannot_be_told_apart_gets_no_name)
{
    begin();
    load(0, 0x1000, 0x100, "old", CODE_COMPILED);
    unload(500, 0x1000);
    load(500.1, 0x1000, 0x100, "new", CODE_COMPILED);
    finish();
    ck_assert_str_eq(name_at(0x1000, 470), "old");
    ck_assert_str_eq(name_at(0x1000, 495), "?");
    ck_assert_str_eq(name_at(0x1000, 501), "new");
}

static void load_overload(double time, uint64_t start, const char *descriptor)
{
    char *draft = load_draft_begin();
    load_draft_add_method(&draft, (struct load_method){ "Visit.visit", "Visit.java", descriptor });
    struct wire_load code = { start, 0x100, CODE_COMPILED, .flags = LOAD_HAS_DESCRIPTORS, .method_count = 1 };
    load_draft_submit(load_draft_finish(draft, code, NULL, NULL), history_sink(&writer), at(time));
}

TEST(an_overload_is_other_code_than_the_method_that_it_replaces)
{
    begin();
    load_overload(1, 0x1000, "(I)V");
    load_overload(1, 0x2000, "(I)V");
    unload(500, 0x1000);
    unload(500, 0x2000);
    load_overload(500.1, 0x1000, "(I)V");
    load_overload(500.1, 0x2000, "(J)V");
    finish();
    ck_assert_str_eq(name_at(0x1000, 495), "Visit.visit");
    ck_assert_str_eq(name_at(0x2000, 495), "?");
}

TEST(a_stub_wins_over_its_blob_in_the_history)
{
    begin();
    load(0, 0x101000, 0x10, "stub", CODE_STUB);
    load(0, 0x100000, 0x100000, "blob", CODE_STUB);
    finish();
    ck_assert_str_eq(name_at(0x101008, 1), "stub");
    ck_assert_str_eq(name_at(0x101010, 1), "blob");
}

TEST(a_history_cut_anywhere_gives_no_wrong_name)
{
    begin();
    load(0, 0x1000, 0x100, "old", CODE_COMPILED);
    unload(500, 0x1000);
    load(600, 0x1000, 0x100, "new", CODE_COMPILED);
    finish();
    for (size_t length = sizeof(struct history_head); length < size; length++) {
        parse(length);
        ck_assert_int_eq(history.end, END_CUT);
        ck_assert_str_eq(name_at(0x1000, 700), "?");
    }
    ck_assert_str_eq(name_at(0x1000, 100), "old");
}

/* The large method is on another level of the index, where the search ends at the far one. */
TEST(an_answer_holds_for_as_long_as_is_promised)
{
    begin();
    load(0, 0x100000, 0x100, "first", CODE_COMPILED);
    load(7000, 0x120000, 0x10000, "far", CODE_COMPILED);
    load(9000, 0x100000, 0x10000, "large", CODE_COMPILED);
    load(20000, 0x100000, 0x100, "last", CODE_COMPILED);
    finish();
    uint64_t until = 0;
    for (int time = 1; time < 21000; time += 250) {
        const struct code *code = history_find_until(&history, 0x100010, at(time), &until);
        for (uint64_t later = at(time); later <= until && later < at(21000); later += 10 * MILLISECOND)
            ck_assert_ptr_eq(history_find(&history, 0x100010, later), code);
    }
    ck_assert_uint_eq(until, UINT64_MAX - 1);
}

TEST(invented_names_go_on_after_the_code_has_broken_off)
{
    begin();
    load(1, 0x1000, 16, "early", CODE_COMPILED);
    history_write_end(&writer, END_OVERFLOW, at(2));
    load(3, 0x2000, 16, "late", CODE_COMPILED);
    load(3, INVENTED_START, 16, "byte[]", CODE_CLASS);
    finish();
    ck_assert(history.end == END_OVERFLOW && history.ended == at(2) && history.whole_size == size);
    ck_assert(!history_find(&history, 0x2000, at(4)));
    ck_assert_str_eq(load_names(history_find(&history, INVENTED_START, at(4))->load), "byte[]");
}
