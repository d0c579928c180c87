#include "attach/store/stored_names.h"

#include <errno.h>

#include "attach/base/collections.h"

enum { RECORD_NAME = 7 };

/* Followed by NAME NUL FILE NUL. */
struct name_payload {
    uint64_t start, size;
    int32_t pid;
    uint32_t reserved;
};
_Static_assert(sizeof(struct name_payload) == 24, "stored in recordings");

int stored_names_create(struct history_writer *writer, int fd)
{
    return history_writer_open(writer, fd, &(struct history_head){ STORED_NAMES_MAGIC, STORED_NAMES_VERSION },
                               UINT64_MAX);
}

void stored_names_write(struct history_writer *writer, const struct stored_name *name)
{
    struct name_payload payload = { name->start, name->size, name->pid };
    uint32_t size = (uint32_t)(sizeof(payload) + strlen(name->name) + strlen(name->file) + 2);
    struct wire_head *record = must_calloc(1, wire_record_size(size));
    *record = (struct wire_head){ .size = size, .type = RECORD_NAME, .time = name->time };
    stpcpy(stpcpy(mempcpy(record + 1, &payload, sizeof(payload)), name->name) + 1, name->file);
    history_write(writer, record);
    free(record);
}

static bool take_name(struct stored_names *names, const struct wire_head *record)
{
    const struct name_payload *payload = (const struct name_payload *)(record + 1);
    if (record->size <= sizeof(*payload))
        return false;
    const char *name = (const char *)(payload + 1), *last = (const char *)payload + record->size - 1;
    if (*last || name + strlen(name) == last)
        return false;
    arrput(names->names, ((struct stored_name){ record->time, payload->start, payload->size, payload->pid,
                                                name, name + strlen(name) + 1 }));
    return true;
}

static int compare_times(const void *a, const void *b)
{
    const struct stored_name *first = a, *second = b;
    return first->time == second->time ? COMPARE(first->name, second->name)
                                       : COMPARE(first->time, second->time);
}

int stored_names_parse(struct stored_names *names, const char *bytes, size_t size, const char *path,
                       struct error *err)
{
    *names = (struct stored_names){ .is_cut = true };
    struct history_head head;
    int rc = history_read_head(&head, STORED_NAMES_MAGIC, STORED_NAMES_VERSION_FIRST, STORED_NAMES_VERSION,
                               bytes, size, path, err);
    size_t at = sizeof(head);
    for (const struct wire_head *record;
         rc == 0 && names->is_cut && (record = history_next_record(bytes, size, &at));) {
        if (record->type == RECORD_NAME && !take_name(names, record))
            break;
        names->is_cut = record->type != WIRE_END;
    }
    arrsort(names->names, compare_times);
    return rc;
}

static struct spans *spans_of(struct stored_names *names, pid_t pid)
{
    if (hmgeti(names->by_pid, pid) < 0)
        hmput(names->by_pid, pid, (struct spans){ 0 });
    return &hmgetp(names->by_pid, pid)->value;
}

static void cover(struct stored_names *names, const struct stored_name *name)
{
    spans_cover(spans_of(names, name->pid), name->start, name->size, (void *)name, false);
}

static void forget_spans(struct stored_names *names)
{
    for (ptrdiff_t i = 0; i < hmlen(names->by_pid); i++)
        spans_clear(&names->by_pid[i].value);
    hmfree(names->by_pid);
    arrfree(names->successors);
    names->next_successor = 0;
}

/* The first name at an address holds from the start, since perf inject may put an earlier sample before its
 * own. */
void stored_names_rewind(struct stored_names *names)
{
    forget_spans(names);
    for (size_t i = 0; i < arrlenu(names->names); i++) {
        const struct stored_name *name = &names->names[i];
        const struct span *rival = spans_from(spans_of(names, name->pid), name->start);
        if (rival && rival->start < name->start + name->size)
            arrput(names->successors, name);
        else
            cover(names, name);
    }
}

bool stored_names_advance(struct stored_names *names, uint64_t time)
{
    size_t before = names->next_successor;
    while (names->next_successor < arrlenu(names->successors) &&
           names->successors[names->next_successor]->time <= time)
        cover(names, names->successors[names->next_successor++]);
    return names->next_successor > before;
}

bool stored_names_are_past(const struct stored_names *names, uint64_t time)
{
    return names->next_successor > 0 && names->successors[names->next_successor - 1]->time > time;
}

const struct stored_name *stored_names_find(struct stored_names *names, pid_t pid, uint64_t address)
{
    const struct span *span = spans_at(spans_of(names, pid), address);
    return span ? span->value : NULL;
}

void stored_names_free(struct stored_names *names)
{
    forget_spans(names);
    arrfree(names->names);
}
