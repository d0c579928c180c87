#include "attach/query/recorded_events.h"

#include "tests/unit/support.h"

static struct recording recording;

static void add_event(struct perf_event_attr attr, uint64_t samples)
{
    attr.size = sizeof(attr);
    ck_assert(perf_header_add_event(&recording.perf.header, (const char *)&attr, sizeof(attr), NULL, 0));
    arrput(recording.side.samples_by_event, samples);
}

static const struct perf_event_attr cpu_clock = { PERF_TYPE_SOFTWARE, .sample_freq = 999, .freq = 1 };

/* "MAIN: OTHERS", or "none". */
static const char *chosen_by(const char *wanted)
{
    static char text[TEXT_SIZE];
    char others[TEXT_SIZE];
    if (!recorded_events_choose(&recording, wanted))
        return "none";
    return text_format(text, "%s: %s", recording.about.event, recorded_events_others(&recording, others));
}

TEST(a_view_takes_the_named_event_or_else_the_first_with_samples)
{
    add_event(cpu_clock, 0);
    add_event(event_type_attr(EVENT_WALL, 99), 5);
    add_event(event_type_attr(EVENT_ALLOC, 4096), 5);
    ck_assert_str_eq(chosen_by(NULL), "wall: alloc");
    ck_assert_str_eq(chosen_by("cpu"), "cpu-clock: wall, alloc");
    ck_assert_str_eq(chosen_by("alloc"), "alloc: wall");
    ck_assert_str_eq(recording.about.rate, "every 4096 bytes");
    ck_assert_int_eq(recording.about.unit, UNIT_BYTES);
    ck_assert_str_eq(chosen_by("page-faults"), "none");
}

TEST(lock_is_taken_from_wall_and_comes_first_only_if_there_are_such_waits)
{
    add_event(event_type_attr(EVENT_LOCK, 99), 0);
    add_event(event_type_attr(EVENT_WALL, 99), 5);
    ck_assert_str_eq(chosen_by(NULL), "wall: ");
    recording.side.may_have_lock_waits = true;
    ck_assert_str_eq(chosen_by(NULL), "lock: wall");
    ck_assert(recording.side.main_event == 1 && recording.selection.is_lock_of_wall);
    ck_assert_str_eq(chosen_by("wall"), "wall: lock");
    ck_assert(!recording.selection.is_lock_of_wall);
}

TEST(events_with_one_type_and_config_stay_apart_even_under_one_name)
{
    const struct perf_event_attr tracepoint = { PERF_TYPE_TRACEPOINT, .config = 7 };
    add_event(tracepoint, 1);
    add_event(tracepoint, 1);
    add_event((struct perf_event_attr){ PERF_TYPE_RAW, .config = 0xc0 }, 1);
    add_event((struct perf_event_attr){ PERF_TYPE_RAW, .config = 0x1000000c0 }, 1);
    ck_assert_str_eq(chosen_by("an unnamed event#2"),
                     "an unnamed event#2: an unnamed event, an unnamed event#3, an unnamed event#4");
}

TEST(the_kinds_of_core_of_a_hybrid_processor_make_one_event_but_its_modes_do_not)
{
    for (unsigned mode = 0; mode < 2; mode++)
        for (uint64_t core = 4; core <= 8; core += 4)
            add_event(
                (struct perf_event_attr){ PERF_TYPE_HARDWARE, .config = core << 32, .exclude_user = mode },
                core == 8);
    struct recorded_event *events = recorded_events_list(&recording);
    for (size_t i = 0; i < 4; i++)
        ck_assert_uint_eq(events[i].merged_in, i & 2);
    recorded_events_free(events);
    ck_assert_str_eq(chosen_by(NULL), "an unnamed event: an unnamed event#3");
}
