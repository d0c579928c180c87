#include "attach/events/waits/wait_causes.h"

#include <string.h>

#include "agent/shared/escape.h"
#include "attach/events/waits/contention.h"

struct java_threads *wait_causes_threads(struct wait_causes *causes)
{
    if (!causes->threads && (causes->threads = java_threads_open(causes->jvm->jvm))) {
        thread_states_init(&causes->states, causes->threads);
        causes->states.skips_monitor_owners = true;
    }
    return causes->threads;
}

bool wait_causes_read(struct wait_causes *causes, const struct resting_thread *thread, uint64_t java_thread,
                      struct wait_cause *cause)
{
    struct thread_state state;
    (void)thread;
    cause->is_unsure = !thread_states_read(&causes->states, java_thread, &state);
    if (cause->is_unsure)
        return true;
    cause->status_address = state.lock_use == LOCK_WAITING ? state.status_address : 0;
    cause->status = state.status;
    cause->owner = state.lock_owner;
    const char *class = contention_class(&state);
    char name[NAME_PART_MAX + 1];
    if (class && escape_name(name, NAME_PART_MAX, class, strlen(class), ESCAPE_TEXT) > 0)
        cause->leaf = invented_address(causes->jvm->invented, name, CODE_CLASS);
    return true;
}

void wait_causes_classify(struct wait_causes *causes, const struct resting_thread *thread,
                          uint64_t java_thread, const struct walk *walk, struct wait_cause *cause)
{
    (void)causes, (void)thread, (void)java_thread, (void)walk;
    cause->state = cause->leaf ? STATE_LOCK : STATE_OTHER_WAIT;
}

bool wait_cause_has_changed(struct wait_causes *causes, const struct wait_cause *cause)
{
    return cause->is_unsure ||
           (cause->status_address &&
            jvm_read_number(causes->jvm->jvm->memory, cause->status_address, 0, 4) != cause->status);
}

struct lock_holder wait_causes_holder(struct wait_causes *causes, const struct wait_cause *cause)
{
    return (struct lock_holder){ causes->jvm->jvm->has_own_ids ? 0 : cause->owner, STATE_OTHER_WAIT };
}

void wait_causes_forget(struct wait_causes *causes)
{
    lock_owners_free(&causes->states.owners);
}

void wait_causes_free(struct wait_causes *causes)
{
    thread_states_free(&causes->states);
    java_threads_free(causes->threads);
}
