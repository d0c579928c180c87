/* The agent's life: what each load asks of it, the JVM's start, and its end. */
#pragma once

#include <stdbool.h>

/* Does what the option list asks. With reply= the outcome goes there, and the result is AGENT_ANSWERED.
 * Otherwise a failure goes to stderr, and the result is 0 or a positive errno.
 * At start-up the JVM has no code to replay yet: requests_vm_started finishes the job. */
int requests_serve(const char *option_list, bool at_startup);

void requests_vm_started(void);
void requests_vm_ending(void);

bool requests_is_active(void);

/* Stops, and hands over the standing orders (see keeper_orders) and the memory cap. */
#define HANDOVER_MAX 2048
void requests_retire(char *handover);
void requests_inherit(const char *handover);
