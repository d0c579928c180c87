#include "attach/perf/packer.h"

#include <errno.h>
#include <sys/param.h>
#include <zstd.h>

#include "attach/base/collections.h"
#include "attach/perf/header.h"

/* The window holds some seconds of stacks. These tables are smaller than the level's own, which keeps the
 * packer's memory near 1 MB. */
#define LEVEL 3
#define WINDOW_BITS 19
#define TABLE_BITS 14

/* Each piece is flushed by itself, since perf fails on one that unpacks to nothing. So it must fit into one
 * record even if it cannot be compressed. */
#define PIECE_INPUT_MAX ((size_t)60 << 10)
#define PIECE_ROOM (UINT16_MAX - sizeof(struct perf_event_header))
_Static_assert(ZSTD_COMPRESSBOUND(PIECE_INPUT_MAX) <= PIECE_ROOM, "a piece is one record");

/* What perf maps to unpack each piece into. From version 7, it insists on a multiple of 4,096. */
#define UNPACKING_ROOM (64 << 10)

#define METHOD_ZSTD 1

struct packer {
    ZSTD_CCtx *stream;
    uint64_t plain_size, packed_size;
};

struct packer *packer_create(void)
{
    struct packer *packer = must_calloc(1, sizeof(*packer));
    if (!(packer->stream = ZSTD_createCCtx()))
        return packer;
    ZSTD_CCtx_setParameter(packer->stream, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(packer->stream, ZSTD_c_windowLog, WINDOW_BITS);
    ZSTD_CCtx_setParameter(packer->stream, ZSTD_c_hashLog, TABLE_BITS);
    ZSTD_CCtx_setParameter(packer->stream, ZSTD_c_chainLog, TABLE_BITS);
    ZSTD_CCtx_setParameter(packer->stream, ZSTD_c_checksumFlag, 1);
    return packer;
}

void packer_free(struct packer *packer)
{
    if (packer)
        ZSTD_freeCCtx(packer->stream);
    free(packer);
}

static int add_piece(struct packer *packer, ZSTD_inBuffer input, ZSTD_EndDirective end, char **out)
{
    struct perf_event_header head = { PERF_RECORD_COMPRESSED };
    size_t start = arrlenu(*out);
    arrsetcap(*out, start + sizeof(head) + PIECE_ROOM);
    ZSTD_outBuffer output = { *out + start + sizeof(head), PIECE_ROOM };
    if (!packer->stream || ZSTD_compressStream2(packer->stream, &output, &input, end) != 0)
        return -ENOMEM;
    head.size = (uint16_t)(sizeof(head) + output.pos);
    memcpy(arraddnptr(*out, head.size), &head, sizeof(head));
    packer->plain_size += input.size;
    packer->packed_size += head.size;
    return 0;
}

int packer_add(struct packer *packer, const char *records, size_t size, bool is_last, char **out)
{
    int rc = 0;
    for (size_t at = 0; rc == 0 && at < size; at += PIECE_INPUT_MAX)
        rc = add_piece(packer, (ZSTD_inBuffer){ records + at, MIN(size - at, PIECE_INPUT_MAX) },
                       is_last && size - at <= PIECE_INPUT_MAX ? ZSTD_e_end : ZSTD_e_flush, out);
    return rc;
}

void packer_describe(const struct packer *packer, char **out)
{
    const struct {
        uint32_t version, method, level, ratio, unpacking_room;
    } feature = { 0, METHOD_ZSTD, LEVEL, (uint32_t)(packer->plain_size / MAX(packer->packed_size, 1)),
                  UNPACKING_ROOM };
    append_bytes(out, &feature, sizeof(feature));
}
