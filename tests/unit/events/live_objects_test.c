#include "attach/events/memory/live_objects.h"

#include <errno.h>
#include <math.h>

#include "agent/shared/clock.h"
#include "tests/unit/support.h"

#define MEGABYTE 1000000

static uint64_t stored;
static char **notes;

static void take(struct event_sink *sink, struct raw_sample sample)
{
    (void)sink;
    ck_assert_int_eq(sample.event, EVENT_LIVE);
    stored += sample.weight;
}

static void name_thread(struct event_sink *sink, struct raw_sample *sample)
{
    (void)sink, (void)sample;
}

static struct event_sink sink = { take, .name_thread = name_thread };
static struct live_objects live = { .held.sink = &sink };

/* Object N is made in second N, and stands for factor megabytes. */
static int add(uint64_t id, double factor)
{
    const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, id };
    return live_objects_add(
        &live, &(struct wire_allocation){ .size = 16, .live = { id, factor } },
        (struct raw_sample){ .time = id * SECOND, .weight = MEGABYTE, .chain = chain, .chain_size = 2 });
}

static int tell(uint64_t id, double factor, uint64_t fate)
{
    const struct {
        struct wire_head head;
        struct wire_live told;
    } record = { { .size = sizeof(record.told), .type = WIRE_LIVE_FATES }, { id, factor, fate } };
    return live_objects_take_fates(&live, &record.head);
}

static void assert_note(size_t index, const char *part)
{
    ck_assert_uint_lt(index, arrlenu(notes));
    ck_assert_msg(strstr(notes[index], part), "%s", notes[index]);
}

TEST(only_survivors_are_stored_and_the_notes_account_for_the_rest)
{
    for (uint64_t id = 1; id <= 7; id++)
        ck_assert_int_eq(add(id, id == 7 ? 8 : 2), 0);
    tell(1, 2, FATE_SURVIVED_YOUNG);
    tell(1, 2, FATE_COLLECTED);
    tell(2, 6, FATE_SURVIVED_YOUNG);
    tell(4, 2, FATE_SURVIVED_OLD);
    tell(5, 2, FATE_COLLECTED);
    tell(6, 4, FATE_DROPPED);
    tell(99, 1, FATE_SURVIVED_OLD);
    ck_assert_uint_eq(stored, 0);
    live_objects_finish(&live, 42, &notes);
    live_objects_finish(&live, 42, &notes);
    ck_assert_uint_eq(stored, 8 * (uint64_t)MEGABYTE);
    ck_assert_uint_eq(arrlenu(notes), 4);
    assert_note(0, "8.0 MB from the last 2.0 s of JVM 42");
    assert_note(1, "2.0 MB in JVM 42, such as huge arrays");
    assert_note(2, "75% of the live bytes");
    assert_note(3, "2 samples, with a standard error of 79%");
}

TEST(young_bytes_that_round_to_nothing_get_no_note)
{
    add(1, 1);
    const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, 2 };
    live_objects_add(
        &live, &(struct wire_allocation){ .size = 16, .live = { 2, 1 } },
        (struct raw_sample){ .time = 2 * SECOND, .weight = MEGABYTE / 25, .chain = chain, .chain_size = 2 });
    tell(1, 1, FATE_SURVIVED_OLD);
    live_objects_finish(&live, 42, &notes);
    ck_assert_uint_eq(stored, MEGABYTE);
    ck_assert_uint_eq(arrlenu(notes), 1);
    assert_note(0, "with a standard error of");
}

TEST(without_a_collection_nothing_is_live_and_the_user_is_told)
{
    add(1, 1);
    add(2, 1);
    tell(1, 2, FATE_DROPPED);
    tell(2, 2, FATE_UNTRIED);
    live_objects_finish(&live, 42, &notes);
    ck_assert(stored == 0 && arrlenu(notes) == 1);
    assert_note(0, "JVM 42 had no collection that could have freed the 2.0 MB");
}

TEST(a_factor_or_a_fate_that_no_agent_sends_is_refused)
{
    ck_assert_int_eq(add(1, 0), -EPROTO);
    ck_assert_int_eq(add(1, 1), 0);
    ck_assert_int_eq(tell(1, NAN, FATE_UNTRIED), -EPROTO);
    ck_assert_int_eq(tell(1, INFINITY, FATE_UNTRIED), -EPROTO);
    ck_assert_int_eq(tell(1, 1, FATE_DROPPED + 1), -EPROTO);
    live_objects_free(&live);
}
