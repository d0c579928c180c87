/* A file that the user asked for. It appears whole or not at all; "-", devices and FIFOs are written
 * directly. */
#pragma once

#include <stdbool.h>

#include "agent/shared/atomic_file.h"
#include "attach/base/error.h"

struct output_file {
    struct atomic_file file; /* write to file.fd */
    const char *path;
    bool direct;
    bool is_fixed; /* we chose the path, so -o is no remedy */
};

bool output_is_stdout(const char *path);

int output_open(struct output_file *out, const char *path, mode_t mode, struct error *err);

/* For a path that we chose, where anybody may have left a FIFO: whatever is there is replaced. */
int output_replace(struct output_file *out, const char *path, mode_t mode, struct error *err);

/* rc is the result of writing. Returns the first failure, in words. */
int output_finish(struct output_file *out, int rc, struct error *err);

/* Gives up after a failure that has its own words. */
void output_abandon(struct output_file *out);

/* What to do about a write that failed with this negative errno, short of writing elsewhere. */
const char *output_remedy(int code);

/* Whether code, a negative errno, tells of a full disk or quota. */
bool is_lack_of_space(int code);

/* Writes text over a file that exists, and pads it with blanks, as JSON allows. Unlike a replacement, this
 * works on a full disk. Returns a negative errno on failure. */
int output_overwrite(int dir, const char *name, const char *text);

/* Replaces a JSON file, and on a full disk writes over it. With syncs, a crash cannot leave it empty. */
int output_replace_json(int dir, const char *name, const char *text, bool syncs);

/* Whether name is what an atomic_file calls the file target while it writes it. */
bool is_temporary_of(const char *name, const char *target);
