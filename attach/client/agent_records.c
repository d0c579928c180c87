#include "attach/client/agent_records.h"

#include <errno.h>

int agent_take_record(struct inbox *inbox, struct wire_head **record)
{
    size_t unread = inbox->end - inbox->start;
    if (unread < sizeof(**record))
        return 0;
    *record = (struct wire_head *)(inbox->bytes + inbox->start);
    if ((*record)->size > WIRE_RECORD_MAX)
        return -EPROTO;
    if (unread < wire_record_size((*record)->size))
        return 0;
    inbox->start += wire_record_size((*record)->size);
    return 1;
}

void agent_read_status(const struct wire_head *record, struct wire_status *status)
{
    *status = (struct wire_status){ 0 };
    memcpy(status, record + 1, record->size < sizeof(*status) ? record->size : sizeof(*status));
    status->message[sizeof(status->message) - 1] = '\0';
    if (status->error < 0 || status->error > ERRNO_MAX)
        status->error = EIO;
}

int agent_status_error(const struct wire_status *status, pid_t pid, struct error *err)
{
    if (!status->error)
        return 0;
    size_t size = strlen(status->message), remedy = status->cause_size + strlen(REMEDY_SEPARATOR);
    bool has_remedy = status->cause_size > 0 && remedy < size;
    return fail(err, -status->error,
                TEXT("JVM %d: %.*s", pid, has_remedy ? status->cause_size : (int)size, status->message),
                has_remedy ? status->message + remedy : NULL);
}
