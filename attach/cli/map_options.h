/* What the commands that need a map share: its options, and the warnings about its quality. */
#pragma once

#include "attach/cli/arguments.h"
#include "attach/maps/map_request.h"

/* Exits on misuse. The caller frees options. */
struct map_request map_options_request(const struct arguments *arguments);

void map_options_warn(struct jvm *jvm, const struct map_result *result);

/* Whether inline ranges are exact for all of this JVM's code. */
bool has_exact_inlining(struct jvm *jvm);

#define COARSE_INLINING "code compiled without the agent has only coarse inline data"
#define COARSE_INLINING_REMEDY "start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
