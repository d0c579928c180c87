#include "attach/hotspot/code/code_table.h"
#include "tests/unit/fake_code.h"
#include "tests/unit/support.h"

#define STUBS "358 10 StubRoutines\n368 10 call_stub\n378 20 StubRoutines\n"
_Static_assert(METHOD_CODE == 0x258 && STUBS_CODE == 0x358, "as in the maps below");

static struct fake_code fake;
static const char *map_of(bool is_recent, struct style style)
{
    struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    style.java_names = true;
    struct code_reader *reader = fake_code_open(&fake, is_recent);
    code_table_fill(reader, &style, &tab);
    const char *text = map_text(&tab, &style);
    code_reader_free(reader);
    symtab_clear(&tab);
    return text;
}

TEST(methods_and_stubs_are_named_in_both_layouts)
{
    for (int is_recent = 0; is_recent < 2; is_recent++) {
        fake_code_fill(&fake.memory, is_recent);
        ck_assert_str_eq(map_of(is_recent, (struct style){ 0 }), "258 40 shop.Cart.total\n" STUBS);
        ck_assert_str_eq(map_of(is_recent, (struct style){ .unfold = UNFOLD_ALL, .source_position = true }),
                         "258 10 shop.Cart.total(Cart.java:3)\n"
                         "268 10 shop.Cart.total(Cart.java:3)->shop.Cart.price(Cart.java:100)\n"
                         "278 20 shop.Cart.total(Cart.java:3)\n" STUBS);
    }
}

TEST(scopes_that_do_not_hold_together_leave_only_the_root)
{
    static const struct {
        size_t at;
        uint8_t byte;
    } damages[] = { { 7, 7 } /* its own caller */,
                    { 8, 3 } /* no such method */,
                    { 5, 2 } /* another root */ };
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        fake_code_fill(&fake.memory, false);
        fake.memory.blocks[METHOD_BLOCK].scopes[damages[i].at] = damages[i].byte;
        ck_assert_str_eq(map_of(false, (struct style){ .unfold = UNFOLD_ALL }),
                         "258 40 shop.Cart.total\n" STUBS);
    }
}

TEST(a_free_block_and_a_method_without_a_class_have_no_name)
{
    fake_code_fill(&fake.memory, false);
    fake.memory.blocks[METHOD_BLOCK].used = false;
    ck_assert_str_eq(map_of(false, (struct style){ 0 }), STUBS);
    fake_code_fill(&fake.memory, false);
    fake.memory.class_name = 0;
    ck_assert_str_eq(map_of(false, (struct style){ 0 }), STUBS);
}

static void unload_a_class(struct fake_code *code)
{
    code->memory.unloaded_classes++;
}

TEST(code_that_stays_is_named_while_classes_never_stop_unloading)
{
    fake_code_fill(&fake.memory, false);
    fake.before_read = unload_a_class;
    ck_assert_str_eq(map_of(false, (struct style){ 0 }), "258 40 shop.Cart.total\n" STUBS);
}

static int reads_until_unloading;

/* Its Method* goes to another method. */
static void unload_total(struct fake_code *code)
{
    if (reads_until_unloading-- != 0)
        return;
    unload_a_class(code);
    code->memory.blocks[METHOD_BLOCK].used = false;
    code->memory.methods[TOTAL] = code->memory.methods[PRICE];
}

TEST(code_that_goes_at_any_point_of_the_reading_never_gets_another_name)
{
    fake.before_read = unload_total;
    bool has_named = false;
    for (int reads = 0; reads < 100; reads++) {
        fake_code_fill(&fake.memory, false);
        reads_until_unloading = reads;
        const char *map = map_of(false, (struct style){ 0 });
        ck_assert_ptr_null(strstr(map, "price"));
        has_named = strstr(map, "total");
    }
    ck_assert(has_named);
}

/* It takes the place of the stubs, and its class that of the stub's description. */
static void add_method_of_other_class(struct code_memory *memory)
{
    memory->blocks[STUBS_BLOCK] = memory->blocks[METHOD_BLOCK];
    memory->blocks[STUBS_BLOCK].header.method = IN_CODE(methods[PRICE]);
    memory->constants[PRICE].pool = IN_CODE(stub);
    memory->constants[PRICE].name_index = 1;
    memcpy(&memory->stub, (uint64_t[]){ IN_CODE(pool.slots[4]), 2, 0, 0, IN_CODE(symbols[2]) },
           5 * sizeof(uint64_t));
}

TEST(a_method_shares_the_name_of_the_last_ones_class_only_if_it_is_its_own)
{
    fake_code_fill(&fake.memory, false);
    add_method_of_other_class(&fake.memory);
    ck_assert_str_eq(map_of(false, (struct style){ 0 }), "258 40 shop.Cart.total\n358 40 Cart.java.price\n");
    fake.memory.constants[PRICE].pool = IN_CODE(pool);
    fake.memory.constants[PRICE].name_index = 2;
    ck_assert_str_eq(map_of(false, (struct style){ 0 }), "258 40 shop.Cart.total\n358 40 shop.Cart.price\n");
}
