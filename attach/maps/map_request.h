/* Gets a fresh map of a JVM by the best way that it allows. */
#pragma once

#include "attach/client/agent_call.h"

struct map_request {
    const char *options; /* the agent's; checked by the caller */
    const char *output;  /* NULL for perf's places */
    enum agent_choice agent;
    bool force;
    void (*allow_time)(struct jvm *jvm, uint64_t time); /* for reading a JVM that has used up its deadline */
    void (*lift_deadline)(void); /* before the output is written to a reader that may take its time */
};

enum map_source {
    MAP_BY_AGENT,
    MAP_FROM_OUTSIDE,
    MAP_AS_KEPT,
    MAP_BY_STARTUP_AGENT,
    MAP_BY_PERFMAP,
    MAP_BY_CODELIST
};

struct map_result {
    enum map_source source;
    struct error obstacle;     /* why no better source served; its code is 0 if the user chose this one */
    struct wire_status status; /* for MAP_BY_AGENT */
    bool is_unfolded;          /* inline ranges were asked for */
    bool is_not_kept;          /* although interval= asked for that */
    char path[PATH_MAX];
};

int map_request(struct jvm *jvm, const struct map_request *request, struct map_result *result,
                struct error *err);
