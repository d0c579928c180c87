/* Free room is all zeros, and the first word of a record, which holds its size, is written last. */
#include "agent/record_ring.h"

#include <stddef.h>

#include "agent/shared/clock.h"

/* Room comes back in steps of about this size, however slow the reader is. */
#define STEP_SIZE ((uint64_t)256 << 10)

_Static_assert(offsetof(struct wire_head, size) == 4, "the upper half of the first word");

static uint64_t *word_at(struct record_ring *ring, uint64_t position)
{
    return &ring->words[position % RING_SIZE / 8];
}

static char *byte_at(struct record_ring *ring, uint64_t position)
{
    return (char *)ring->words + position % RING_SIZE;
}

static size_t before_wrap(uint64_t position, size_t size)
{
    size_t room = RING_SIZE - position % RING_SIZE;
    return size < room ? size : room;
}

static uint64_t copy_in(struct record_ring *ring, uint64_t position, const void *bytes, size_t size)
{
    size_t first = before_wrap(position, size);
    memcpy(byte_at(ring, position), bytes, first);
    memcpy(ring->words, (const char *)bytes + first, size - first);
    return position + size;
}

bool ring_put(struct record_ring *ring, enum wire_type type, const struct iovec *parts, size_t count)
{
    struct wire_head head = { .type = type, .time = clock_now() };
    for (size_t i = 0; i < count; i++)
        head.size += (uint32_t)parts[i].iov_len;
    uint64_t size = wire_record_size(head.size), start = ring->head;
    uint64_t room = type == WIRE_READING ? RING_SIZE : RING_SIZE - RING_RESERVE;
    do {
        if (start + size > ring->tail + room)
            return false;
    } while (!atomic_compare_exchange_weak(&ring->head, &start, start + size));

    uint64_t at = copy_in(ring, start + 8, (const char *)&head + 8, sizeof(head) - 8);
    for (size_t i = 0; i < count; i++)
        at = copy_in(ring, at, parts[i].iov_base, parts[i].iov_len);
    __atomic_store_n(word_at(ring, start), (uint64_t)head.size << 32, __ATOMIC_RELEASE);
    return true;
}

static size_t measure_step(struct record_ring *ring, uint64_t start, uint64_t limit)
{
    uint64_t end = start, word;
    while (end < limit && end - start < STEP_SIZE &&
           (word = __atomic_load_n(word_at(ring, end), __ATOMIC_ACQUIRE)))
        end += wire_record_size((uint32_t)(word >> 32));
    return end - start;
}

int ring_drain(struct record_ring *ring, int (*send)(int fd, const void *bytes, size_t size), int fd)
{
    uint64_t start = ring->tail, limit = ring->head;
    for (size_t size; (size = measure_step(ring, start, limit)) > 0;) {
        size_t first = before_wrap(start, size);
        int rc = send(fd, byte_at(ring, start), first);
        if (rc < 0 || (rc = send(fd, ring->words, size - first)) < 0)
            return rc;
        memset(byte_at(ring, start), 0, first);
        memset(ring->words, 0, size - first);
        ring->tail = start += size;
    }
    return 0;
}
