/* The agent's option list. libperfmap(7) describes it, and perf-java checks lists with this parser
 * before it sends them. */
#pragma once

#include <string.h>

#include "agent/shared/style.h"

#define OPTIONS_PATH_MAX 1024
#define OPTIONS_ERROR_MAX 512
#define DEFAULT_MAP_PATH "/tmp/perf-%p.map"
#define DEFAULT_MEMORY_CAP ((size_t)256 << 20)

enum action {
    ACTION_MAP,
    ACTION_STATUS,
    ACTION_STOP,
    ACTION_HISTORY,
    ACTION_GIVE_BACK,
    ACTION_ALLOCATIONS,
    ACTION_NATIVE_MEMORY
};

struct options {
    enum action action;
    struct style style;
    int64_t interval_ms;          /* -1 if not given */
    uint64_t memory_cap;          /* 0 if not given */
    uint64_t allocation_interval; /* in bytes */
    uint64_t live_interval;       /* in bytes, or LIVE_INTERVAL_ADAPTS; 0 if not given */
    bool borrows;                 /* a map that the agent keeps has this style only until it is given back */
    bool with_code;               /* the history carries machine code */
    bool safe_builds_only;        /* stay idle in a JVM that is known to crash in code events */
    char file[OPTIONS_PATH_MAX];
    char reply[108]; /* a UNIX socket that takes the answer, or empty */
};

/* text may be NULL. On -EINVAL, error (OPTIONS_ERROR_MAX bytes) names the option and the remedy. */
int options_parse(const char *text, struct options *options, char *error);

static inline bool options_have_default_path(const struct options *options)
{
    return strcmp(options->file, DEFAULT_MAP_PATH) == 0;
}

/* Whether they ask the agent for something that outlasts the request: another file, or an interval. */
static inline bool options_need_keeping(const struct options *options)
{
    return options->interval_ms >= 0 || !options_have_default_path(options);
}

/* Replaces %p by pid and %% by %. out holds PATH_MAX bytes. */
void options_expand_path(const char *pattern, int pid, char *out);

/* Reads 4096, 64k, 16m or 1g. */
int parse_byte_size(const char *text, uint64_t *bytes);

/* Reads 5 or 0.25 whatever the locale, up to a year. */
int parse_seconds(const char *text, int64_t *milliseconds);
