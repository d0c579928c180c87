#include "attach/hotspot/threads/vm_wait.h"
#include "tests/unit/fake_threads.h"
#include "tests/unit/support.h"

#define API "order-service-worker-api"
#define BATCH "order-service-worker-batch"
#define NO_NAME "(none)"

static struct fake_threads fake;

static const char *first_name(bool is_modern, enum collector collector)
{
    static struct java_thread_name name;
    struct java_threads *threads = fake_threads_open(&fake, is_modern, collector);
    ck_assert_ptr_nonnull(threads);
    bool found = java_threads_name(threads, FAKE_THREAD_ID, &name);
    java_threads_free(threads);
    return found ? name.text : NO_NAME;
}

static pid_t first_lock_owner(bool is_modern)
{
    struct java_threads *threads = fake_threads_open(&fake, is_modern, COLLECTOR_PAUSING);
    struct thread_states states;
    struct thread_state state;
    thread_states_init(&states, threads);
    ck_assert(thread_states_read(&states, IN_THREADS(threads[0]), &state));
    ck_assert_str_eq(state.name, "BLOCKED");
    ck_assert_str_eq(state.lock_class, "java.lang.String");
    thread_states_free(&states);
    java_threads_free(threads);
    return state.lock_owner;
}

TEST(a_name_is_read_through_either_form_of_list_and_fields)
{
    for (int is_modern = 0; is_modern < 2; is_modern++) {
        fake_threads_fill(&fake, is_modern);
        ck_assert_str_eq(first_name(is_modern, COLLECTOR_PAUSING), API);
    }
}

TEST(a_name_is_text_whatever_its_characters)
{
    static const uint16_t wide[] = { 0xe9, 0xd83d, 0xde00, '\n', 0 };
    fake_threads_fill(&fake, true);
    fake.memory.strings[0].coder = 1;
    fake.memory.bytes[0].length = sizeof(wide);
    memcpy(fake.memory.bytes[0].text, wide, sizeof(wide));
    ck_assert_str_eq(first_name(true, COLLECTOR_PAUSING), "é😀\\x0a\\x00");
    fake.memory.bytes[0].length = 0;
    ck_assert_str_eq(first_name(true, COLLECTOR_PAUSING), "[unnamed thread]");
}

TEST(another_object_in_the_place_of_a_thread_or_its_name_gives_no_name)
{
    fake_threads_fill(&fake, true);
    fake.memory.threads[0].object = IN_THREADS(objects[1]);
    ck_assert_str_eq(first_name(true, COLLECTOR_PAUSING), NO_NAME);
    fake_threads_fill(&fake, true);
    fake.memory.bytes[0].class = IN_THREADS(classes[STRING_CLASS]);
    ck_assert_str_eq(first_name(true, COLLECTOR_PAUSING), NO_NAME);
}

/* Just as the text is read, the two names change places. */
static void move_names(struct fake_threads *moving, uint64_t address)
{
    struct thread_memory *memory = &moving->memory;
    if (address != IN_THREADS(bytes[0].length))
        return;
    struct fake_bytes first = memory->bytes[0];
    memory->bytes[0] = memory->bytes[1];
    memory->bytes[1] = first;
    memory->strings[0].value = IN_THREADS(bytes[1]);
    moving->before_read = NULL;
}

static void collect(struct fake_threads *moving, uint64_t address)
{
    move_names(moving, address);
    moving->memory.heap.collections += moving->before_read == NULL;
}

TEST(a_name_that_moves_under_the_reader_is_not_taken)
{
    fake_threads_fill(&fake, true);
    fake.before_read = collect;
    ck_assert_str_eq(first_name(true, COLLECTOR_PAUSING), NO_NAME);
    ck_assert_str_eq(first_name(true, COLLECTOR_PAUSING), API);
    fake.memory.heap.is_collecting = true;
    ck_assert_str_eq(first_name(true, COLLECTOR_PAUSING), NO_NAME);

    fake_threads_fill(&fake, true);
    fake.before_read = move_names;
    ck_assert_str_eq(first_name(true, COLLECTOR_SHENANDOAH), NO_NAME);
    ck_assert_str_eq(first_name(true, COLLECTOR_SHENANDOAH), API);
}

TEST(an_object_that_has_moved_is_followed)
{
    fake_threads_fill(&fake, true);
    fake.memory.strings[0].mark = IN_THREADS(strings[1]) | 3;
    ck_assert_str_eq(first_name(true, COLLECTOR_SHENANDOAH), BATCH);

    fake_threads_fill(&fake, true);
    fake.memory.z.entries[0] = (uint64_t)IN_THREADS(strings[0]) / 8 << 46 | IN_THREADS(strings[1]) << 1 | 1;
    ck_assert_str_eq(first_name(true, COLLECTOR_Z), API);
    fake.memory.objects[0].name |= STALE_COLOUR;
    ck_assert_str_eq(first_name(true, COLLECTOR_Z), BATCH);
}

TEST(a_new_thread_in_the_memory_of_an_old_one_does_not_name_it)
{
    struct java_thread_name name;
    fake_threads_fill(&fake, false);
    struct java_threads *threads = fake_threads_open(&fake, false, COLLECTOR_PAUSING);
    ck_assert(java_threads_name(threads, FAKE_THREAD_ID, &name) &&
              java_threads_keeps_name(threads, name.source));
    fake.memory.objects[0].name = IN_THREADS(strings[1]);
    ck_assert(!java_threads_keeps_name(threads, name.source));
    fake.memory.threads[0].id = 777;
    ck_assert(!java_threads_name(threads, FAKE_THREAD_ID, &name));
    java_threads_free(threads);
}

TEST(a_monitor_has_its_owner_in_each_form)
{
    fake_threads_fill(&fake, false);
    ck_assert_int_eq(first_lock_owner(false), FAKE_THREAD_ID + 1);
    fake.memory.monitor.owner = fake.memory.threads[1].stack_base - 8;
    ck_assert_int_eq(first_lock_owner(false), FAKE_THREAD_ID + 1);

    fake_threads_fill(&fake, true);
    ck_assert_int_eq(first_lock_owner(true), FAKE_THREAD_ID + 1);
    fake.memory.monitor.owner = 1;
    fake.memory.threads[1].lock_stack[0] = fake.memory.monitor.object;
    ck_assert_int_eq(first_lock_owner(true), 0);
    fake.memory.threads[1].lock_stack_top += 8;
    ck_assert_int_eq(first_lock_owner(true), FAKE_THREAD_ID + 1);
}

TEST(an_owner_that_has_started_since_the_last_search_is_found)
{
    fake_threads_fill(&fake, true);
    fake.memory.list.length = 1;
    struct lock_owners owners = { fake_threads_open(&fake, true, COLLECTOR_PAUSING) };
    ck_assert_uint_eq(lock_owners_find(&owners, IN_THREADS(monitor), 0), 0);
    fake.memory.list.length = 2;
    owners.avoids_searches = true;
    ck_assert_uint_eq(lock_owners_find(&owners, IN_THREADS(monitor), 0), 0);
    owners.avoids_searches = false;
    ck_assert_uint_eq(lock_owners_find(&owners, IN_THREADS(monitor), 0), IN_THREADS(threads[1]));
    owners.avoids_searches = true;
    ck_assert_uint_eq(lock_owners_find(&owners, IN_THREADS(monitor), 0), IN_THREADS(threads[1]));
    lock_owners_free(&owners);
    java_threads_free(owners.threads);
}

/* The fake keeps a thread's id where this layout has its state. */
TEST(a_blocked_thread_has_its_kind_of_wait_during_a_collection)
{
    static const enum vm_wait_kind kinds[] = {
        [2] = VM_WAIT_NONE, [3] = VM_WAIT_NONE, [4] = VM_WAIT_CONDITION, [7] = VM_WAIT_NONE
    };
    fake_threads_fill(&fake, true);
    struct java_threads *threads = fake_threads_open(&fake, true, COLLECTOR_PAUSING);
    fake.memory.heap.is_collecting = true;
    struct vm_wait wait = vm_wait_read(threads, IN_THREADS(threads[0]));
    ck_assert(wait.kind == VM_WAIT_MONITOR && wait.monitor == IN_THREADS(monitor));
    for (size_t state = 0; state < sizeof(kinds) / sizeof(*kinds); state++) {
        fake.memory.threads[1].id = state;
        ck_assert_int_eq(vm_wait_read(threads, IN_THREADS(threads[1])).kind, kinds[state]);
    }
    java_threads_free(threads);
}

TEST(only_an_anonymous_owner_under_generational_zgc_is_worth_asking_for_again)
{
    fake_threads_fill(&fake, true);
    struct lock_owners owners = { fake_threads_open(&fake, true, COLLECTOR_PAUSING) };
    fake.memory.monitor.owner = 1;
    ck_assert(!lock_owners_may_lag(&owners, IN_THREADS(monitor)));
    owners.threads->layout.collector = COLLECTOR_GENERATIONAL_Z;
    ck_assert(lock_owners_may_lag(&owners, IN_THREADS(monitor)));
    fake.memory.monitor.owner = 0;
    ck_assert(!lock_owners_may_lag(&owners, IN_THREADS(monitor)));
    java_threads_free(owners.threads);
}

TEST(the_kernel_tells_where_a_thread_rests)
{
    struct system_call call;
    ck_assert(proc_parse_syscall("202 0x1 0x89 0x0 0x0 0x0 0xffffffff 0x7ffd10 0x7f1234\n", &call));
    ck_assert(call.sp == 0x7ffd10 && call.pc == 0x7f1234);
    ck_assert(call.is_made && call.number == 202 && call.arguments[0] == 1 && call.arguments[1] == 0x89);
    ck_assert(proc_parse_syscall("-1 0x10 0x20\n", &call) && call.sp == 0x10 && call.pc == 0x20);
    ck_assert(!call.is_made && call.arguments[0] == 0);
    ck_assert(!proc_parse_syscall("running\n", &call));
    char line[] = "[<0>] nfs_wait+0x8c/0x110 [nfs]", last[] = "[<ffffffffffffffff>] 0xffffffffffffffff";
    const char *name = proc_parse_kernel_frame(line);
    ck_assert_str_eq(name, "nfs_wait");
    ck_assert_ptr_null(proc_parse_kernel_frame(last));
}
