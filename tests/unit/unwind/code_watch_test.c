#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/store/history/history.h"
#include "tests/unit/fake_code.h"
#include "tests/unit/fake_jvm.h"
#include "tests/unit/support.h"

static struct fake_code fake;
static struct history_writer writer;
static struct invented_names invented;
static struct java_process *java;
static char *bytes;
static size_t size;

static struct code_block *const block = &fake.memory.blocks[METHOD_BLOCK];

static void start(void)
{
    fake_code_fill(&fake.memory, true);
    struct code_reader *reader = fake_code_open(&fake, true);
    writer = fake_history(&bytes, &size);
    invented.sink = history_sink(&writer);
    java = java_process_create(&fake.port, &reader->vm, &invented, false);
    java_process_watch(java, reader, false);
}

/* What a view shows for a sample that is walked now: the innermost method and its line. */
static const char *name_of(uint64_t address, uint64_t time)
{
    static char name[TEXT_SIZE];
    if (!java_process_names(java, address, time, true))
        return "nothing";
    struct history history;
    struct error err;
    history_write_tick(&writer, time);
    ck_assert_int_eq(history_parse(&history, bytes, size, "history", &err), 0);
    const struct wire_load *load = history_find(&history, address, time)->load;
    struct inline_range range = load_range_at(load, address);
    struct load_method *methods = load_methods(load);
    text_format(name, "%s:%d", methods[range.scope ? load_scopes(load)[range.scope].method : 0].name,
                load_line(load, range));
    arrfree(methods);
    history_free(&history);
    return name;
}

static void unload_classes(void)
{
    fake.memory.unloaded_classes++;
    fake.memory.collections++;
}

static void put_price_in_its_place(void)
{
    block->header.method = IN_CODE(methods[PRICE]);
    block->header.compile_id++;
}

TEST(code_is_named_when_a_sample_meets_it)
{
    start();
    ck_assert_str_eq(name_of(METHOD_CODE + 15, sample_clock_now()), "shop.Cart.total:3");
    ck_assert_str_eq(name_of(METHOD_CODE + 16, sample_clock_now()), "shop.Cart.price:100");
    ck_assert_str_eq(name_of(METHOD_CODE + 40, sample_clock_now()), "shop.Cart.total:5");
    ck_assert_str_eq(name_of(STUBS_CODE + 16, sample_clock_now()), "call_stub:0");
    ck_assert_str_eq(name_of(STUBS_CODE + 32, sample_clock_now()), "StubRoutines:0");
}

static void begin_next_history(void)
{
    const struct wire_head **records = NULL, *record;
    ck_assert_int_eq(history_writer_close(&writer), 0);
    for (size_t at = sizeof(struct history_head); (record = history_next_record(bytes, size, &at));)
        arrput(records, record);
    java_process_end_history(java, records, arrlenu(records));
    arrfree(records);
    free(bytes);
    writer = fake_history(&bytes, &size);
    invented_names_clear(&invented);
    java_process_begin_anew(java, sample_clock_now());
}

/* The method is swapped within one compilation, which no JVM does, so the name shows whether it was read. */
static void swap_methods(void)
{
    __typeof__(fake.memory.methods[0]) total = fake.memory.methods[TOTAL];
    fake.memory.methods[TOTAL] = fake.memory.methods[PRICE];
    fake.memory.methods[PRICE] = total;
}

static void sample_twice(void)
{
    ck_assert_str_eq(name_of(METHOD_CODE + 16, sample_clock_now()), "shop.Cart.price:100");
    ck_assert_str_eq(name_of(METHOD_CODE + 40, sample_clock_now()), "shop.Cart.total:5");
}

TEST(the_next_history_repeats_a_method_without_reading_it_again)
{
    start();
    sample_twice();
    swap_methods();
    for (int i = 0; i < 2; i++) {
        begin_next_history();
        sample_twice();
    }
    begin_next_history();
    begin_next_history();
    ck_assert_ptr_nonnull(strstr(name_of(METHOD_CODE + 40, sample_clock_now()), "shop.Cart.price"));
}

TEST(a_later_compilation_in_the_same_place_is_read)
{
    start();
    sample_twice();
    begin_next_history();
    swap_methods();
    block->header.compile_id++;
    ck_assert_ptr_nonnull(strstr(name_of(METHOD_CODE + 40, sample_clock_now()), "shop.Cart.price"));
}

TEST(a_method_that_was_carried_over_names_no_sample_in_doubt)
{
    start();
    sample_twice();
    begin_next_history();
    uint64_t before = sample_clock_now();
    unload_classes();
    ck_assert_str_eq(name_of(METHOD_CODE, before), "nothing");
}

TEST(a_stub_that_is_added_to_a_known_blob_gets_its_name)
{
    start();
    ck_assert_str_eq(name_of(STUBS_CODE, sample_clock_now()), "StubRoutines:0");
    fake.memory.stub.start = STUBS_CODE + 32;
    fake.memory.stub.end = STUBS_CODE + 48;
    ck_assert_str_eq(name_of(STUBS_CODE + 32, sample_clock_now()), "call_stub:0");
}

TEST(a_sample_from_before_an_unloading_does_not_get_the_successors_name)
{
    start();
    uint64_t before = sample_clock_now();
    unload_classes();
    put_price_in_its_place();
    ck_assert_str_eq(name_of(METHOD_CODE, before), "nothing");
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.price:0");
}

TEST(nor_does_it_when_a_later_sample_has_met_the_successor_first)
{
    start();
    uint64_t before = sample_clock_now();
    unload_classes();
    put_price_in_its_place();
    blob_mirror_look(&java->blobs);
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.price:0");
    ck_assert_str_eq(name_of(METHOD_CODE, before), "nothing");
}

TEST(it_takes_two_cleanings_to_put_a_sample_in_doubt)
{
    start();
    uint64_t before = sample_clock_now();
    fake.memory.cleaning_cycles++;
    ck_assert_str_eq(name_of(STUBS_CODE, before), "StubRoutines:0");
    fake.memory.cleaning_cycles++;
    blob_mirror_look(&java->blobs);
    ck_assert_str_eq(name_of(METHOD_CODE, before), "nothing");
}

TEST(known_code_keeps_its_name_until_it_is_replaced)
{
    start();
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.total:3");
    uint64_t before = sample_clock_now();
    unload_classes();
    ck_assert_str_eq(name_of(METHOD_CODE, before), "shop.Cart.total:3");

    before = sample_clock_now();
    fake.memory.cleaning_cycles += 2;
    put_price_in_its_place();
    ck_assert_str_eq(name_of(METHOD_CODE, before), "nothing");
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.price:0");
}

TEST(freed_code_keeps_its_name_unless_other_code_may_have_come_and_gone)
{
    start();
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.total:3");
    uint64_t before = sample_clock_now();
    unload_classes();
    block->used = false;
    ck_assert_str_eq(name_of(METHOD_CODE, before), "shop.Cart.total:3");
    before = sample_clock_now();
    unload_classes();
    ck_assert_str_eq(name_of(METHOD_CODE, before), "nothing");
}

/* Other code takes the freed place, is sampled, and goes with its class before that sample is read. */
static const char *name_of_a_successor_that_has_gone(void)
{
    put_price_in_its_place();
    uint64_t time = sample_clock_now();
    unload_classes();
    block->used = false;
    return name_of(METHOD_CODE, time);
}

TEST(code_seen_between_its_unloading_and_its_freeing_lends_no_name)
{
    start();
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.total:3");
    uint64_t before = sample_clock_now();
    unload_classes();
    ck_assert_str_eq(name_of(METHOD_CODE, before), "shop.Cart.total:3");
    ck_assert_str_eq(name_of_a_successor_that_has_gone(), "nothing");
}

TEST(code_that_only_a_guess_has_met_lends_no_name)
{
    start();
    unload_classes();
    blob_mirror_look(&java->blobs);
    ck_assert(java_process_names(java, METHOD_CODE, sample_clock_now(), false));
    ck_assert_str_eq(name_of_a_successor_that_has_gone(), "nothing");
}

TEST(code_seen_during_the_cleaning_that_frees_it_lends_no_name)
{
    start();
    uint64_t before = sample_clock_now();
    fake.memory.cleaning_cycles++;
    ck_assert_str_eq(name_of(METHOD_CODE, before), "shop.Cart.total:3");
    fake.memory.cleaning_cycles += 3; /* that collection's end, and the whole of the next */
    ck_assert_str_eq(name_of_a_successor_that_has_gone(), "nothing");
}

static void unload_under_the_reader(struct fake_code *code)
{
    unload_classes();
    code->before_read = NULL;
}

TEST(a_name_that_was_read_across_an_unloading_is_dropped)
{
    start();
    uint64_t time = sample_clock_now();
    blob_mirror_look(&java->blobs);
    fake.before_read = unload_under_the_reader;
    ck_assert_str_eq(name_of(METHOD_CODE, time), "nothing");
}

TEST(the_last_samples_of_a_jvm_that_has_ended_keep_known_names)
{
    start();
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.total:3");
    fake.has_ended = true;
    ck_assert_str_eq(name_of(METHOD_CODE, sample_clock_now()), "shop.Cart.total:3");
    ck_assert_str_eq(name_of(STUBS_CODE, sample_clock_now()), "nothing");
}
