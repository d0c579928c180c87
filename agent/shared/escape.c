#include "agent/shared/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INVALID UINT32_MAX
#define PIECE_MAX 6

struct reader {
    const unsigned char *start, *at, *end;
    enum escape_mode mode;
};

/* Decodes one sequence without judging surrogates. Takes modified UTF-8's C0 80 for NUL. */
static uint32_t decode(const unsigned char *at, const unsigned char *end, size_t *length)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    *length = 1;
    if (*at < 0x80)
        return *at;
    size_t count = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    if (*at < 0xc0 || *at > 0xf4 || (size_t)(end - at) < count)
        return INVALID;
    uint32_t code = *at & (0x7fU >> count);
    for (size_t i = 1; i < count; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return INVALID;
        code = code << 6 | (at[i] & 0x3f);
    }
    if ((code < smallest[count] && !(count == 2 && code == 0)) || code > 0x10ffff)
        return INVALID;
    *length = count;
    return code;
}

static size_t put_escape(char *out, uint32_t code, size_t digits)
{
    out[0] = '\\';
    out[1] = digits == 2 ? 'x' : 'u';
    for (size_t i = 0; i < digits; i++)
        out[2 + i] = "0123456789abcdef"[code >> 4 * (digits - 1 - i) & 15];
    return 2 + digits;
}

static bool is_plain_ascii(const struct reader *in, const unsigned char *at)
{
    if (*at < 0x20 || *at >= 0x7f)
        return false;
    if (in->mode == ESCAPE_TEXT)
        return true;
    if (*at == '>')
        return at == in->start || at[-1] != '-';
    return *at != '\\' && (*at != ';' || in->mode == ESCAPE_SIGNATURE);
}

/* C1 controls, line separators, the marks that reorder text on screen, and lone surrogates. */
static bool is_unsafe(uint32_t code)
{
    return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
           (code >= 0xd800 && code <= 0xdfff);
}

/* Consumes one character and writes at most PIECE_MAX bytes for it. */
static size_t next_piece(struct reader *in, char *out)
{
    const unsigned char *at = in->at;
    size_t length;
    uint32_t code = decode(at, in->end, &length);
    in->at += length;
    if (code == INVALID)
        return put_escape(out, *at, 2);
    if (code < 0x80 && !is_plain_ascii(in, at))
        return put_escape(out, code, 2);
    if (code >= 0xd800 && code < 0xdc00 && in->at < in->end) {
        size_t low_length;
        uint32_t low = decode(in->at, in->end, &low_length);
        if (low >= 0xdc00 && low <= 0xdfff) {
            in->at += low_length;
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            out[0] = (char)(0xf0 | code >> 18);
            for (int i = 1; i < 4; i++)
                out[i] = (char)(0x80 | (code >> 6 * (3 - i) & 0x3f));
            return 4;
        }
    }
    if (code >= 0x80 && is_unsafe(code))
        return put_escape(out, code, 4);
    memcpy(out, at, length);
    return length;
}

/* Copies whole characters while they fit. */
static size_t copy_fitting(struct reader *in, char *out, size_t room)
{
    size_t used = 0;
    while (in->at < in->end && used < room) {
        const unsigned char *at = in->at;
        if (is_plain_ascii(in, at)) {
            out[used++] = (char)*in->at++;
            continue;
        }
        char piece[PIECE_MAX];
        size_t length = next_piece(in, piece);
        if (length > room - used) {
            in->at = at;
            break;
        }
        memcpy(out + used, piece, length);
        used += length;
    }
    return used;
}

/* Moves on until what is left takes at most room bytes. */
static void skip_to_tail(struct reader *in, size_t room)
{
    char piece[PIECE_MAX];
    size_t left = 0;
    for (struct reader ahead = *in; ahead.at < ahead.end;)
        left += next_piece(&ahead, piece);
    while (left > room)
        left -= next_piece(in, piece);
}

/* True of nearly every name. Checks sixteen bytes at a time, since a first dump escapes every name. */
static bool is_all_plain(const unsigned char *bytes, size_t size)
{
    typedef unsigned char block __attribute__((vector_size(16)));
    block doubtful = { 0 };
    for (size_t at = 0; at < size; at += sizeof(block)) {
        block next;
        if (size >= sizeof(block))
            memcpy(&next, bytes + (size - at < sizeof(block) ? size - sizeof(block) : at), sizeof(block));
        else
            memcpy(memset(&next, ' ', sizeof(block)), bytes, size);
        doubtful |= (block)((next < 0x20) | (next > 0x7e) | (next == '\\') | (next == ';') | (next == '>'));
    }
    uint64_t halves[2];
    memcpy(halves, &doubtful, sizeof(halves));
    return (halves[0] | halves[1]) == 0;
}

size_t escape_name(char *out, size_t limit, const char *text, size_t size, enum escape_mode mode)
{
    const unsigned char *bytes = (const unsigned char *)text;
    struct reader in = { bytes, bytes, bytes + size, mode };
    if (size <= limit && is_all_plain(bytes, size)) {
        *(char *)mempcpy(out, text, size) = '\0';
        return size;
    }
    size_t used = copy_fitting(&in, out, limit);
    if (in.at < in.end) {
        /* Generated names tend to differ at their end, so that part is kept too. */
        size_t tail = limit / 4;
        in.at = bytes;
        used = copy_fitting(&in, out, limit - tail - strlen(ELLIPSIS));
        used = (size_t)(stpcpy(out + used, ELLIPSIS) - out);
        skip_to_tail(&in, tail);
        used += copy_fitting(&in, out + used, tail);
    }
    out[used] = '\0';
    return used;
}
