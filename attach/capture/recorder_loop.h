#pragma once

#include "attach/capture/recorder.h"

/* Runs perf to its end, serving the agents and the stream meanwhile. Succeeds if there is a perf.data. */
int recorder_loop(struct recorder *recorder, struct error *err);
