#include "attach/perf/event_list.h"

#include "attach/base/collections.h"

#define MODIFIERS "ukhIGHpPSDWebRX"
#define GROUPING ",{}"

struct event {
    size_t size, name_size; /* modifiers or terms follow the name */
    bool is_counted, takes_period;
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
    bool is_counted = memchr(text, ':', name_size) || is_software(text, name_size);
    return (struct event){ size, name_size, is_counted, is_counted && !terms_end };
}

bool event_list_is_all_counted(const char *list)
{
    while (*(list += strspn(list, GROUPING))) {
        struct event event = first_event(list);
        /* A group's modifiers have no name before them. */
        if (!event.is_counted && event.name_size > 0)
            return false;
        list += event.size;
    }
    return true;
}

char *event_list_with_periods(const char *list)
{
    char *out = NULL;
    while (*list) {
        size_t grouping = strspn(list, GROUPING);
        append_bytes(&out, list, grouping);
        list += grouping;
        struct event event = first_event(list);
        size_t colon = event.takes_period && event.size > event.name_size;
        append_bytes(&out, list, event.name_size);
        append_bytes(&out, "/period=1/", event.takes_period ? strlen("/period=1/") : 0);
        append_bytes(&out, list + event.name_size + colon, event.size - event.name_size - colon);
        list += event.size;
    }
    char *text = must_strndup(out ? out : "", arrlenu(out));
    arrfree(out);
    return text;
}
