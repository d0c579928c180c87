/* What the commands that need a map share: its options, and the warnings about its quality. */
#pragma once

#include "attach/cli/arguments.h"
#include "attach/maps/map_request.h"

/* Exits on misuse. The caller frees options. */
struct map_request map_options_request(const struct arguments *arguments);

void map_options_warn(struct jvm *jvm, const struct map_result *result);

/* Whether all of this JVM's code has records between its safepoints too. */
bool has_extra_records(struct jvm *jvm);

#define COARSE_INLINING                                                                                      \
    "the JVM records inlined methods only at calls and safepoints, so an inlined method's time can show in " \
    "its caller"
#define COARSE_INLINING_REMEDY                                                                               \
    "for more inlined frames and lines, start the JVM with -XX:+UnlockDiagnosticVMOptions "                  \
    "-XX:+DebugNonSafepoints"
