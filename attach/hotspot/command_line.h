/* A JVM's options and main class, put together as its launcher does: from the environment, the command line
 * and the files that they name. */
#pragma once

#include "attach/hotspot/jvm.h"

struct command_line {
    char **options;  /* an stb array, weakest first */
    char *main;      /* class, jar or module; NULL if unknown */
    bool incomplete; /* something could not be read */
};

void command_line_read(const struct jvm *jvm, struct command_line *line);
void command_line_free(struct command_line *line);

/* All options, separated by spaces; NULL if the counters lack some. */
const char *command_line_in_counters(const struct hsperfdata *counters);

/* 1 for -XX:+name, 0 for -XX:-name, else fallback. */
int command_line_flag(const struct command_line *line, const char *name, int fallback);

/* Appends the words of text to the stb array *words, minding quotes, and # comments if asked to. */
void command_line_split(const char *text, bool comments, char ***words);
