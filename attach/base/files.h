/* Files in a tree that a less trusted process controls. No link leads out of the tree, and nothing but a
 * regular file is ever really opened. All return a negative errno on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* An O_PATH descriptor for path, with links resolved as if root were "/". */
int files_locate(int root, const char *path);

/* Turns an O_PATH descriptor, which it closes, into one for reading. Passes a negative errno through. */
int files_open_located(int located);

/* Opens a regular file that lies directly in dir. */
int files_open_entry(int dir, const char *name);

/* Reads up to the end and closes fd; passes a negative errno through. *text gets an extra NUL, and is NULL
 * on failure. -EFBIG past limit. size may be NULL. */
int files_read(int fd, size_t limit, char **text, size_t *size);

/* The names in dir, with numbers in their order, for free_strings. NULL if it cannot be read. */
char **files_list(int dir);

/* Removes a file, a link or an empty directory. A missing one is no failure. */
int files_remove(int dir, const char *name);

/* For a tree of our own. Follows no links. */
void remove_tree(const char *path);

bool files_are_same(int fd, int other);

/* A path by which this process reaches fd, or name within it. */
struct fd_path {
    char text[108];
};
struct fd_path files_fd_path(int fd, const char *name);

/* Closes *fd, unless it is negative, and makes it -1. */
void close_fd(int *fd);
