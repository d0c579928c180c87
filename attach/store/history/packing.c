#include "attach/store/history/packing.h"

#include <zstd.h>

#include "attach/base/collections.h"
#include "attach/store/history/format.h"

/* Far above the types that the agent sends. */
enum { RECORD_PACKED = 64 };

/* Higher levels save only a few percent more. */
#define LEVEL 1

/* Real files shrink to about a quarter. The limit keeps a small file from taking all of a reader's memory. */
#define RATIO_MAX 64

#define HEAD_SIZE sizeof(struct history_head)

bool history_is_packed(const char *bytes, size_t size)
{
    struct wire_head record;
    if (size < HEAD_SIZE + sizeof(record))
        return false;
    memcpy(&record, bytes + HEAD_SIZE, sizeof(record));
    return record.type == RECORD_PACKED;
}

bool history_pack(const char *bytes, size_t size, char **out)
{
    if (size <= HEAD_SIZE || size > UINT32_MAX || history_is_packed(bytes, size))
        return false;
    size_t plain = size - HEAD_SIZE;
    struct wire_head *record = must_calloc(1, wire_record_size((uint32_t)plain));
    size_t packed = ZSTD_compress(record + 1, plain, bytes + HEAD_SIZE, plain, LEVEL);
    bool pays =
        !ZSTD_isError(packed) && wire_record_size((uint32_t)packed) < plain && plain <= packed * RATIO_MAX;
    if (pays) {
        *record = (struct wire_head){ .size = (uint32_t)packed, .type = RECORD_PACKED };
        record->checksum = history_checksum(record);
        memset((char *)(record + 1) + packed, 0, -packed % 8);
        append_bytes(out, bytes, HEAD_SIZE);
        append_bytes(out, record, wire_record_size(record->size));
    }
    free(record);
    return pays;
}

size_t history_unpacked_size(const char *bytes, size_t size)
{
    size_t at = HEAD_SIZE;
    const struct wire_head *record =
        history_is_packed(bytes, size) ? history_next_record(bytes, size, &at) : NULL;
    if (!record)
        return 0;
    uint64_t plain = ZSTD_getFrameContentSize(record + 1, record->size); /* a failure is a huge number */
    return plain <= (uint64_t)record->size * RATIO_MAX ? HEAD_SIZE + plain : 0;
}

bool history_unpack(const char *bytes, char *out)
{
    const struct wire_head *record = (const struct wire_head *)(bytes + HEAD_SIZE);
    size_t plain = ZSTD_getFrameContentSize(record + 1, record->size);
    memcpy(out, bytes, HEAD_SIZE);
    return ZSTD_decompress(out + HEAD_SIZE, plain, record + 1, record->size) == plain;
}
