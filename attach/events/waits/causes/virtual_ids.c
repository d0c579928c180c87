#include "attach/events/waits/causes/virtual_ids.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define RECENT_MAX 16384

/* Samples of the clock come late, and perf shows no name for one that is older than the name. */
#define NAME_LEAD SECOND

struct virtual_id {
    uint64_t key; /* the Java id */
    uint64_t name_hash;
    uint64_t file; /* the last one that has its name */
    pid_t id;
};

/* All JVMs draw from these. */
static pid_t next_id(const struct virtual_ids *ids, uint64_t java_id)
{
    static uint32_t count;
    return java_id ? SINGLE_VIRTUAL_THREAD_IDS + (pid_t)(count++ % (INT32_MAX - SINGLE_VIRTUAL_THREAD_IDS))
                   : VIRTUAL_THREAD_IDS + ids->jvm->jvm->pid;
}

static struct virtual_id *find_entry(struct virtual_ids *ids, uint64_t java_id)
{
    struct virtual_id *entry = hmgetp_null(ids->recent, java_id);
    if (entry)
        return entry;
    entry = hmgetp_null(ids->older, java_id);
    struct virtual_id found = entry ? *entry : (struct virtual_id){ java_id };
    if (hmlenu(ids->recent) >= RECENT_MAX) {
        hmfree(ids->older);
        ids->older = ids->recent;
        ids->recent = NULL;
    }
    hmputs(ids->recent, found);
    return hmgetp(ids->recent, java_id);
}

pid_t virtual_ids_find(struct virtual_ids *ids, uint64_t java_id, const char *name, uint64_t time)
{
    struct virtual_id *entry = find_entry(ids, java_id);
    uint64_t name_hash = stbds_hash_string((char *)name, 0);
    bool is_new = !entry->id || entry->name_hash != name_hash;
    if (!is_new && entry->file == ids->file)
        return entry->id;
    *entry = (struct virtual_id){ java_id, name_hash, ids->file, is_new ? next_id(ids, java_id) : entry->id };
    ids->sink->name_for_good(ids->sink, ids->jvm, entry->id, *name ? name : VIRTUAL_THREADS,
                             MAX(ids->file_start, time - MIN(time, NAME_LEAD)));
    return entry->id;
}

void virtual_ids_begin_anew(struct virtual_ids *ids, uint64_t time)
{
    ids->file_start = time;
    ids->file++;
}

void virtual_ids_free(struct virtual_ids *ids)
{
    hmfree(ids->recent);
    hmfree(ids->older);
}
