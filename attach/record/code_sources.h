/* Chooses where the names of a running JVM's code come from: from outside, from the agent, or from its own
 * list. */
#pragma once

#include "attach/record/recorder_state.h"

int code_sources_begin(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err);
void code_sources_end(struct recorded_jvm *recorded);
