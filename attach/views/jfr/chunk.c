#include "attach/views/jfr/chunk.h"

#include <endian.h>

#include "agent/shared/atomic_file.h"
#include "agent/shared/clock.h"
#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/views/jfr/encoding.h"
#include "attach/views/jfr/metadata.h"

/* Beyond this many, a thread or class that a chunk has not used loses its id. */
#define LASTING_IDS_MAX 16384

#define VERSION_MAJOR 2
#define HAS_COMPRESSED_NUMBERS 1

/* Big-endian. Positions count from the chunk's start. */
struct __attribute__((packed)) chunk_header {
    char magic[4];
    uint16_t major, minor;
    uint64_t size, checkpoint_position, metadata_position;
    uint64_t start_since_1970, duration, start_ticks, ticks_per_second;
    uint32_t features;
};
_Static_assert(sizeof(struct chunk_header) == 68, "the JDK reads 68 bytes");

void jfr_chunk_init(struct jfr_chunk *chunk, uint64_t start, int64_t start_of_day)
{
    *chunk = (struct jfr_chunk){ 1, start, (uint64_t)start_of_day - start,
                                 .metadata = jfr_metadata_event((time_t)(start_of_day / (int64_t)SECOND)) };
    /* Frame types count from 0, as HotSpot's do. */
    chunk->pools[JFR_FRAME_TYPE].last_id = UINT32_MAX;
}

void jfr_chunk_free(struct jfr_chunk *chunk)
{
    for (struct jfr_pool *pool = chunk->pools; pool < chunk->pools + COUNT_OF(chunk->pools); pool++) {
        shfree(pool->constants);
        arrfree(pool->bytes);
    }
    arrfree(chunk->events);
    arrfree(chunk->metadata);
    arrfree(chunk->scratch);
}

/* `jfr print` passes text to the terminal as it is. */
static void put_text(char **out, const char *text)
{
    char escaped[JAVA_NAME_MAX + 1];
    if (text)
        escape_name(escaped, JAVA_NAME_MAX, text, strlen(text), ESCAPE_TEXT);
    jfr_put_string(out, text ? escaped : NULL);
}

static void put_values(char **out, enum jfr_type_id type, const struct jfr_value *values)
{
    for (const struct jfr_field *field = jfr_types[type].fields; field->name; field++, values++) {
        if (field->type == JFR_STRING)
            put_text(out, values->text);
        else
            jfr_put_number(out, values->number);
    }
}

void jfr_chunk_add_event(struct jfr_chunk *chunk, enum jfr_type_id type, const struct jfr_value *values)
{
    arrclear(chunk->scratch);
    jfr_put_number(&chunk->scratch, type);
    put_values(&chunk->scratch, type, values);
    jfr_put_event_size(&chunk->events, arrlenu(chunk->scratch));
    append_bytes(&chunk->events, chunk->scratch, arrlenu(chunk->scratch));
}

/* No id ever gets another meaning: for one that the chunk before had too, the JDK keeps the old value. */
bool jfr_chunk_find(struct jfr_chunk *chunk, enum jfr_type_id type, const char *key, uint32_t *id)
{
    struct jfr_pool *pool = &chunk->pools[type];
    if (!pool->constants)
        sh_new_strdup(pool->constants);
    struct jfr_constant *constant = shgetp_null(pool->constants, key);
    if (!constant) {
        const struct jfr_constant added = { (char *)key, ++pool->last_id };
        shputs(pool->constants, added);
        constant = &pool->constants[shlen(pool->constants) - 1];
    }
    *id = constant->id;
    if (constant->chunk == chunk->number)
        return true;
    constant->chunk = chunk->number;
    pool->count++;
    jfr_put_number(&pool->bytes, *id);
    return false;
}

uint32_t jfr_chunk_add_constant(struct jfr_chunk *chunk, enum jfr_type_id type, const char *key,
                                const struct jfr_value *values)
{
    uint32_t id;
    if (!jfr_chunk_find(chunk, type, key, &id))
        put_values(&chunk->pools[type].bytes, type, values);
    return id;
}

size_t jfr_chunk_size(const struct jfr_chunk *chunk)
{
    size_t size = arrlenu(chunk->events);
    for (enum jfr_type_id type = JFR_FIRST_POOL; jfr_type_has_pool(type); type++)
        size += arrlenu(chunk->pools[type].bytes);
    return size;
}

/* `jfr view` groups threads, classes and their methods by the ids of the first two, so those last. */
static void forget_constants(struct jfr_pool *pool, enum jfr_type_id type, uint32_t chunk)
{
    if (type != JFR_THREAD && type != JFR_CLASS && type != JFR_FRAME_TYPE)
        shfree(pool->constants);
    if (shlenu(pool->constants) <= LASTING_IDS_MAX)
        return;
    for (size_t i = shlenu(pool->constants); i-- > 0;)
        if (pool->constants[i].chunk != chunk)
            (void)shdel(pool->constants, pool->constants[i].key);
}

void jfr_chunk_clear(struct jfr_chunk *chunk, uint64_t end)
{
    for (enum jfr_type_id type = JFR_FIRST_POOL; jfr_type_has_pool(type); type++) {
        forget_constants(&chunk->pools[type], type, chunk->number);
        arrclear(chunk->pools[type].bytes);
        chunk->pools[type].count = 0;
    }
    arrclear(chunk->events);
    chunk->number++;
    chunk->start = end;
}

/* The one event that holds all pools. The JDK refuses a pool that is empty. */
static char *checkpoint_of(const struct jfr_chunk *chunk)
{
    char *pools = NULL, *head = NULL, *event = NULL;
    size_t count = 0;
    for (enum jfr_type_id type = JFR_FIRST_POOL; jfr_type_has_pool(type); type++) {
        const struct jfr_pool *pool = &chunk->pools[type];
        if (pool->count == 0)
            continue;
        jfr_put_number(&pools, type);
        jfr_put_number(&pools, pool->count);
        append_bytes(&pools, pool->bytes, arrlenu(pool->bytes));
        count++;
    }
    jfr_put_number(&head, JFR_CHECKPOINT);
    jfr_put_number(&head, chunk->start);
    jfr_put_number(&head, 0); /* duration */
    jfr_put_number(&head, 0); /* the distance to an earlier checkpoint */
    jfr_put_number(&head, 0); /* flags */
    jfr_put_number(&head, count);
    jfr_put_event_size(&event, arrlenu(head) + arrlenu(pools));
    append_bytes(&event, head, arrlenu(head));
    append_bytes(&event, pools, arrlenu(pools));
    arrfree(head);
    arrfree(pools);
    return event;
}

int jfr_chunk_write(const struct jfr_chunk *chunk, uint64_t end, int fd)
{
    char *checkpoint = checkpoint_of(chunk);
    const char *const parts[] = { chunk->events, checkpoint, chunk->metadata };
    uint64_t checkpoint_position = sizeof(struct chunk_header) + arrlenu(chunk->events),
             metadata_position = checkpoint_position + arrlenu(checkpoint);
    const struct chunk_header header = { "FLR",
                                         htobe16(VERSION_MAJOR),
                                         .size = htobe64(metadata_position + arrlenu(chunk->metadata)),
                                         .checkpoint_position = htobe64(checkpoint_position),
                                         .metadata_position = htobe64(metadata_position),
                                         .start_since_1970 = htobe64(chunk->start + chunk->epoch_offset),
                                         .duration = htobe64(end - chunk->start),
                                         .start_ticks = htobe64(chunk->start),
                                         .ticks_per_second = htobe64(SECOND),
                                         .features = htobe32(HAS_COMPRESSED_NUMBERS) };
    int rc = write_all(fd, &header, sizeof(header));
    for (size_t i = 0; rc == 0 && i < COUNT_OF(parts); i++)
        rc = write_all(fd, parts[i], arrlenu(parts[i]));
    arrfree(checkpoint);
    return rc;
}
