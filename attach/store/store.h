/* The files of one recording: FILE, which holds the samples in perf's format, and the parts in FILE.java/,
 * which name them. They are reached only through directory descriptors, so a rename or a link that somebody
 * makes meanwhile cannot lead to other files. Failures are negative errnos. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "attach/base/error.h"

/* The names of a recording's files, besides those of its histories. */
#define SAMPLES_FILE "" /* FILE itself */
#define NAMES_FILE "native.names"
#define TIMELINE_FILE "timeline"
#define ABOUT_FILE "about.json"
#define PENDING_FILE "pending" /* only in segments */
#define JIT_DIRECTORY "jit"
#define JIT_INPUT_FILE "marked.data" /* these two are in JIT_DIRECTORY, while perf inject runs */
#define JIT_OUTPUT_FILE "injected.data"
#define HISTORY_NAME_SIZE 32

struct store {
    int directory, parts; /* FILE's directory, and FILE.java/; or why they could not be opened */
    char *name;           /* of FILE in its directory */
    char *path;           /* what messages call it */
    bool follows_links;
};

/* A file's path, for messages. It lasts as TEXT does. */
#define STORE_PATH(store, file) TEXT("%s%s%s", (store)->path, *(file) ? ".java/" : "", file)

/* These two never fail: what is missing shows when a file is opened. The first is for a path that the user
 * gave, and with follows_links only for reading. The second takes the last name of path within directory. */
struct store *store_open(const char *path, bool follows_links);
struct store *store_open_in(int directory, const char *path);
void store_close(struct store *store); /* accepts NULL */

/* Makes FILE.java/, or fails with -EEXIST if either name is taken. Each part then fails in the same way. */
int store_create(struct store *store);

/* flags are those of open. A file is created only if it is new, and is otherwise opened for writing only if
 * it is a regular one that has no second name. */
int store_open_file(const struct store *store, const char *file, int flags);
int store_create_file(const struct store *store, const char *file);
bool store_has_file(const struct store *store, const char *file);

/* Creates the first of PID.history, PID-2.history and so on that is free, and gives its name. */
int store_create_history(const struct store *store, int pid, char name[HISTORY_NAME_SIZE]);
bool store_is_history(const char *file);

/* Whether it is a history, NAMES_FILE or TIMELINE_FILE, which have one framing. */
bool store_is_framed_file(const char *file);

/* Whether it is what store_replace_file or store_write_json leaves if it is killed. */
bool store_is_temporary(const char *file);

/* Creates JIT_DIRECTORY, and opens it. */
int store_create_jit(const struct store *store);

/* Replaces a part in one step, by what write puts into fd. */
int store_replace_file(const struct store *store, const char *file, int (*write)(const void *context, int fd),
                       const void *context);

/* Likewise for JSON, which on a full disk is written over the part as it is. */
int store_write_json(const struct store *store, const char *file, const char *text);

/* Puts the file called name in directory in the place of FILE. */
int store_replace_samples(const struct store *store, int directory, const char *name);

/* Whether another recording has taken its name since it was opened. */
bool store_is_displaced(const struct store *store);

/* What its files take on the disk. */
uint64_t store_size(const struct store *store);

/* These remove only files that perf-java writes, and leave any others. */
void store_remove_file(const struct store *store, const char *file);
void store_remove(const struct store *store);

/* False if FILE.java is, or holds, anything that is not ours. It could well be someone's source file. */
bool store_is_replaceable(const struct store *store);

/* Gives the recording the name of to, which is removed. The two are in one directory. */
int store_move(const struct store *from, const struct store *to, struct error *err);
