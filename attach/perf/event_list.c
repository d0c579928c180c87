#include "attach/perf/event_list.h"

#include <stdbool.h>

#include "attach/base/collections.h"
#include "attach/base/error.h"

#define MODIFIERS "ukhIGHpPSDWebRX"
#define GROUPING ",{}"

struct event {
    size_t size, name_size; /* modifiers or terms follow the name */
    bool is_counted;
    bool takes_rate; /* tracepoints and breakpoints take no such term, and have a period of 1 */
};

static bool is_software(const char *name, size_t size)
{
    static const char *const names[] = { "page-faults",      "faults",           "minor-faults",
                                         "major-faults",     "context-switches", "cs",
                                         "cpu-migrations",   "migrations",       "alignment-faults",
                                         "emulation-faults", "cgroup-switches" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == size && strncmp(name, names[i], size) == 0)
            return true;
    return false;
}

/* Terms stand between two slashes, and may hold commas. A breakpoint's one slash gives its length. */
static struct event first_event(const char *text)
{
    size_t size = strcspn(text, GROUPING);
    if (strncmp(text, "mem:", 4) == 0)
        return (struct event){ size, size, .is_counted = true };
    size_t name_size = strcspn(text, GROUPING "/");
    const char *terms_end = text[name_size] == '/' ? strchr(text + name_size + 1, '/') : NULL;
    const char *colon = memrchr(text, ':', name_size);
    if (terms_end)
        size = (size_t)(terms_end - text) + strcspn(terms_end, GROUPING);
    else if (colon && colon + 1 + strspn(colon + 1, MODIFIERS) == text + name_size)
        name_size = (size_t)(colon - text);
    bool is_tracepoint = memchr(text, ':', name_size);
    return (struct event){ size, name_size, is_tracepoint || is_software(text, name_size),
                           name_size > 0 && !is_tracepoint && !terms_end };
}

enum event_mix event_list_mix(const char *list)
{
    unsigned mix = 0;
    while (*(list += strspn(list, GROUPING))) {
        struct event event = first_event(list);
        /* A group's modifiers have no name before them. */
        if (event.name_size > 0)
            mix |= event.is_counted ? EVENTS_COUNTED : EVENTS_TIMED;
        list += event.size;
    }
    return mix ? (enum event_mix)mix : EVENTS_TIMED;
}

char *event_list_with_rates(const char *list, unsigned long frequency)
{
    char *out = NULL;
    while (*list) {
        size_t grouping = strspn(list, GROUPING);
        append_bytes(&out, list, grouping);
        list += grouping;
        struct event event = first_event(list);
        size_t colon = event.takes_rate && event.size > event.name_size;
        const char *terms = TEXT("/%s=%lu,name='%.*s'/", event.is_counted ? "period" : "freq",
                                 event.is_counted ? 1 : frequency, (int)event.size, list);
        append_bytes(&out, list, event.name_size);
        append_bytes(&out, terms, event.takes_rate ? strlen(terms) : 0);
        append_bytes(&out, list + event.name_size + colon, event.size - event.name_size - colon);
        list += event.size;
    }
    char *text = must_strndup(out ? out : "", arrlenu(out));
    arrfree(out);
    return text;
}
