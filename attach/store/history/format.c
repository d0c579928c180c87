#include "attach/store/history/format.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

uint32_t history_checksum(const struct wire_head *record)
{
    return (uint32_t)crc32(0, (const Bytef *)&record->size,
                           (uInt)(sizeof(*record) - sizeof(record->checksum) + record->size));
}

int history_read_head(struct history_head *head, const char *magic, uint32_t first_version, uint32_t version,
                      const char *bytes, size_t size, const char *name, struct error *err)
{
    if (size < sizeof(*head) || memcmp(bytes, magic, sizeof(head->magic)) != 0)
        return fail(err, -EINVAL, TEXT("%s is not part of a recording, or its start is damaged", name),
                    "copy it again, or remove it to do without its names");
    memcpy(head, bytes, sizeof(*head));
    if (head->version < first_version || head->version > version)
        return fail(err, -ENOTSUP,
                    TEXT("%s has format version %u, and this perf-java reads up to version %u", name,
                         head->version, version),
                    "use a newer one");
    return 0;
}

const struct wire_head *history_next_record(const char *bytes, size_t size, size_t *at)
{
    const struct wire_head *record = (const struct wire_head *)(bytes + *at);
    if (size - *at < sizeof(*record) || wire_record_size(record->size) > size - *at ||
        record->checksum != history_checksum(record))
        return NULL;
    *at += wire_record_size(record->size);
    return record;
}
