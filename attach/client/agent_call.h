/* Loads the embedded agent into a JVM with an option list, and takes its answer. */
#pragma once

#include "attach/client/agent_records.h"
#include "attach/hotspot/jvm.h"

/* Gets each record that comes before the status. A negative errno ends the call. */
typedef int record_handler(void *context, struct wire_head *record, struct error *err);

/* What the user has said. */
enum agent_choice { AGENT_AS_SUITS, AGENT_ALWAYS, AGENT_NEVER };

struct agent_call {
    const char *options;
    bool force; /* even on a JDK with known crashes */
    record_handler *handler;
    void *context;
    struct inbox *channel; /* if not NULL, receives the connection, which stays open */
    struct wire_status status;
};

/* Returns HAZARD_NO_AGENT if the agent cannot be loaded into this JVM, although attaching works. If the agent
 * ran and failed, status.error says so too. */
int agent_call(struct jvm *jvm, struct agent_call *call, struct error *err);

/* *err holds why the agent cannot serve. The first adds the way out for AGENT_ALWAYS, and returns rc. The
 * second adds why the JVM's memory cannot serve either. */
int agent_explain_insisting(int rc, struct error *err);
void agent_explain_with_unread(struct error *err, const struct error *unread);

/* For a stream that has stopped without saying why. A killed JVM says no goodbye. If it is still there, the
 * agent has given up on a reader that stalled. */
enum wire_end agent_reason_for_silence(struct process *process);

/* For a stream of samples that has ended. Returns 0, and leaves *err alone, if that was in good order. */
int agent_stream_failure(enum wire_end reason, pid_t pid, struct error *err);
