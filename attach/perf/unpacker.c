#include "attach/perf/unpacker.h"

#include <zstd.h>

#include "attach/base/collections.h"
#include "attach/perf/header.h"

/* Any record fits. */
#define ROOM (128 * 1024)

struct unpacker {
    ZSTD_DStream *stream;
    ZSTD_inBuffer piece;
    size_t start, end; /* what is unread in bytes */
    bool is_damaged;
    _Alignas(8) char bytes[ROOM];
};

bool unpacker_feed(struct unpacker **unpacker, const struct perf_event_header *record)
{
    if (record->type != PERF_RECORD_COMPRESSED && record->type != PERF_RECORD_COMPRESSED2)
        return false;
    if (!*unpacker) {
        *unpacker = must_calloc(1, sizeof(**unpacker));
        (*unpacker)->stream = ZSTD_createDStream();
        (*unpacker)->is_damaged = !(*unpacker)->stream;
    }
    ZSTD_inBuffer piece = { record + 1, record->size - sizeof(*record) };
    /* The second kind is padded, and so starts with its true size. */
    const uint64_t *size = piece.src;
    if (record->type == PERF_RECORD_COMPRESSED2) {
        if (piece.size >= sizeof(*size) && *size <= piece.size - sizeof(*size))
            piece = (ZSTD_inBuffer){ size + 1, *size };
        else
            (*unpacker)->is_damaged = true;
    }
    (*unpacker)->piece = piece;
    return true;
}

/* False if the piece holds no more. */
static bool refill(struct unpacker *unpacker)
{
    size_t unread = unpacker->end - unpacker->start, taken = unpacker->piece.pos;
    memmove(unpacker->bytes, unpacker->bytes + unpacker->start, unread);
    ZSTD_outBuffer out = { unpacker->bytes, sizeof(unpacker->bytes), unread };
    unpacker->is_damaged = ZSTD_isError(ZSTD_decompressStream(unpacker->stream, &out, &unpacker->piece));
    unpacker->start = 0;
    unpacker->end = out.pos;
    return out.pos > unread || unpacker->piece.pos > taken;
}

struct perf_event_header *unpacker_next(struct unpacker *unpacker, bool *is_damaged)
{
    while (!unpacker->is_damaged) {
        struct perf_event_header *record = (struct perf_event_header *)(unpacker->bytes + unpacker->start);
        size_t unread = unpacker->end - unpacker->start;
        if (unread < sizeof(*record) || unread < record->size) {
            if (!refill(unpacker))
                break;
        } else if (record->size < sizeof(*record) || record->size % 8 != 0) {
            unpacker->is_damaged = true; /* only the kernel's records are packed, and it pads them */
        } else {
            unpacker->start += record->size;
            return record;
        }
    }
    *is_damaged |= unpacker->is_damaged;
    return NULL;
}

void unpacker_free(struct unpacker **unpacker)
{
    if (*unpacker)
        ZSTD_freeDStream((*unpacker)->stream);
    free(*unpacker);
    *unpacker = NULL;
}
