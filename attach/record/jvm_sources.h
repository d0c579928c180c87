/* Chooses and asks for what a recording needs from each JVM besides the kernel's samples: its code, from
 * outside, from the agent or from its own list; or else its allocations. */
#pragma once

#include "attach/record/recorder.h"

/* For a running JVM. */
int jvm_sources_begin(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err);

/* For the agent in a launched one. The caller frees them. */
char *jvm_sources_agent_options(const struct recorder *recorder);

void jvm_sources_end(struct recorder *recorder, struct recorded_jvm *recorded);
