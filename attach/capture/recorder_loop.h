#pragma once

#include "attach/capture/recorder.h"

/* Runs the source to its end, serving the agents meanwhile. Succeeds if sampling began. */
int recorder_loop(struct recorder *recorder, struct error *err);

/* rc is the result of writing a part of the recording. */
void recorder_note_write(struct recorder *recorder, int rc);
