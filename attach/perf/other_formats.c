#include "attach/perf/other_formats.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "attach/perf/reader.h"

#define JFR_MAGIC "FLR" /* and the NUL */
#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_WINDOW (16 + MAX_WBITS)

/* Enough for gzip's header with a file's name, and for the tables of its first block. */
#define PACKED_START_SIZE 4096
#define START_SIZE 64

static size_t unpack_start(unsigned char *packed, size_t packed_size, unsigned char start[START_SIZE])
{
    z_stream stream = {
        .next_in = packed, .avail_in = (uInt)packed_size, .next_out = start, .avail_out = START_SIZE
    };
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        return 0;
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    return START_SIZE - stream.avail_out;
}

static bool starts_with(const unsigned char *bytes, size_t size, const char *magic, size_t magic_size)
{
    return size >= magic_size && memcmp(bytes, magic, magic_size) == 0;
}

/* pprof has no magic. Its first bytes are the tag of one of its 15 fields, and numbers too small for text. */
static bool is_pprof(const unsigned char *start, size_t size)
{
    bool is_binary = false;
    for (size_t i = 0; i < size; i++)
        is_binary |= start[i] < '\t';
    return is_binary && start[0] >> 3 >= 1 && start[0] >> 3 <= 15 &&
           (start[0] % 8 == 0 || start[0] % 8 == 2) &&
           !starts_with(start, size, PERF_MAGIC, strlen(PERF_MAGIC));
}

int other_formats_refuse(int fd, const char *name, struct error *err)
{
    unsigned char stored[PACKED_START_SIZE], unpacked[START_SIZE];
    ssize_t got = pread(fd, stored, sizeof(stored), 0);
    size_t size = got > 0 ? (size_t)got : 0;
    bool is_gzip = starts_with(stored, size, GZIP_MAGIC, strlen(GZIP_MAGIC));
    if (is_gzip)
        size = unpack_start(stored, size, unpacked);
    if (starts_with(is_gzip ? unpacked : stored, size, JFR_MAGIC, sizeof(JFR_MAGIC)))
        return fail(err, -EINVAL, TEXT("%s is a JFR file, which perf-java writes but does not read", name),
                    "open it with the JDK's `jfr` or in JMC, or give the recording or folded stacks instead");
    if (is_gzip && is_pprof(unpacked, size))
        return fail(err, -EINVAL, TEXT("%s is a pprof file, which perf-java writes but does not read", name),
                    "open it with `go tool pprof`, or give the recording or folded stacks instead");
    return is_gzip
               ? fail(err, -EINVAL, TEXT("%s is compressed with gzip", name), "unpack it with gunzip first")
               : 0;
}
