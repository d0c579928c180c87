/* All that the user reads. Text from a JVM or a file passes through here, and stays text. */
#pragma once

#include <stdio.h>

#include "attach/base/error.h"

enum { EXIT_MISUSE = 2, EXIT_REGRESSION = 3 };

/* One line on stderr, after the program's name. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

void say_text(const char *text);

/* Says what is in err if rc is negative. Returns the exit status. */
int conclude(int rc, const struct error *err);

/* Prints text with its newlines and tabs, and other control characters escaped. */
void print_text(FILE *to, const char *text, size_t size);

/* text as one safe line of UTF-8. The caller frees it. */
char *printable(const char *text);

struct json_t;
/* Prints value on stdout, and releases it. */
void print_json(struct json_t *value);
