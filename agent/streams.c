#include "agent/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/runtime.h"
#include "agent/shared/clock.h"

#define HANG_UP_PATIENCE_MS 2000

/* A replay outruns the reader easily. Holding it back leaves the rest of the buffer to live events. */
#define REPLAY_BACKLOG_MAX ((size_t)1 << 20)

struct buffer {
    char *bytes;
    size_t size, capacity;
};

struct stream {
    int64_t number; /* 0 for a free slot */
    int fd, wake;   /* closed only by the stream's thread, with the lock held */
    bool with_code, ending;
    uint64_t reason, end_time;
    struct buffer queued;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t drained = PTHREAD_COND_INITIALIZER;
static struct stream streams[STREAMS_MAX];
static int64_t last_number;
static atomic_uint open_count, flowing_count, with_code_count;

static void release(struct stream *stream)
{
    close(stream->fd);
    close(stream->wake);
    free(stream->queued.bytes);
    open_count--;
    flowing_count -= !stream->ending;
    with_code_count -= stream->with_code;
    *stream = (struct stream){ 0 };
    pthread_cond_broadcast(&drained);
}

/* The reader never writes, so a readable socket means that it has gone. */
static bool wait_for_records(const struct stream *stream)
{
    struct pollfd fds[] = { { .fd = stream->fd, .events = POLLIN },
                            { .fd = stream->wake, .events = POLLIN } };
    eventfd_t ignored;
    if (poll(fds, 2, -1) < 0)
        return errno == EINTR;
    eventfd_read(stream->wake, &ignored);
    return fds[0].revents == 0;
}

/* The reader may still want to look at the JVM's memory, and hangs up when it is done. */
static void say_goodbye(const struct stream *stream)
{
    struct {
        struct wire_head head;
        uint64_t reason;
    } end = { { .size = sizeof(uint64_t), .type = WIRE_END, .time = stream->end_time }, stream->reason };
    if (channel_send(stream->fd, &end, sizeof(end)) == 0)
        poll(&(struct pollfd){ .fd = stream->fd, .events = POLLIN }, 1, HANG_UP_PATIENCE_MS);
}

static void *send_records(void *argument)
{
    struct stream *stream = argument;
    struct buffer sending = { 0 };
    runtime_name_thread("perfmap history");
    while (wait_for_records(stream)) {
        pthread_mutex_lock(&lock);
        struct buffer emptied = { sending.bytes, 0, sending.capacity };
        sending = stream->queued;
        stream->queued = emptied;
        bool ending = stream->ending;
        pthread_cond_broadcast(&drained);
        pthread_mutex_unlock(&lock);

        if (channel_send(stream->fd, sending.bytes, sending.size) < 0)
            break;
        if (ending) {
            say_goodbye(stream);
            break;
        }
    }
    free(sending.bytes);
    pthread_mutex_lock(&lock);
    release(stream);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static int64_t start(struct stream *stream, int fd, bool with_code)
{
    *stream = (struct stream){ .number = ++last_number, .with_code = with_code };
    stream->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    stream->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    open_count++;
    flowing_count++;
    with_code_count += with_code;
    int rc = stream->fd < 0 || stream->wake < 0 ? -EMFILE : runtime_start_thread(send_records, stream);
    if (rc == 0)
        return stream->number;
    release(stream);
    return rc;
}

int64_t streams_open(int fd, bool with_code)
{
    pthread_mutex_lock(&lock);
    struct stream *stream = streams;
    while (stream < streams + STREAMS_MAX && stream->number)
        stream++;
    int64_t number = stream < streams + STREAMS_MAX ? start(stream, fd, with_code) : -EBUSY;
    pthread_mutex_unlock(&lock);
    return number;
}

unsigned streams_count(void)
{
    return open_count;
}

bool streams_are_flowing(void)
{
    return flowing_count > 0;
}

bool streams_want_code(void)
{
    return with_code_count > 0;
}

static void end(struct stream *stream, enum wire_end reason, uint64_t time)
{
    flowing_count--;
    stream->ending = true;
    stream->reason = reason;
    stream->end_time = time;
    eventfd_write(stream->wake, 1);
}

static char *extend(struct buffer *buffer, size_t size)
{
    if (size > STREAM_BUFFER_MAX - buffer->size)
        return NULL;
    if (size > buffer->capacity - buffer->size) {
        size_t capacity = buffer->capacity ? buffer->capacity : 65536;
        while (capacity < buffer->size + size)
            capacity *= 2;
        char *bytes = realloc(buffer->bytes, capacity);
        if (!bytes)
            return NULL;
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

void streams_put(int64_t number, enum wire_type type, uint64_t time, const void *first, size_t first_size,
                 const void *rest, size_t rest_size)
{
    struct wire_head head = { .size = (uint32_t)(first_size + rest_size), .type = type, .time = time };
    pthread_mutex_lock(&lock);
    for (struct stream *stream = streams; stream < streams + STREAMS_MAX; stream++) {
        /* Bounded: the sender gives up on a stalled reader, and frees the slot. */
        while (number && stream->number == number && stream->queued.size > REPLAY_BACKLOG_MAX)
            pthread_cond_wait(&drained, &lock);
        if (!stream->number || stream->ending || (number && stream->number != number))
            continue;
        if (stream->queued.size == 0)
            eventfd_write(stream->wake, 1);
        char *at = first ? extend(&stream->queued, wire_record_size(head.size)) : NULL;
        if (!at) {
            end(stream, END_OVERFLOW, time);
            continue;
        }
        at = mempcpy(mempcpy(at, &head, sizeof(head)), first, first_size);
        if (rest_size > 0)
            at = mempcpy(at, rest, rest_size);
        memset(at, 0, -head.size & 7);
    }
    pthread_mutex_unlock(&lock);
}

void streams_end(enum wire_end reason, int64_t spared, uint64_t patience)
{
    struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + patience);
    pthread_mutex_lock(&lock);
    for (struct stream *stream = streams; stream < streams + STREAMS_MAX; stream++)
        if (stream->number && stream->number != spared && !stream->ending)
            end(stream, reason, clock_now());
    while (open_count > 0 && pthread_cond_timedwait(&drained, &lock, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&lock);
}
