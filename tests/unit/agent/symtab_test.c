#include "tests/unit/support.h"

static const struct style java_style = { .java_names = true };
static struct symtab tab;

static int add_method(uint64_t start, uint64_t size, uint64_t id)
{
    char name[24], owner[24];
    snprintf(name, sizeof(name), "m%u", (unsigned)id);
    snprintf(owner, sizeof(owner), "LC%u;", (unsigned)id % 7);
    struct symbol *symbol = names_add_method(&tab.names, id, &(struct method_text){ owner, name });
    int rc = symbol ? symtab_insert(&tab, start, size, symbol) : -ENOMEM;
    if (!symbol)
        symtab_erase(&tab, start, size);
    names_release(&tab.names, symbol);
    return rc;
}

static void add_stub(uint64_t start, uint64_t size, const char *name, uint64_t replay)
{
    ck_assert_int_eq(symtab_insert_stub(&tab, start, size, name, strlen(name), replay), 0);
}

TEST(new_code_takes_over_only_the_bytes_that_it_covers)
{
    symtab_init(&tab, SIZE_MAX);
    add_method(0x1000, 0x100, 1);
    add_method(0x1040, 0x20, 2);
    add_method(0x1040, 0x20, 2);
    ck_assert_str_eq(map_text(&tab, &java_style), "1000 40 C1.m1\n1040 20 C2.m2\n1060 a0 C1.m1\n");
}

TEST(a_stub_wins_over_the_blob_around_it_in_either_order)
{
    symtab_init(&tab, SIZE_MAX);
    add_stub(0x110, 0x10, "live", 0);
    add_stub(0x130, 0x10, "replayed", 1);
    add_stub(0x100, 0x100, "blob", 1);
    add_stub(0x1f0, 0x10, "later", 0);
    ck_assert_str_eq(map_text(&tab, &java_style),
                     "100 10 blob\n110 10 live\n120 10 blob\n130 10 replayed\n140 b0 blob\n1f0 10 later\n");
}

TEST(a_blob_takes_over_from_freed_code)
{
    symtab_init(&tab, SIZE_MAX);
    add_stub(0x110, 0x10, "scratch buffer", 1);
    add_method(0x130, 0x10, 1);
    add_stub(0x100, 0x100, "blob", 2);
    ck_assert_str_eq(map_text(&tab, &java_style), "100 100 blob\n");
    add_stub(0x80, 0x200, "live", 0);
    ck_assert_str_eq(map_text(&tab, &java_style), "80 200 live\n");
}

TEST(ranges_at_the_edges)
{
    symtab_init(&tab, SIZE_MAX);
    ck_assert_int_eq(add_method(0x10, 0, 1), 0);
    ck_assert_int_eq(add_method(UINT64_MAX - 1, 2, 1), -EINVAL);
    ck_assert_int_eq(add_method(UINT64_MAX - 1, 1, 1), 0);
    add_stub(0, 1, "x", 0);
    ck_assert_str_eq(map_text(&tab, &java_style), "0 1 x  \nfffffffffffffffe 1 C1.m1\n");
}

#define SPACE 4096

/* With failures, an address may lose its name, but never has a wrong one. */
static void compare_with_model(bool with_failures)
{
    static uint64_t model[SPACE];
    symtab_init(&tab, SIZE_MAX);
    int failures = 0;
    for (int step = 1; step <= 20000; step++) {
        uint32_t start = random_below(SPACE), size = random_below(random_below(8) ? 24 : 400);
        uint64_t id = random_below(10) ? 1 + random_below(500) : 0;
        size = start + size > SPACE ? SPACE - start : size;
        allocations_until_failure = with_failures ? (long)random_below(12) : -1;
        if (id)
            failures += add_method(start, size, id) < 0;
        else
            symtab_erase(&tab, start, size);
        allocations_until_failure = -1;
        for (uint32_t at = start; at < start + size; at++)
            model[at] = id;
        for (uint32_t at = 0; step % 100 == 0 && at < SPACE; at++) {
            const struct symbol *found = symtab_symbol_at(&tab, at);
            if (found ? found->method_id != model[at] : model[at] && !with_failures)
                ck_abort_msg("step %d: wrong name at %u", step, at);
        }
    }
    ck_assert_int_eq(failures > 0, with_failures);
    symtab_clear(&tab);
    ck_assert_uint_eq(tab.budget.used, 0);
    ck_assert_uint_eq(tab.method_spans, 0);
}

TEST(table_agrees_with_a_naive_model)
{
    compare_with_model(false);
}

TEST(failed_allocations_never_leave_a_wrong_name)
{
    compare_with_model(true);
}

TEST(names_are_freed_with_their_last_code)
{
    symtab_init(&tab, SIZE_MAX);
    add_method(0x1000, 64, 10000);
    size_t used = tab.budget.used;
    for (uint64_t id = 10001; id < 20000; id++)
        add_method(0x1000, 64, id);
    ck_assert_uint_eq(tab.budget.used, used);
}
