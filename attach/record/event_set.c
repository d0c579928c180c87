#include "attach/record/event_set.h"

#include <errno.h>

#include "attach/base/collections.h"

#define GOING_ON "going on without "

#define PRODUCER_ROW(constant, name, unit) [constant] = &name##_producer,
const struct producer_type *const producer_types[] = { [EVENT_KERNEL] = &kernel_producer,
                                                       OWN_EVENTS(PRODUCER_ROW) };

bool events_need_code(const struct sampling *sampling)
{
    for (size_t i = 0; i < arrlenu(sampling->events); i++)
        if (producer_types[sampling->events[i]]->needs_code)
            return true;
    return false;
}

bool events_allow_code_from_agent(const struct sampling *sampling)
{
    for (size_t i = 0; i < arrlenu(sampling->events); i++)
        if (producer_types[sampling->events[i]]->needs_code &&
            !producer_types[sampling->events[i]]->avoids_jvmti)
            return true;
    return false;
}

/* Returns the stored event that has no producer because that of event yields it, or EVENT_TYPE_COUNT. */
static enum event_type event_served_by(const struct event_set *set, enum event_type event)
{
    for (enum event_type other = EVENT_KERNEL; event != EVENT_KERNEL && other < EVENT_TYPE_COUNT; other++)
        if (set->is_stored[other] && producer_types[other]->served_by == event)
            return other;
    return EVENT_TYPE_COUNT;
}

/* Whether the clock is needed shows only at the start. Without `cpu`, it runs at the rate of the other
 * events. */
void event_set_create(struct event_set *set)
{
    struct sampling *sampling = &set->setup.sampling;
    for (size_t i = 0; i < arrlenu(sampling->events); i++)
        set->is_stored[sampling->events[i]] = true;
    for (enum event_type event = EVENT_KERNEL; event < EVENT_TYPE_COUNT; event++) {
        const struct producer_type *type = producer_types[event];
        if (set->is_stored[event] && type->default_rate && !set->is_stored[EVENT_KERNEL])
            sampling->frequency = producer_rate(type, sampling);
        bool is_served = type->served_by != EVENT_KERNEL && set->is_stored[type->served_by];
        if ((set->is_stored[event] && !is_served) || event == EVENT_KERNEL)
            set->producers[event] = type->create(&set->setup);
    }
    timeline_producers_create(&set->timeline, &set->setup);
}

static void close_producer(struct event_set *set, enum event_type event)
{
    struct producer *producer = set->producers[event];
    for (size_t i = 0; producer->remove_jvm && i < arrlenu(set->jvms); i++)
        producer->remove_jvm(producer, set->jvms[i]);
    producer->close(producer);
    set->producers[event] = NULL;
    set->is_running[event] = false;
}

void event_set_close(struct event_set *set)
{
    FOR_EACH_PRODUCER (set, event)
        close_producer(set, event);
    for (size_t i = 0; i < arrlenu(set->jvms); i++)
        timeline_producers_remove_jvm(&set->timeline, set->jvms[i]);
    timeline_producers_close(&set->timeline);
    arrfree(set->jvms);
}

static size_t count_stored(const struct event_set *set)
{
    size_t count = 0;
    for (enum event_type event = EVENT_KERNEL; event < EVENT_TYPE_COUNT; event++)
        count += set->is_stored[event];
    return count;
}

static bool needs_clock(const struct event_set *set, enum event_type event)
{
    return set->is_stored[event] &&
           (event == EVENT_KERNEL || producer_types[event]->needs_clock || set->needs_samples);
}

/* The reasons stay, but for one that the error is about to repeat. */
static void retract_going_on(struct producer_report *report, const struct error *err)
{
    for (size_t i = arrlenu(report->notes); i-- > 0;) {
        char *note = report->notes[i];
        if (strncmp(note, GOING_ON, strlen(GOING_ON)) != 0)
            continue;
        if (strstr(note, err->cause))
            arrdel(report->notes, i);
        else
            report->notes[i] = must_format("cannot record %s", note + strlen(GOING_ON));
        free(note);
    }
}

/* Appends its name to the list. */
static void cease_to_store(struct event_set *set, enum event_type event, char names[TEXT_SIZE])
{
    if (event == EVENT_TYPE_COUNT || !set->is_stored[event])
        return;
    text_format(names, "%s", TEXT("%s%s%s", names, *names ? "," : "", event_type_name(event)));
    set->is_stored[event] = false;
}

int event_set_drop(struct event_set *set, enum event_type event, struct error *err)
{
    char names[TEXT_SIZE] = "";
    FOR_EACH_PRODUCER (set, other) {
        if (other != event && !(event == EVENT_KERNEL && needs_clock(set, other)))
            continue;
        cease_to_store(set, other, names);
        cease_to_store(set, event_served_by(set, other), names);
        close_producer(set, other);
    }
    if (count_stored(set) == 0 || err->code == -EINTR || err->code == -ESRCH) {
        retract_going_on(set->setup.report, err);
        return err->code;
    }
    if (*names)
        arrput(set->setup.report->notes, must_format(GOING_ON "-e %s: %s", names, ERROR_SENTENCE(err)));
    return 0;
}

int event_set_add_jvm(struct event_set *set, struct sampled_jvm *jvm, struct error *err)
{
    int rc = 0;
    arrput(set->jvms, jvm);
    timeline_producers_add_jvm(&set->timeline, jvm);
    FOR_EACH_PRODUCER (set, event) {
        struct producer *producer = set->producers[event];
        /* In a launched JVM, the agent comes to such a producer by itself. */
        if (rc < 0 || !producer->add_jvm || (set->setup.launched && producer_types[event]->agent_options))
            continue;
        if ((rc = producer->add_jvm(producer, jvm, -1, err)) < 0 && !set->is_running[event])
            rc = event_set_drop(set, event, err);
    }
    return rc;
}

void event_set_remove_jvm(struct event_set *set, struct sampled_jvm *jvm)
{
    for (size_t i = arrlenu(set->jvms); i-- > 0;) {
        if (set->jvms[i] != jvm)
            continue;
        arrdelswap(set->jvms, i);
        timeline_producers_remove_jvm(&set->timeline, jvm);
        FOR_EACH_PRODUCER (set, event)
            if (set->producers[event]->remove_jvm)
                set->producers[event]->remove_jvm(set->producers[event], jvm);
    }
}

static bool is_needless(const struct event_set *set, enum event_type event)
{
    enum event_type whole = producer_types[event]->part_of;
    if (event != EVENT_KERNEL)
        return whole != EVENT_KERNEL && set->is_running[whole];
    FOR_EACH_PRODUCER (set, other)
        if (needs_clock(set, other))
            return false;
    return true;
}

int event_set_start(struct event_set *set, struct stored_event **started, struct error *err)
{
    const struct sampling *sampling = &set->setup.sampling;
    FOR_EACH_PRODUCER (set, event) {
        struct producer *producer = set->producers[event];
        if (is_needless(set, event))
            close_producer(set, event);
        else if (!producer->start || producer->start(producer, err) == 0)
            set->is_running[event] = true;
        else if (event_set_drop(set, event, err) < 0)
            return err->code;
    }
    for (size_t i = 0; i < arrlenu(sampling->events); i++) {
        enum event_type event = sampling->events[i];
        if (set->is_stored[event])
            arrput(*started,
                   ((struct stored_event){ event, producer_rate(producer_types[event], sampling) }));
    }
    timeline_producers_start(&set->timeline);
    return 0;
}

bool event_set_produce(struct event_set *set, uint64_t now, struct error *early_end)
{
    bool has_more = false;
    FOR_EACH_PRODUCER (set, event) {
        struct error err;
        int rc =
            set->is_running[event] ? set->producers[event]->produce(set->producers[event], now, &err) : 0;
        if (rc < 0)
            set->failures += event_served_by(set, event) == EVENT_TYPE_COUNT ? 1 : 2;
        if (rc < 0 && set->failures < count_stored(set))
            arrput(set->setup.report->notes,
                   must_format("-e %s ended early: %s", event_type_name(event), ERROR_SENTENCE(&err)));
        else if (rc < 0 && !early_end->code)
            *early_end = err;
        has_more |= set->is_running[event] = rc > 0;
    }
    timeline_producers_produce(&set->timeline, now);
    return has_more;
}
