#include "attach/views/jfr/encoding.h"

#include <string.h>

#include "attach/base/collections.h"

#define NUMBER_SIZE_MAX 9

enum string_encoding { STRING_NULL = 0, STRING_EMPTY = 1, STRING_UTF8 = 3 };

/* Seven bits to a byte, the lowest first. Unlike protobuf's, the ninth byte holds eight. */
static size_t encode(uint64_t number, char *out)
{
    size_t size = 0;
    for (; number >= 0x80 && size < NUMBER_SIZE_MAX - 1; number >>= 7)
        out[size++] = (char)(number | 0x80);
    out[size++] = (char)number;
    return size;
}

void jfr_put_number(char **out, uint64_t number)
{
    size_t size = encode(number, arraddnptr(*out, NUMBER_SIZE_MAX));
    stbds_header(*out)->length -= NUMBER_SIZE_MAX - size;
}

void jfr_put_string(char **out, const char *text)
{
    /* The JDK can read a UTF-8 string of no bytes as null. */
    jfr_put_number(out, !text ? STRING_NULL : *text ? STRING_UTF8 : STRING_EMPTY);
    if (!text || !*text)
        return;
    jfr_put_number(out, strlen(text));
    append_bytes(out, text, strlen(text));
}

void jfr_put_event_size(char **out, size_t rest)
{
    char bytes[NUMBER_SIZE_MAX];
    size_t own = 1;
    while (encode(rest + own, bytes) > own)
        own++;
    append_bytes(out, bytes, own);
}
