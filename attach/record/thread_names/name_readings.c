#include "attach/record/thread_names/name_readings.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* Another string can come to lie at the address of the old one, so the text is read now and then. */
#define TEXT_LIFETIME (30 * SECOND)

/* The launcher attaches the main thread again under this name, once main() has returned. */
#define ENDING_MAIN "DestroyJavaVM"

void named_jvm_free(struct named_jvm *named)
{
    for (size_t i = 0; i < hmlenu(named->first_names); i++)
        free(named->first_names[i].value);
    hmfree(named->first_names);
    java_threads_free(named->threads);
    free(named);
}

static bool open_threads(struct named_jvm *named)
{
    return named->threads || (named->threads = java_threads_open(named->jvm));
}

void named_jvm_read_first_names(struct named_jvm *named)
{
    struct java_thread_name name;
    if (!open_threads(named) || !thread_list_update(&named->threads->list))
        return;
    for (size_t i = 0; i < hmlenu(named->threads->list.by_id); i++) {
        pid_t id = named->threads->list.by_id[i].key;
        if (java_threads_name(named->threads, id, &name))
            hmput(named->first_names, id, must_format("%s", name.text));
    }
}

enum reading read_name_renew(struct read_name *name, struct named_jvm *named, pid_t tid, uint64_t seen,
                             uint64_t now)
{
    if (!open_threads(named))
        return READING_IMPOSSIBLE;
    if (now <= name->time + TEXT_LIFETIME && java_threads_keeps_name(named->threads, name->source))
        return READING_SAME;
    if (java_heap_is_paused(&named->threads->heap))
        return READING_PAUSED;
    pid_t id = jvm_inner_tid(named->jvm, tid);
    if (id && named->listed <= seen && !thread_list_find(&named->threads->list, id) &&
        thread_list_update(&named->threads->list))
        named->listed = now;
    struct java_thread_name found;
    if (!id || !java_threads_name(named->threads, id, &found) || strcmp(found.text, ENDING_MAIN) == 0)
        return READING_FAILED;
    const char *before = name->text ? name->text : hmget(named->first_names, id);
    bool is_new = before && strcmp(before, found.text) != 0;
    free(name->text);
    *name = (struct read_name){ must_format("%s", found.text), found.source, now };
    return is_new ? READING_NEW : READING_SAME;
}
