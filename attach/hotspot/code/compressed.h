/* HotSpot's compressed numbers, in debug data and tables of lines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct compressed {
    const uint8_t *bytes;
    size_t size, at;
    bool avoids_zero_bytes;
    bool has_failed; /* from then on, every number is 0 */
};

static inline uint8_t compressed_byte(struct compressed *in)
{
    in->has_failed |= in->at >= in->size;
    return in->has_failed ? 0 : in->bytes[in->at++];
}

/* Up to five bytes, each worth 64 times the one before. One below 192 is the last. */
static inline uint32_t compressed_number(struct compressed *in)
{
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint8_t byte = compressed_byte(in);
        in->has_failed |= in->avoids_zero_bytes && byte == 0;
        sum += ((uint32_t)byte - in->avoids_zero_bytes) << shift;
        if (byte < 192)
            break;
    }
    return in->has_failed ? 0 : sum;
}

/* In two's complement. The sign is stored in the lowest bit. */
static inline uint32_t compressed_signed(struct compressed *in)
{
    uint32_t number = compressed_number(in);
    return number >> 1 ^ (0 - (number & 1));
}
