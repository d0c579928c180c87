#include "attach/cli/arguments.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>

#include "agent/shared/clock.h"
#include "agent/shared/options.h"
#include "attach/base/collections.h"
#include "attach/cli/console.h"

/* getopt_long's codes for long options start here, above all letters. */
#define FIRST_CODE 256
#define OPERAND 1

#define HELP_COLUMN 27

/* No line of an option's help may begin with a dash: the Bash completion would take it for an option. */
static const struct {
    const char *name;
    char letter;
    const char *value, *help;
} catalogue[OPTION_COUNT] = {
    [OPTION_INLINE] = { "inline", 0, NULL, "name inlined code too, as root->callee->leaf" },
    [OPTION_NO_INLINE] = { "no-inline", 0, NULL, "charge inlined code to the method that contains it" },
    [OPTION_AGENT_OPTIONS] = { "options", 0, "LIST", "agent options, such as msig,sourcepos or interval=1" },
    [OPTION_AGENT] = { "agent", 0, NULL, "use the agent even if it pauses or slows the JVM" },
    [OPTION_NO_AGENT] = { "no-agent", 0, NULL, "load nothing; read the JVM's memory from outside" },
    [OPTION_DURATION] = { "duration", 'd', "SECONDS",
                          "stop recording after this time\n"
                          "(default: at Ctrl-C, or when the JVM exits)" },
    [OPTION_FREQUENCY] = { "freq", 'F', "HZ",
                           "samples per second (default 999; 99 above 8 CPUs\n"
                           "and for wall and lock; 49 with --keep)" },
    [OPTION_EVENT] = { "event", 'e', "EVENT",
                       "what to record, or which recorded event to show:\n"
                       "any of cpu (default),wall,lock,alloc,live,nativemem,\n"
                       "or a perf event" },
    [OPTION_INTERVAL] = { "interval", 0, "SIZE",
                          "bytes between samples of alloc (default 4m),\n"
                          "live (32k to 4m) or nativemem (256k)" },
    [OPTION_STACKS] = { "stacks", 0, "MODE",
                        "how to unwind stacks:\n"
                        "auto (default), fp, copy or none" },
    [OPTION_STACK_SIZE] = { "stack-size", 0, "BYTES", "bytes of stack to copy (default and maximum 65528)" },
    [OPTION_JITDUMP] = { "jitdump", 0, NULL, "let perf annotate show disassembly and Java lines" },
    [OPTION_MAX_HISTORY] = { "max-history", 0, "SIZE", "limit on each JVM's stored code names (default 1g)" },
    [OPTION_ALL] = { "all", 0, NULL, "record every JVM, including those that start later" },
    [OPTION_KEEP] = { "keep", 0, "TIME",
                      "record cpu,wall continuously into the directory -o,\n"
                      "and keep this much of it, such as 10m, 1h or 2d" },
    [OPTION_SEGMENT] = { "segment", 0, "TIME", "length of each file in that directory (default 1m)" },
    [OPTION_MAX_SIZE] = { "max-size", 0, "SIZE", "limit on the size of that directory (default 1g)" },
    [OPTION_ON_SEGMENT] = { "on-segment", 0, "PROGRAM", "run this with the path of each finished segment" },
    [OPTION_INPUT] = { "input", 'i', "FILE", "recording or directory to read (default perf.data)" },
    [OPTION_BASE] = { "base", 0, "FILE", "compare with this recording or folded file" },
    [OPTION_BASE_FROM] = { "base-from", 0, "WHEN",
                           "start of the range to compare with, in the base or\n"
                           "else in the same recording" },
    [OPTION_BASE_TO] = { "base-to", 0, "WHEN", "end of the range to compare with" },
    [OPTION_PER] = { "per", 0, "UNIT",
                     "compare per run or per second\n"
                     "(default: run if all JVMs ran to their end)" },
    [OPTION_FAIL_ABOVE] = { "fail-above", 0, "PERCENT",
                            "exit with 3 if the total or any method grew by more\n"
                            "than this percentage of the base's total" },
    [OPTION_FROM] = { "from", 0, "WHEN",
                      "start of the time range: 2.5, 90s (after the start),\n"
                      "or -10m (before the end), 14:32:05 or an ISO time" },
    [OPTION_TO] = { "to", 0, "WHEN", "end of the time range" },
    [OPTION_THREAD] = { "thread", 0, "REGEX", "only threads whose names match" },
    [OPTION_JVM] = { "jvm", 0, "PID", "only this JVM, in a recording of several" },
    [OPTION_WITH] = { "with", 0, "REGEX", "only stacks with a matching frame; repeatable" },
    [OPTION_WITHOUT] = { "without", 0, "REGEX", "only stacks without a matching frame; repeatable" },
    [OPTION_LONGER_THAN] = { "longer-than", 0, "TIME", "only waits at least this long, such as 20ms or 2s" },
    [OPTION_JAVA_ONLY] = { "java-only", 0, NULL, "only Java frames, and only threads that have them" },
    [OPTION_FULL] = { "full", 0, NULL, "list every thread and every frame" },
    [OPTION_LINES] = { "lines", 0, NULL, "add line numbers, as in Cart.total:30" },
    [OPTION_SIGNATURES] = { "signatures", 0, NULL, "keep overloads apart, as in Cart.add(Item, int)" },
    [OPTION_ROWS] = { "rows", 'n', "COUNT", "rows in each table (default 15)" },
    [OPTION_OUTPUT] = { "output", 'o', "FILE", "where to write the result" },
    [OPTION_MARKS] = { "marks", 0, NULL,
                       "end folded frames in _[j], _[i] or _[k], for the\n"
                       "colours of flamegraph.pl" },
    [OPTION_FOR_UPLOAD] = { "for-upload", 0, NULL, "write a pprof file per JVM, sized for Pyroscope" },
    [OPTION_LENIENT] = { "lenient", 0, NULL, "skip and count malformed lines in the map" },
    [OPTION_MAP] = { "map", 0, "FILE", "take the names from this perf map" },
    [OPTION_REFRESH] = { "refresh", 0, "SECONDS", "minimum time between new maps (default 5; 0: never)" },
    [OPTION_CPU] = { "cpu", 0, NULL, "show CPU use and container, the busiest JVM first" },
    [OPTION_JSON] = { "json", 0, NULL, "print JSON" },
    [OPTION_FORCE] = { "force", 0, NULL, "use the agent even on a JDK that it can crash" },
    [OPTION_PID] = { "pid", 'p', "PID", "the same as TARGET" },
    [OPTION_TIMEOUT] = { "timeout", 0, "SECONDS", "how long to wait for the JVM (default 10)" },
};

const char *option_name(enum option_id option)
{
    return catalogue[option].name;
}

static void print_lines(const char *lines, const char *first_prefix, const char *prefix, const char *name)
{
    for (const char *line = lines, *end; line; line = *end ? end + 1 : NULL) {
        end = strchrnul(line, '\n');
        printf("%s%s%s%.*s\n", line == lines ? first_prefix : prefix, name, *name ? " " : "",
               (int)(end - line), line);
    }
}

void print_help(const struct command *command)
{
    print_lines(command->usage, "Usage: perf-java ", "       perf-java ", command->name);
    printf("\n%s.\n\nOptions:\n", command->summary);
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (!(command->options & TAKES(i)))
            continue;
        char letter[] = { '-', catalogue[i].letter, ',', '\0' };
        int width = printf("  %-3s --%s %s", catalogue[i].letter ? letter : "", catalogue[i].name,
                           catalogue[i].value ? catalogue[i].value : "");
        print_lines(catalogue[i].help, TEXT("%*s", HELP_COLUMN - width, ""), TEXT("%*s", HELP_COLUMN, ""),
                    "");
    }
    printf("  -h, %-21s%s\n\nExamples:\n", "--help", "show this help");
    print_lines(command->examples, "  ", "  ", "");
}

void misuse(const struct arguments *arguments, const char *format, ...)
{
    char problem[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(problem, sizeof(problem), format, values);
    va_end(values);
    say("%s; see `perf-java %s --help`", problem, arguments->command->name);
    exit(EXIT_MISUSE);
}

/* Returns an stb array. */
static struct option *describe_options(const struct command *command, char *letters)
{
    struct option *longs = NULL;
    letters = stpcpy(letters, "-:h");
    arrput(longs, ((struct option){ "help", no_argument, NULL, 'h' }));
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (!(command->options & TAKES(i)))
            continue;
        arrput(longs,
               ((struct option){ catalogue[i].name, catalogue[i].value ? required_argument : no_argument,
                                 NULL, FIRST_CODE + i }));
        if (catalogue[i].letter)
            letters = stpcpy(letters, (char[]){ catalogue[i].letter, ':', '\0' });
    }
    arrput(longs, (struct option){ 0 });
    return longs;
}

static void take_option(struct arguments *arguments, int code, const char *word)
{
    if (code == 'h') {
        print_help(arguments->command);
        exit(EXIT_SUCCESS);
    }
    if (code == ':')
        misuse(arguments, "the option %s needs a value", word);
    if (code == '?')
        misuse(arguments, "unknown option %s%s", word,
               arguments->command->takes_rest ? " (perf's own options go after --)" : "");
    int id = code - FIRST_CODE;
    for (int i = 0; i < OPTION_COUNT; i++)
        if (catalogue[i].letter == code)
            id = i;
    if (optarg && arguments->values[id] && (id == OPTION_AGENT_OPTIONS || id == OPTION_PID))
        misuse(arguments, "--%s is given twice; give it once%s", catalogue[id].name,
               id == OPTION_PID ? "" : ", with commas in its list");
    if (optarg && arguments->values[id] && id == OPTION_EVENT)
        arguments->values[id] = must_format("%s,%s", arguments->values[id], optarg);
    else
        arguments->values[id] = optarg ? optarg : "";
    arrput(arguments->given, ((struct given_option){ id, optarg }));
    if (id == OPTION_PID)
        arrins(arguments->operands, 0, optarg);
}

void arguments_parse(const struct command *command, int count, char **words, struct arguments *arguments)
{
    char letters[2 * OPTION_COUNT + 4];
    struct option *longs = describe_options(command, letters);
    *arguments = (struct arguments){ .command = command };
    while (!(command->verbatim && arrlen(arguments->operands) == 2)) {
        const char *word = words[optind];
        int code = getopt_long(count, words, letters, longs, NULL);
        if (code == -1)
            break;
        if (code == OPERAND)
            arrput(arguments->operands, optarg);
        else
            take_option(arguments, code, word);
    }
    arrfree(longs);
    while (!command->takes_rest && optind < count)
        arrput(arguments->operands, words[optind++]);
    arguments->rest = words + optind;
    if (!command->verbatim && arrlen(arguments->operands) > command->operands_max)
        misuse(arguments, "unexpected argument '%s'", arguments->operands[command->operands_max]);
}

uint64_t argument_duration(const struct arguments *arguments, enum option_id option, uint64_t fallback)
{
    const char *text = arguments->values[option];
    int64_t milliseconds;
    if (!text)
        return fallback;
    if (parse_seconds(text, &milliseconds) < 0 || (milliseconds == 0 && option != OPTION_REFRESH))
        misuse(arguments, "--%s takes a number of seconds, such as 5 or 0.5, not '%s'",
               catalogue[option].name, text);
    return (uint64_t)milliseconds * MILLISECOND;
}

uint64_t argument_size(const struct arguments *arguments, enum option_id option, uint64_t fallback,
                       uint64_t low, uint64_t high)
{
    const char *text = arguments->values[option];
    uint64_t value = fallback;
    if (text && (parse_byte_size(text, &value) < 0 || value < low || value > high))
        misuse(arguments, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
               catalogue[option].name, low, high, text);
    return value;
}
