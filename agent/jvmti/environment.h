/* The agent's one JVMTI environment. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

/* Set by the entry points before anything else runs. */
extern JavaVM *agent_vm;

/* Created when it is first needed, and kept: disposing of it is not safe under running callbacks. */
extern jvmtiEnv *agent_jvmti;

int environment_errno(jvmtiError error);
jvmtiError environment_set_event(jvmtiEvent event, bool on);
