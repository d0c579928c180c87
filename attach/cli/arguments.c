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

static const struct {
    const char *name;
    char letter;
    const char *value, *help;
} catalogue[OPTION_COUNT] = {
    [OPTION_INLINE] = { "inline", 0, NULL, "name inlined code too, as root->callee->leaf" },
    [OPTION_NO_INLINE] = { "no-inline", 0, NULL,
                           "show each compiled method whole, with what is inlined in it" },
    [OPTION_AGENT_OPTIONS] = { "options", 0, "LIST", "agent options, such as msig,sourcepos or interval=1" },
    [OPTION_AGENT] = { "agent", 0, NULL, "use the agent, even where it pauses or slows the JVM" },
    [OPTION_NO_AGENT] = { "no-agent", 0, NULL, "load nothing; read the JVM's memory from outside" },
    [OPTION_DURATION] = { "duration", 'd', "SECONDS", "stop after this time (default: at Ctrl-C or exit)" },
    [OPTION_FREQUENCY] = { "freq", 'F', "HZ",
                           "samples a second (default 999; 99 above 8 CPUs; 49 with --keep)" },
    [OPTION_EVENT] = { "event", 'e', "EVENT",
                       "any of cpu (default),wall,lock,alloc,live,nativemem, or a perf event; in a file, "
                       "which one" },
    [OPTION_INTERVAL] = { "interval", 0, "SIZE",
                          "bytes between samples of -e alloc (default 4m), live (32k to 4m) or nativemem "
                          "(256k)" },
    [OPTION_STACKS] = { "stacks", 0, "MODE", "auto (default), fp, copy or none" },
    [OPTION_STACK_SIZE] = { "stack-size", 0, "BYTES",
                            "how much of each stack to copy (default and most: 65528)" },
    [OPTION_JITDUMP] = { "jitdump", 0, NULL, "give stock perf the right names, disassembly and Java lines" },
    [OPTION_MAX_HISTORY] = { "max-history", 0, "SIZE", "limit on each JVM's code history (default 1g)" },
    [OPTION_ALL] = { "all", 0, NULL, "every JVM in sight, and those that start later; from outside" },
    [OPTION_KEEP] = { "keep", 0, "TIME",
                      "stay on (-e cpu,wall), and keep this much (10m, 1h, 2d) in the directory -o" },
    [OPTION_SEGMENT] = { "segment", 0, "TIME", "the length of each recording in it (default 1m)" },
    [OPTION_MAX_SIZE] = { "max-size", 0, "SIZE", "limit on them all (default 1g)" },
    [OPTION_ON_SEGMENT] = { "on-segment", 0, "PROGRAM", "run it with the path of each finished one" },
    [OPTION_INPUT] = { "input", 'i', "FILE", "the recording or directory to read (default perf.data)" },
    [OPTION_BASE] = { "base", 0, "FILE", "show the change since this recording or folded file" },
    [OPTION_BASE_FROM] = { "base-from", 0, "WHEN",
                           "the base's own range; without --base, of the same recording" },
    [OPTION_BASE_TO] = { "base-to", 0, "WHEN", "the end of that range" },
    [OPTION_PER] = { "per", 0, "UNIT",
                     "compare per run or per second (default: run if all JVMs ran to their end)" },
    [OPTION_FAIL_ABOVE] = { "fail-above", 0, "PERCENT",
                            "exit with 3 if the total or a method grew by over this part of the base" },
    [OPTION_FROM] = { "from", 0, "WHEN", "only from then on: 2.5, 90s, -10m, 14:32:05 or an ISO time" },
    [OPTION_TO] = { "to", 0, "WHEN", "only before then" },
    [OPTION_THREAD] = { "thread", 0, "REGEX", "only the threads whose names have a match" },
    [OPTION_JVM] = { "jvm", 0, "PID", "only this JVM of several" },
    [OPTION_WITH] = { "with", 0, "REGEX", "only stacks with a frame that has a match; repeatable" },
    [OPTION_WITHOUT] = { "without", 0, "REGEX", "only stacks without such a frame; repeatable" },
    [OPTION_LONGER_THAN] = { "longer-than", 0, "TIME",
                             "only single waits of at least this: 500us, 20ms, 2s" },
    [OPTION_JAVA_ONLY] = { "java-only", 0, NULL, "only Java frames, and the threads that have some" },
    [OPTION_FULL] = { "full", 0, NULL, "list every thread and every frame in the text" },
    [OPTION_LINES] = { "lines", 0, NULL, "add the line to each Java frame, as in Cart.total:30" },
    [OPTION_SIGNATURES] = { "signatures", 0, NULL, "keep overloads apart, as in Cart.add(Item, int)" },
    [OPTION_ROWS] = { "rows", 'n', "COUNT", "rows in each table (default 15)" },
    [OPTION_OUTPUT] = { "output", 'o', "FILE", "the file to write" },
    [OPTION_MARKS] = { "marks", 0, NULL, "end folded frames in _[j], _[i] or _[k], for flamegraph.pl" },
    [OPTION_FOR_UPLOAD] = { "for-upload", 0, NULL,
                            "write a pprof file for each JVM, within a server's limits" },
    [OPTION_LENIENT] = { "lenient", 0, NULL, "skip and count a map's lines that cannot be read" },
    [OPTION_MAP] = { "map", 0, "FILE", "take the names from this perf map" },
    [OPTION_REFRESH] = { "refresh", 0, "SECONDS", "least time between new maps (default 5; 0 for never)" },
    [OPTION_CPU] = { "cpu", 0, NULL, "add the CPU use and container of each, the busiest first" },
    [OPTION_JSON] = { "json", 0, NULL, "print JSON" },
    [OPTION_FORCE] = { "force", 0, NULL, "use the agent even on a JDK with known crashes" },
    [OPTION_PID] = { "pid", 'p', "PID", "the same as TARGET" },
    [OPTION_TIMEOUT] = { "timeout", 0, "SECONDS", "give up on the JVM after this time (default 10)" },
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
        printf("%*s%s\n", 27 - width, "", catalogue[i].help);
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
