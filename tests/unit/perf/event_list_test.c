#include "attach/perf/event_list.h"
#include "tests/unit/support.h"

TEST(tracepoints_probes_and_software_events_are_counted)
{
    static const char *const counted[] = { "page-faults",
                                           "cs:u",
                                           "syscalls:sys_enter_write",
                                           "probe_libc:malloc:u",
                                           "sched:*,major-faults",
                                           "{faults,cs}:u",
                                           "mem:0x1000/8:w",
                                           "faults/call-graph=no,max-stack=4/" };
    static const char *const timed[] = { "cpu-clock", "cycles:pp", "r01c2:uk", "cs,task-clock",
                                         "cpu/event=0x3c,umask=0/u" };
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        ck_assert_msg(event_list_is_all_counted(counted[i]), "%s", counted[i]);
    for (size_t i = 0; i < COUNT_OF(timed); i++)
        ck_assert_msg(!event_list_is_all_counted(timed[i]), "%s", timed[i]);
}

TEST(in_a_mixed_list_only_counted_events_get_a_period)
{
    char *list = event_list_with_periods(
        "{cycles:pp,faults:u}:k,sched:sched_switch,cs/period=9/,cpu/event=1,umask=2/");
    ck_assert_str_eq(
        list,
        "{cycles:pp,faults/period=1/u}:k,sched:sched_switch/period=1/,cs/period=9/,cpu/event=1,umask=2/");
    free(list);
}
