#include "attach/query/known_stacks.h"
#include "tests/unit/support.h"

static struct known_stacks known;

/* A new entry holds for ten nanoseconds. */
static uint64_t id_of(pid_t pid, uint64_t time, uint64_t leaf, size_t size)
{
    uint64_t addresses[] = { leaf, 0x2000, 0x3000 };
    bool is_new;
    struct known_stack *entry =
        known_stacks_find(&known, &(struct sample){ .time = time, .pid = pid },
                          (struct perf_stack){ .next = addresses, .end = addresses + size }, &is_new);
    if (is_new)
        entry->facts = (struct stack_facts){ time, time + 10 };
    return entry->id;
}

TEST(a_stack_keeps_its_id_only_in_its_process_and_while_its_code_stands)
{
    ck_assert_uint_eq(id_of(7, 100, 0x1000, 3), 1);
    ck_assert_uint_eq(id_of(8, 100, 0x1000, 3), 2);
    ck_assert_uint_eq(id_of(7, 100, 0x1001, 3), 3);
    ck_assert_uint_eq(id_of(7, 100, 0x1000, 2), 4);
    ck_assert_uint_eq(id_of(7, 100, 0x1000, 0), 5);
    ck_assert_uint_eq(id_of(7, 110, 0x1000, 3), 1);
    ck_assert_uint_eq(id_of(7, 111, 0x1000, 3), 6);
    ck_assert_uint_eq(id_of(7, 110, 0x1000, 3), 7);
    known_stacks_forget(&known);
    ck_assert_uint_eq(id_of(7, 110, 0x1000, 3), 8);
    known_stacks_forget(&known);
}
