/* The agent's life: what each load asks of it, the JVM's start, and its end. */
#pragma once

#include <stdbool.h>

/* Does what the option list asks. With reply= the outcome goes there, and the result is AGENT_ANSWERED.
 * Otherwise a failure goes to stderr, and the result is 0 or a positive errno.
 * At start-up the JVM has no code to replay yet: requests_vm_started finishes the job. */
int requests_serve(const char *option_list, bool at_startup);

void requests_vm_started(void);
void requests_vm_ending(void);

/* Whether it keeps a table, or sends a history. */
bool requests_follow_code(void);

/* Whether it does that, or samples allocations or native memory. */
bool requests_is_active(void);

/* Turns off the events that only a finished recording needed. A stream ends on a thread of ours, which may
 * not call JVMTI, so the JVM's next event calls this. It never waits for a request. */
void requests_drop_idle_events(void);

/* Stops, and hands over the configuration (see map_thread_config) and the memory cap: nothing, if there is
 * no table. */
#define HANDOVER_MAX 2048
void requests_retire(char *handover);
void requests_inherit(const char *handover);
