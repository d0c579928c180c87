/* Turns bytes from a JVM or a file into one line of valid UTF-8 that is safe in a map and on a terminal. */
#pragma once

#include <stddef.h>

/* The longest class name, method name or signature, in bytes after escaping. */
#define NAME_PART_MAX 4096

#define ELLIPSIS "\xe2\x80\xa6"

enum escape_mode {
    ESCAPE_TEXT,      /* control characters and invalid UTF-8 only; a second pass changes nothing */
    ESCAPE_SIGNATURE, /* also backslashes and "->"; keeps ';', which JVM signatures are made of */
    ESCAPE_FRAME,     /* also ';' */
};

/* Writes at most limit bytes and a NUL, and returns the length. Accepts modified UTF-8. What cannot stand
 * becomes \xHH or \uHHHH. Longer text loses its middle to an ellipsis. limit is at least 32. */
size_t escape_name(char *out, size_t limit, const char *text, size_t size, enum escape_mode mode);
