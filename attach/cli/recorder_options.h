/* From the command line to what a recorder is to do. */
#pragma once

#include "attach/cli/arguments.h"
#include "attach/record/recorder.h"

#define TAKES_KEEPING                                                                                        \
    (TAKES(OPTION_KEEP) | TAKES(OPTION_SEGMENT) | TAKES(OPTION_MAX_SIZE) | TAKES(OPTION_ON_SEGMENT))

/* Whether what follows "--" is a command to record. */
bool recorder_options_launch(const struct arguments *arguments);

/* These exit on misuse. */
struct record_options recorder_options_of(const struct arguments *arguments, const char *path);
struct keeping recorder_options_keeping(const struct arguments *arguments);
