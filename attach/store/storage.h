/* Where a recording lies: FILE, which is in perf's format, and FILE.java/, with what names its samples. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "attach/base/error.h"

#define HISTORY_SUFFIX ".history"
#define NAMES_FILE "native.names"
#define ABOUT_FILE "about.json"
#define PENDING_FILE "pending" /* only in segments */

/* The caller frees these. */
char *recording_directory(const char *path);
char *recording_history_path(const char *path, pid_t pid,
                             unsigned turn); /* the first with a pid has turn 1 */
char *recording_names_path(const char *path);
char *recording_about_path(const char *path);
char *recording_pending_path(const char *path);
char *recording_old_path(const char *path); /* where a new recording puts the one before it */

bool recording_is_history_name(const char *name);

/* Fails if path.java is anything but a recording's directory. It could well be someone's source file. */
int recording_check_replaceable(const char *path, struct error *err);

/* Moves both parts, over whatever is at to. */
int recording_move(const char *from, const char *to, struct error *err);
void recording_remove(const char *path);
