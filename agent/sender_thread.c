#include "agent/sender_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/runtime.h"
#include "agent/shared/clock.h"

/* Samples wake nobody: that would cost the application a system call. */
#define ROUND_MS 20

int sender_check_idle(const struct sender_thread *sender)
{
    enum sender_phase phase = sender->phase;
    if (phase == PHASE_CLOSED)
        return 0;
    return phase == PHASE_FLOWING && sender->ordered_end == END_FINISHED ? -EBUSY : -EAGAIN;
}

int sender_start(struct sender_thread *sender, int fd, void *(*run)(void *))
{
    if ((sender->reader = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return -EMFILE;
    sender->ordered_end = END_FINISHED;
    sender->phase = PHASE_STARTING;
    if (runtime_start_thread(run, NULL) == 0)
        return 0;
    sender_close(sender);
    return -ENOMEM;
}

/* The phases come in the order of their numbers, and then PHASE_CLOSED again. */
static void await_end_of(const struct sender_thread *sender, enum sender_phase last, uint64_t patience)
{
    for (uint64_t deadline = clock_now() + patience; clock_now() < deadline; clock_sleep(MILLISECOND / 4)) {
        enum sender_phase phase = sender->phase;
        if (phase == PHASE_CLOSED || phase > last)
            return;
    }
}

void sender_await_answer(const struct sender_thread *sender, uint64_t patience)
{
    await_end_of(sender, PHASE_STARTING, patience);
}

void sender_order_end(struct sender_thread *sender, enum wire_end reason, uint64_t patience)
{
    sender->ordered_end = reason;
    await_end_of(sender, PHASE_ENDING, patience);
}

int sender_answer(struct sender_thread *sender, struct wire_status *status)
{
    status->recordings = status->active = status->error == 0;
    sender->phase = status->active ? PHASE_FLOWING : PHASE_ENDING;
    return channel_send_record(sender->reader, WIRE_STATUS, status, sizeof(*status));
}

/* The reader never writes, so a readable socket means that it has had enough. */
bool sender_await_round(struct sender_thread *sender)
{
    return sender->ordered_end == END_FINISHED &&
           poll(&(struct pollfd){ .fd = sender->reader, .events = POLLIN }, 1, ROUND_MS) <= 0;
}

void sender_close(struct sender_thread *sender)
{
    close(sender->reader);
    sender->phase = PHASE_CLOSED;
}
