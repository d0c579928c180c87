#include "attach/perf/unpacker.h"

#include <sys/param.h>
#include <zstd.h>

#include "attach/base/collections.h"
#include "attach/perf/header.h"

/* Any record fits. */
#define ROOM (128 * 1024)

/* Between two blocks, zstd asks for just this much. */
#define BLOCK_HEAD_SIZE 3

/* A small file must not keep a reader busy, or fill its memory. So each packed byte earns credit, and each
 * record costs some. A sample costs its size, but at least a quarter of a packed byte. Other records cost
 * more, since readers keep them in memory. Real files use a small part of their credit. */
#define FIRST_CREDIT ((int64_t)256 << 20)
#define CREDIT_PER_PACKED_BYTE 4096
#define SAMPLE_COST_MIN 1024
#define OTHER_COST_PER_BYTE 16

struct unpacker {
    ZSTD_DStream *stream;
    ZSTD_inBuffer piece;
    size_t start, end; /* what is unread in bytes */
    int64_t credit;
    bool is_damaged, is_within_block;
    _Alignas(8) char bytes[ROOM];
};

bool unpacker_feed(struct unpacker **unpacker, const struct perf_event_header *record)
{
    if (record->type != PERF_RECORD_COMPRESSED && record->type != PERF_RECORD_COMPRESSED2)
        return false;
    if (!*unpacker) {
        *unpacker = must_calloc(1, sizeof(**unpacker));
        (*unpacker)->stream = ZSTD_createDStream();
        (*unpacker)->credit = FIRST_CREDIT;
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
    (*unpacker)->credit += (int64_t)record->size * CREDIT_PER_PACKED_BYTE;
    return true;
}

/* False if the piece holds no more. */
static bool refill(struct unpacker *unpacker)
{
    size_t unread = unpacker->end - unpacker->start, taken = unpacker->piece.pos;
    memmove(unpacker->bytes, unpacker->bytes + unpacker->start, unread);
    ZSTD_outBuffer out = { unpacker->bytes, sizeof(unpacker->bytes), unread };
    size_t wanted = ZSTD_decompressStream(unpacker->stream, &out, &unpacker->piece);
    bool has_progressed = out.pos > unread || unpacker->piece.pos > taken;
    unpacker->is_damaged = ZSTD_isError(wanted);
    if (has_progressed)
        unpacker->is_within_block = wanted > BLOCK_HEAD_SIZE;
    unpacker->start = 0;
    unpacker->end = out.pos;
    return has_progressed;
}

static bool pay_for(struct unpacker *unpacker, const struct perf_event_header *record)
{
    unpacker->credit -= record->type == PERF_RECORD_SAMPLE ? MAX(record->size, SAMPLE_COST_MIN)
                                                           : record->size * OTHER_COST_PER_BYTE;
    return unpacker->credit >= 0;
}

struct perf_event_header *unpacker_next(struct unpacker *unpacker, bool *is_damaged)
{
    while (!unpacker->is_damaged) {
        struct perf_event_header *record = (struct perf_event_header *)(unpacker->bytes + unpacker->start);
        size_t unread = unpacker->end - unpacker->start;
        if (unread < sizeof(*record) || unread < record->size) {
            if (!refill(unpacker))
                break;
        } else if (record->size < sizeof(*record) || record->size % 8 != 0 || !pay_for(unpacker, record)) {
            unpacker->is_damaged = true; /* only records that are padded get packed */
        } else {
            unpacker->start += record->size;
            return record;
        }
    }
    *is_damaged |= unpacker->is_damaged;
    return NULL;
}

bool unpacker_is_within_record(const struct unpacker *unpacker)
{
    return unpacker && (unpacker->start < unpacker->end || unpacker->is_within_block);
}

void unpacker_free(struct unpacker **unpacker)
{
    if (*unpacker)
        ZSTD_freeDStream((*unpacker)->stream);
    free(*unpacker);
    *unpacker = NULL;
}
