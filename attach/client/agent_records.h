/* Takes apart what the agent sends through its socket. */
#pragma once

#include "agent/shared/wire.h"
#include "attach/base/error.h"
#include "attach/base/inbox.h"

/* After a read of this size, the agent probably has more than its socket could hold. */
#define AGENT_BACKLOG_SIZE 65536

/* Returns 1, 0 if the next record is not whole yet, or -EPROTO past WIRE_RECORD_MAX. The payload follows
 * *record. */
int agent_take_record(struct inbox *inbox, struct wire_head **record);

void agent_read_status(const struct wire_head *record, struct wire_status *status);

/* Returns 0, or the failure that the agent in this JVM reports. */
int agent_status_error(const struct wire_status *status, pid_t pid, struct error *err);
