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
    static const char *const timed[] = { "cpu-clock", "cycles:pp", "r01c2:uk", "cpu/event=0x3c,umask=0/u" };
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        ck_assert_msg(event_list_mix(counted[i]) == EVENTS_COUNTED, "%s", counted[i]);
    for (size_t i = 0; i < COUNT_OF(timed); i++)
        ck_assert_msg(event_list_mix(timed[i]) == EVENTS_TIMED, "%s", timed[i]);
    ck_assert_int_eq(event_list_mix("cs,task-clock"), EVENTS_MIXED);
}

TEST(in_a_mixed_list_each_event_gets_its_own_rate_and_keeps_its_name)
{
    char *list = event_list_with_rates(
        "{cycles:pp,faults:u}:k,sched:sched_switch,cs/period=9/,cpu/event=1,umask=2/", 99);
    ck_assert_str_eq(list, "{cycles/freq=99,name='cycles:pp'/pp,faults/period=1,name='faults:u'/u}:k,"
                           "sched:sched_switch,cs/period=9/,cpu/event=1,umask=2/");
    free(list);
}
