#include "attach/unwind/mirror/blob_mirror.h"

#include "attach/base/collections.h"

/* Code runs a little before it is announced, so a miss looks this far ahead. */
#define LOOK_AHEAD 256

/* A blob goes whole, since no part of it can run once its place is taken. */
static void remove_overlaps(struct blob_mirror *mirror, uint64_t start, uint64_t end)
{
    for (const struct span *span; (span = spans_from(&mirror->blobs, start)) && span->start < end;) {
        struct blob *blob = span->value;
        spans_erase(&mirror->blobs, span->start, span->size);
        blob->end = 0;
        arrput(mirror->spare, blob);
    }
}

static struct blob *copy_of(const struct blob *blob)
{
    return blob ? memcpy(must_realloc(NULL, sizeof(*blob)), blob, sizeof(*blob)) : NULL;
}

static struct blob *insert(struct blob_mirror *mirror, const struct blob *model)
{
    remove_overlaps(mirror, model->start, model->end);
    code_bytes_forget(mirror->bytes, model->start, model->end);
    struct blob *blob = arrlen(mirror->spare) > 0 ? arrpop(mirror->spare) : must_realloc(NULL, sizeof(*blob));
    *blob = *model;
    if (spans_cover(&mirror->blobs, blob->start, blob->end - blob->start, blob, false) == 0)
        return blob;
    blob->end = 0;
    arrput(mirror->spare, blob);
    return NULL;
}

void blob_mirror_change(struct blob_mirror *mirror, uint64_t time, uint64_t address, const struct blob *blob)
{
    arrput(mirror->changes, ((struct blob_change){ time, address, copy_of(blob) }));
}

void blob_mirror_look(struct blob_mirror *mirror)
{
    code_watch_look(mirror->watch);
    mirror->sure_from = mirror->watch->sure_from;
}

void blob_mirror_advance(struct blob_mirror *mirror, uint64_t time)
{
    mirror->time = time;
    if (mirror->watch && time > mirror->watch->look_time)
        blob_mirror_look(mirror);
    for (;
         mirror->next_change < arrlenu(mirror->changes) && mirror->changes[mirror->next_change].time <= time;
         mirror->next_change++) {
        struct blob_change *change = &mirror->changes[mirror->next_change];
        if (change->blob)
            insert(mirror, change->blob);
        else
            remove_overlaps(mirror, change->address, change->address + 1);
        free(change->blob);
    }
    if (mirror->changes && mirror->next_change > arrlenu(mirror->changes) / 2) {
        arrdeln(mirror->changes, 0, mirror->next_change);
        mirror->next_change = 0;
    }
}

struct blob *blob_mirror_find(struct blob_mirror *mirror, uint64_t pc)
{
    struct blob *recent = blob_mirror_recall(mirror, pc);
    if (recent)
        return recent;
    const struct span *span = spans_at(&mirror->blobs, pc);
    struct blob blob;
    if (span && blob_mirror_is_too_new(mirror, span->value))
        return NULL;
    if (span && (blob_mirror_trusts(mirror, span->value) ||
                 code_watch_confirm(mirror->watch, span->value, pc, mirror->time)))
        return mirror->recent[hash_slot(pc, mirror->recent_bits)] = span->value;
    if (mirror->watch)
        return code_watch_meet(mirror->watch, pc, mirror->time, &blob) ? insert(mirror, &blob) : NULL;
    for (size_t i = mirror->next_change; i < arrlenu(mirror->changes) && i < mirror->next_change + LOOK_AHEAD;
         i++) {
        struct blob *coming = mirror->changes[i].blob;
        if (coming && pc >= coming->start && pc < coming->end) {
            code_bytes_forget(mirror->bytes, coming->start, coming->end);
            return coming;
        }
    }
    return code_cache_read(mirror->cache, pc, &blob) ? insert(mirror, &blob) : NULL;
}

void blob_mirror_clear(struct blob_mirror *mirror)
{
    remove_overlaps(mirror, 0, UINT64_MAX);
    for (size_t i = 0; i < arrlenu(mirror->spare); i++)
        free(mirror->spare[i]);
    arrfree(mirror->spare);
    memset(mirror->recent, 0, sizeof(struct blob *) << mirror->recent_bits);
}

void blob_mirror_free(struct blob_mirror *mirror)
{
    for (size_t i = mirror->next_change; i < arrlenu(mirror->changes); i++)
        free(mirror->changes[i].blob);
    arrfree(mirror->changes);
    blob_mirror_clear(mirror);
    free(mirror->recent);
}
