/* The processes that stem from others. */
#pragma once

#include <sys/types.h>

/* Appends to the stb array *pids all descendants of those that it holds, each once. */
void descendants_add(pid_t **pids);
