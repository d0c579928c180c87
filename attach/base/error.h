/* A failure in words, carried up to the command that prints it. */
#pragma once

struct error {
    char text[2048];
};

/* Stores one sentence with the cause and the remedy. The text may hold anything: printing escapes it. */
__attribute__((format(printf, 2, 3))) void error_set(struct error *err, const char *format, ...);

/* Stores the sentence and yields rc, a negative errno. */
#define fail(err, rc, ...) (error_set(err, __VA_ARGS__), (rc))

/* For a call that has just set errno: stores "cannot WHAT: REASON" and returns the negative errno. */
__attribute__((format(printf, 2, 3))) int fail_errno(struct error *err, const char *what, ...);
