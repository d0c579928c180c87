#pragma once

#include "attach/record/recorder.h"

/* Samples until the end, and completes the files, except for a single recording's description. Fails only if
 * sampling did not begin. */
int recorder_loop(struct recorder *recorder, struct error *err);
