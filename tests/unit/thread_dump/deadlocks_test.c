#include "attach/thread_dump/deadlocks.h"

#include "attach/thread_dump/dump_filter.h"
#include "attach/views/dump_text.h"
#include "tests/unit/support.h"

static struct thread_dump dump = { 42 };
static size_t readings, checked;

/* Threads with odd ids are virtual. */
static void add(const char *name, uint64_t id, uint64_t owner)
{
    struct dumped_thread thread = { .name = frame_namer_intern(&dump.namer, name),
                                    .state = "BLOCKED",
                                    .java_id = id,
                                    .is_virtual = id % 2,
                                    .lock_use = owner ? LOCK_ENTERING : LOCK_NONE,
                                    .lock_class = "Stock" };
    thread.tid = thread.inner_tid = id % 2 ? 0 : (pid_t)id;
    thread.virtual_owner = owner % 2 ? owner : 0;
    thread.inner_owner = owner % 2 ? 0 : (pid_t)owner;
    arrput(dump.threads, thread);
}

/* The name tells what a thread does when it is read again. */
static void check(void *context, const struct dumped_thread *const *threads, enum wait_check *checks,
                  size_t count)
{
    (void)context;
    readings++;
    checked += count;
    for (size_t i = 0; i < count; i++)
        checks[i] = strcmp(threads[i]->name, "moves on") == 0 && readings == 7         ? WAIT_HAS_ENDED
                    : strcmp(threads[i]->name, "unreadable") == 0 || readings % 2 == 0 ? WAIT_UNSURE
                                                                                       : WAIT_GOES_ON;
}

static char *text_of_dump(enum dump_detail detail)
{
    static char text[1 << 16];
    FILE *file = fmemopen(text, sizeof(text), "w");
    dump_write_text(&dump, detail, file);
    fclose(file);
    return text;
}

TEST(a_circle_is_a_deadlock_only_if_every_reading_of_each_member_agrees)
{
    add("queued", 9, 1);
    add("virtual", 1, 2);
    add("platform", 2, 1);
    add("moves on", 3, 5);
    add("partner", 5, 3);
    add("unreadable", 4, 6);
    add("partner", 6, 4);
    add("behind a stranger", 8, 99);
    deadlocks_find(&dump, check, NULL);
    for (size_t i = 0; i < arrlenu(dump.threads); i++)
        ck_assert_msg(dump.threads[i].is_deadlocked == (i == 1 || i == 2), "%s", dump.threads[i].name);
    ck_assert_ptr_eq(dump.threads[0].owner, &dump.threads[1]);
    ck_assert_ptr_null(dump.threads[7].owner);
    ck_assert_int_eq(arrlen(dump.notes), 1);
    ck_assert_ptr_nonnull(strstr(dump.notes[0], "may be a deadlock, but some of its threads (1)"));
    thread_dump_free(&dump);
}

TEST(a_time_limit_that_only_the_frames_show_rules_out_a_deadlock)
{
    struct frame *frames = NULL;
    arrput(frames, (struct frame){ "java.lang.VirtualThread.parkNanos" });
    arrput(dump.stacks, frames);
    add("patient", 1, 3);
    add("impatient", 3, 1);
    dump.threads[1].lock_use = LOCK_PARKED;
    dump.threads[1].frames = frames;
    deadlocks_find(&dump, check, NULL);
    ck_assert(!dump.threads[0].is_deadlocked && !dump.threads[1].is_deadlocked);
    thread_dump_free(&dump);
}

TEST(a_filter_keeps_a_deadlock_whole_and_names_hidden_owners)
{
    regex_t pattern;
    add("left", 1, 2);
    add("right", 2, 1);
    add("late", 3, 5);
    add("owner", 5, 0);
    deadlocks_find(&dump, check, NULL);
    ck_assert_int_eq(regcomp(&pattern, "^l", REG_NOSUB), 0);
    dump_keep_threads(&dump, &pattern);
    ck_assert_str_eq(
        text_of_dump(DUMP_FULL),
        "JVM 42: 3 of 4 threads in 3 groups, 0 running, 2 virtual, 2 in DEADLOCK\n"
        "\n\"left\" virtual #1\n  BLOCKED, waiting to lock Stock, held by \"right\" tid=2: DEADLOCK\n"
        "\n\"right\" tid=2\n  BLOCKED, waiting to lock Stock, held by \"left\" virtual #1: DEADLOCK\n"
        "\n\"late\" virtual #3\n  BLOCKED, waiting to lock Stock, held by \"owner\" virtual #5\n");
    regfree(&pattern);
    thread_dump_free(&dump);
}

TEST(many_deadlocks_take_few_readings_and_a_short_text)
{
    const uint64_t count = 20000;
    for (uint64_t i = 0; i < count; i++)
        add(TEXT("req-%d", (int)i), 2 * i + 1, 2 * (i ^ 1) + 1);
    deadlocks_find(&dump, check, NULL);
    ck_assert_uint_le(checked, 20 * count);
    const char *text = text_of_dump(DUMP_OVERVIEW);
    ck_assert_ptr_nonnull(strstr(text, "20000 virtual, 20000 in DEADLOCK\n"));
    ck_assert_ptr_nonnull(strstr(text, "    19996  BLOCKED: DEADLOCK\n"));
    ck_assert_uint_lt(strlen(text), 2000);
    thread_dump_free(&dump);
}

enum { OWNER, GO_BETWEEN, FIRST_PINNED, SECOND_PINNED, BYSTANDER };

/* Both carriers are pinned by waits that lead to a thread that needs a carrier. */
static void add_pinned_carriers(void)
{
    add("owner", 1, 0);
    add("go-between", 2, 1);
    add("pinned", 3, 1);
    add("pinned", 5, 2);
    add("bystander", 7, 0);
    add("ForkJoinPool-1-worker-1", 4, 0);
    arrlast(dump.threads).carried_id = 3;
    add("ForkJoinPool-1-worker-2", 6, 0);
    arrlast(dump.threads).carried_id = 5;
    add("ForkJoinPool-2-worker-1", 8, 0);
    dump.threads[OWNER].waits_for_carrier = dump.threads[BYSTANDER].waits_for_carrier = true;
    dump.threads[FIRST_PINNED].is_pinned = dump.threads[SECOND_PINNED].is_pinned = true;
    dump.parallelism = 2;
}

/* A bit for each deadlocked thread. Frees the dump. */
static unsigned deadlocked_with_notes(ptrdiff_t notes)
{
    unsigned bits = 0;
    readings = 0;
    deadlocks_find(&dump, check, NULL);
    for (size_t i = 0; i < arrlenu(dump.threads); i++)
        bits |= (unsigned)dump.threads[i].is_deadlocked << i;
    ck_assert_int_eq(arrlen(dump.notes), notes);
    thread_dump_free(&dump);
    dump = (struct thread_dump){ 42 };
    return bits;
}

TEST(an_owner_that_needs_a_carrier_is_deadlocked_with_those_that_pin_them_all)
{
    regex_t pattern;
    add_pinned_carriers();
    ck_assert_uint_eq(deadlocked_with_notes(0), (1U << BYSTANDER) - 1);

    add_pinned_carriers();
    deadlocks_find(&dump, check, NULL);
    ck_assert_int_eq(regcomp(&pattern, "^go", REG_NOSUB), 0);
    dump_keep_threads(&dump, &pattern);
    ck_assert_ptr_nonnull(strstr(text_of_dump(DUMP_FULL), "waiting for a carrier: DEADLOCK\n"));
    regfree(&pattern);
    thread_dump_free(&dump);
}

TEST(pinned_carriers_are_no_deadlock_while_one_can_still_come_free)
{
    add_pinned_carriers();
    dump.parallelism = 3;
    ck_assert_uint_eq(deadlocked_with_notes(0), 0);

    add_pinned_carriers();
    add("ForkJoinPool-1-worker-3", 10, 0);
    ck_assert_uint_eq(deadlocked_with_notes(0), 0);

    add_pinned_carriers();
    dump.threads[GO_BETWEEN].virtual_owner = 0;
    ck_assert_uint_eq(deadlocked_with_notes(0), 0);

    add_pinned_carriers();
    dump.threads[SECOND_PINNED].state = "TIMED_WAITING";
    ck_assert_uint_eq(deadlocked_with_notes(0), 0);

    add_pinned_carriers();
    dump.threads[OWNER].name = "moves on";
    ck_assert_uint_eq(deadlocked_with_notes(0), 0);

    /* A circle that does not last. */
    add_pinned_carriers();
    dump.threads[GO_BETWEEN].virtual_owner = 5;
    dump.threads[GO_BETWEEN].name = "moves on";
    ck_assert_uint_eq(deadlocked_with_notes(0), 0);
}

TEST(pinned_carriers_that_prove_no_deadlock_get_a_note)
{
    add_pinned_carriers();
    dump.threads[OWNER].name = "unreadable";
    ck_assert_uint_eq(deadlocked_with_notes(1), 0);

    add_pinned_carriers();
    dump.threads[GO_BETWEEN].virtual_owner = 0;
    dump.threads[GO_BETWEEN].lock_use = LOCK_PARKED;
    dump.threads[GO_BETWEEN].lock_class = "java.util.concurrent.locks.ReentrantLock$NonfairSync";
    ck_assert_uint_eq(deadlocked_with_notes(1), 0);
}
