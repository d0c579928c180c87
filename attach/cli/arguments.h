/* The command line. An option means the same in every command that takes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum option_id {
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_AGENT_OPTIONS,
    OPTION_AGENT,
    OPTION_NO_AGENT,
    OPTION_DURATION,
    OPTION_FREQUENCY,
    OPTION_EVENT,
    OPTION_INTERVAL,
    OPTION_STACKS,
    OPTION_STACK_SIZE,
    OPTION_JITDUMP,
    OPTION_MAX_HISTORY,
    OPTION_ALL,
    OPTION_KEEP,
    OPTION_SEGMENT,
    OPTION_MAX_SIZE,
    OPTION_ON_SEGMENT,
    OPTION_INPUT,
    OPTION_BASE,
    OPTION_BASE_FROM,
    OPTION_BASE_TO,
    OPTION_PER,
    OPTION_FAIL_ABOVE,
    OPTION_FROM,
    OPTION_TO,
    OPTION_THREAD,
    OPTION_JVM,
    OPTION_WITH,
    OPTION_WITHOUT,
    OPTION_LONGER_THAN,
    OPTION_JAVA_ONLY,
    OPTION_FULL,
    OPTION_LINES,
    OPTION_SIGNATURES,
    OPTION_ROWS,
    OPTION_OUTPUT,
    OPTION_MARKS,
    OPTION_FOR_UPLOAD,
    OPTION_MAP,
    OPTION_LENIENT,
    OPTION_REFRESH,
    OPTION_CPU,
    OPTION_JSON,
    OPTION_FORCE,
    OPTION_PID,
    OPTION_TIMEOUT,
    OPTION_COUNT,
};

#define TAKES(option) ((uint64_t)1 << (option))
#define TAKES_TARGET (TAKES(OPTION_PID) | TAKES(OPTION_TIMEOUT))
#define TAKES_AGENT (TAKES(OPTION_AGENT) | TAKES(OPTION_NO_AGENT) | TAKES(OPTION_FORCE))
#define TAKES_MAP_STYLE (TAKES(OPTION_INLINE) | TAKES(OPTION_AGENT_OPTIONS) | TAKES_AGENT)

#define TARGETS_MAX 4096

struct arguments {
    const struct command *command;
    const char *values[OPTION_COUNT]; /* NULL if not given, "" for a switch */
    struct given_option {
        enum option_id id;
        const char *value;
    } * given;       /* an stb array: each use of an option, in order, for those that can be repeated */
    char **operands; /* an stb array; -p PID counts as the first */
    char **rest;     /* what follows "--", ending in NULL; never NULL itself */
};

struct command {
    const char *name;
    int (*run)(struct arguments *arguments);
    const char *summary;
    const char *usage; /* a line for each form, without "perf-java NAME" */
    const char *examples;
    uint64_t options;
    int operands_max;
    bool takes_rest;
    bool verbatim; /* after two operands, nothing is an option */
};

/* These exit, with status 2 after misuse and 0 after --help. */
void arguments_parse(const struct command *command, int count, char **words, struct arguments *arguments);
__attribute__((noreturn, format(printf, 2, 3))) void misuse(const struct arguments *arguments,
                                                            const char *format, ...);
uint64_t argument_duration(const struct arguments *arguments, enum option_id option, uint64_t fallback);
uint64_t argument_size(const struct arguments *arguments, enum option_id option, uint64_t fallback,
                       uint64_t low, uint64_t high);

const char *option_name(enum option_id option); /* the long one, without its dashes */
void print_help(const struct command *command);
