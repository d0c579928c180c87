/* Orders of events that the race test would meet too rarely, staged through a wrapped call into the JVM. */
#include "agent/events.h"
#include "agent/requests.h"
#include "agent/table.h"
#include "agent/vm.h"
#include "tests/unit/fake_vm.h"
#include "tests/unit/support.h"

/* Served in the middle of the next event. */
static const char *overtaking_request;

int __real_vm_describe_method(uint64_t method_id, bool with_details, struct method_text *text);
int __wrap_vm_describe_method(uint64_t method_id, bool with_details, struct method_text *text);

int __wrap_vm_describe_method(uint64_t method_id, bool with_details, struct method_text *text)
{
    const char *list = overtaking_request;
    if (list) {
        overtaking_request = NULL;
        ck_assert_int_eq(requests_serve(list, false), 0);
    }
    return __real_vm_describe_method(method_id, with_details, text);
}

TEST(an_event_that_a_request_overtakes_keeps_its_inline_ranges)
{
    ck_assert_int_eq(requests_serve("javanames,file=map", false), 0);
    fake_method_count = 1;
    overtaking_request = "javanames,unfoldall,file=map";
    events_method_loaded(1, fake_address(1), FAKE_SIZE, NULL);

    ck_assert_int_eq(requests_serve("javanames,unfoldall,file=map", false), 0);
    ck_assert_ptr_nonnull(strstr(file_text("map"), " p1.C1.m1->p1000001."));
    struct wire_status status;
    table_describe(&status);
    ck_assert_uint_eq(status.dropped_inlining, 0);
}
