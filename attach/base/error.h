/* A failure, carried up to the command that prints it. Code looks at the code; the words are for people, and
 * may hold anything, since printing escapes them. */
#pragma once

#include <stddef.h>

#define TEXT_SIZE 2048
#define ERRNO_MAX 4095

struct error {
    int code; /* a negative errno, or one of our own codes, which lie below -ERRNO_MAX */
    char cause[TEXT_SIZE];
    char remedy[TEXT_SIZE]; /* empty if there is nothing to be done */
};

/* Formats into a buffer that lasts to the end of the enclosing block. Leaves errno as it is. */
#define TEXT(...) text_format((char[TEXT_SIZE]){ 0 }, __VA_ARGS__)
__attribute__((returns_nonnull, format(printf, 2, 3))) const char *text_format(char *out, const char *format,
                                                                               ...);

/* cause and remedy, which may be NULL, can be err's own. */
void error_store(struct error *err, int code, const char *cause, const char *remedy);

static inline int fail(struct error *err, int code, const char *cause, const char *remedy)
{
    error_store(err, code, cause, remedy);
    return code;
}

/* For a call that has just set errno: the cause is "cannot WHAT: REASON". */
__attribute__((format(printf, 2, 3))) int fail_errno(struct error *err, const char *what, ...);

/* "CAUSE; REMEDY", which lasts as TEXT does. */
#define ERROR_SENTENCE(err) TEXT("%s%s%s", (err)->cause, *(err)->remedy ? "; " : "", (err)->remedy)
