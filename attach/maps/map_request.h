/* Gets a fresh map of a JVM by the best way that it allows. */
#pragma once

#include "agent/shared/wire.h"
#include "attach/hotspot/jvm.h"

struct map_request {
    const char *options; /* the agent's; checked by the caller */
    const char *output;  /* NULL for perf's places */
    bool no_agent, force;
};

enum map_source { MAP_BY_AGENT, MAP_BY_STARTUP_AGENT, MAP_BY_PERFMAP, MAP_BY_CODELIST };

struct map_result {
    enum map_source source;
    struct error obstacle;     /* why the agent was not loaded; its code is 0 for no_agent */
    struct wire_status status; /* for MAP_BY_AGENT */
    bool is_unfolded;          /* inline ranges were asked for */
    char path[PATH_MAX];
};

int map_request(struct jvm *jvm, const struct map_request *request, struct map_result *result,
                struct error *err);
