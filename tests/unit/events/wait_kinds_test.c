#include "attach/events/waits/contention.h"
#include "tests/unit/support.h"

static const char *class_of(enum lock_use use, const char *class, pid_t owner)
{
    static struct thread_state state;
    state = (struct thread_state){ .lock_use = use, .lock_owner = owner };
    snprintf(state.lock_class, sizeof(state.lock_class), "%s", class);
    const char *found = contention_class(&state);
    return found ? found : "none";
}

TEST(only_a_wait_for_a_lock_is_contention)
{
    ck_assert_str_eq(class_of(LOCK_ENTERING, "a.Cart$Line", 0), "a.Cart$Line");
    ck_assert_str_eq(class_of(LOCK_WAITING, "a.Cart", 0), "none");
    ck_assert_str_eq(class_of(LOCK_PARKED, "java.util.concurrent.locks.ReentrantLock$FairSync", 0),
                     "java.util.concurrent.locks.ReentrantLock");
    ck_assert_str_eq(
        class_of(LOCK_PARKED, "java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject", 0),
        "none");
    ck_assert_str_eq(class_of(LOCK_PARKED, "a.Mutex$Sync", 7), "a.Mutex$Sync");
    ck_assert_str_eq(class_of(LOCK_PARKED, "a.Latch$Sync", 0), "none");
}
