/* How to know a copy of the agent among a process's libraries, whatever it has been renamed to. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define AGENT_COPY_SYMBOL "Agent_PerfJavaCopy"

/* The names of its dynamic symbols lie within this many bytes of the file's start. */
#define AGENT_HEAD_SIZE 8192

static inline bool is_agent_head(const void *head, size_t size)
{
    return memmem(head, size, AGENT_COPY_SYMBOL, sizeof(AGENT_COPY_SYMBOL));
}

/* Enough for a file that can no longer be read. */
static inline bool is_agent_name(const char *name, size_t size)
{
    return memmem(name, size, "perfmap", strlen("perfmap"));
}
