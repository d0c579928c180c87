/* Chooses what a thread dump shows. */
#pragma once

#include <regex.h>

#include "attach/thread_dump/thread_dump.h"

/* Hides the threads whose names have no match, except for those that are in a deadlock with one that has. */
void dump_keep_threads(struct thread_dump *dump, const regex_t *pattern);

/* Removes the native, JVM and kernel frames, and hides the threads that have no others. */
void dump_keep_java(struct thread_dump *dump);

size_t dump_count_shown(const struct thread_dump *dump);
