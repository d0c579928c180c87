#include "attach/hotspot/command_line.h"

#include <ctype.h>

#include "attach/base/collections.h"

#define OPTIONS_FILE_MAX ((size_t)4 << 20)
#define OPTIONS_FILES_MAX 32
#define COUNTER_TEXT_MAX 1023 /* longer ones are cut */

struct reading {
    const struct jvm *jvm;
    struct command_line *line;
    int files;
};

void command_line_split(const char *text, bool comments, char ***words)
{
    while (*text) {
        if (isspace((unsigned char)*text) || (comments && *text == '#')) {
            text += *text == '#' ? strcspn(text, "\n") : 1;
            continue;
        }
        char *word = NULL, quote = 0;
        for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
            if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                arrput(word, *text);
        }
        arrput(*words, must_strndup(word ? word : "", arrlenu(word)));
        arrfree(word);
    }
}

static char **words_of_file(struct reading *reading, const char *path)
{
    char *text, **words = NULL;
    if (++reading->files > OPTIONS_FILES_MAX ||
        jvm_read_file(reading->jvm, path, OPTIONS_FILE_MAX, &text) < 0) {
        reading->line->incomplete = true;
        return NULL;
    }
    command_line_split(text, true, &words);
    free(text);
    return words;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void add_option(struct reading *reading, const char *option)
{
    char ***options = &reading->line->options;
    const char *options_file = after(option, "-XX:VMOptionsFile="), *flags_file = after(option, "-XX:Flags=");
    arrput(*options, must_format("%s", option));
    if (!options_file && !flags_file)
        return;
    char **words = words_of_file(reading, flags_file ? flags_file : options_file);
    /* A flags file is weaker than all else, wherever it is named. */
    size_t at = flags_file ? 0 : arrlenu(*options);
    char **all = NULL;
    for (size_t i = 0; i <= arrlenu(*options); i++) {
        for (size_t word = 0; i == at && word < arrlenu(words); word++)
            arrput(all, must_format("%s%s", flags_file ? "-XX:" : "", words[word]));
        if (i < arrlenu(*options))
            arrput(all, (*options)[i]);
    }
    arrfree(*options);
    *options = all;
    free_strings(words);
}

static char **words_of_variable(const char *environment, size_t size, const char *prefix)
{
    char **words = NULL;
    for (const char *at = environment; at && at < environment + size; at += strlen(at) + 1)
        if (after(at, prefix))
            command_line_split(at + strlen(prefix), false, &words);
    return words;
}

static void add_variable(struct reading *reading, const char *environment, size_t size, const char *prefix)
{
    char **words = words_of_variable(environment, size, prefix);
    for (size_t i = 0; i < arrlenu(words); i++)
        add_option(reading, words[i]);
    free_strings(words);
}

static bool takes_a_value(const char *option)
{
    static const char *const options[] = { "-cp",
                                           "-classpath",
                                           "--class-path",
                                           "-p",
                                           "--module-path",
                                           "--upgrade-module-path",
                                           "--add-modules",
                                           "--limit-modules",
                                           "--add-exports",
                                           "--add-opens",
                                           "--add-reads",
                                           "--patch-module",
                                           "--enable-native-access",
                                           "--source" };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strcmp(option, options[i]) == 0)
            return true;
    return false;
}

/* What follows the main class belongs to the program. */
static void add_launcher_word(struct reading *reading, const char *word)
{
    struct command_line *line = reading->line;
    bool is_value = arrlen(line->options) > 0 && takes_a_value(arrlast(line->options));
    const char *module = after(word, "--module=");
    if (line->main)
        return;
    if (module || (word[0] != '-' && !is_value))
        line->main = must_format("%s", module ? module : word);
    else
        add_option(reading, word);
}

static void add_launcher_argument(struct reading *reading, const char *argument)
{
    if (argument[0] != '@' || reading->line->main) {
        add_launcher_word(reading, argument);
        return;
    }
    char **words = words_of_file(reading, argument + 1);
    for (size_t i = 0; i < arrlenu(words); i++)
        add_launcher_word(reading, words[i]);
    free_strings(words);
}

/* The JVM's own account is whole however the options reached it, but does not quote spaces. */
static void take_from_counters(const struct hsperfdata *counters, struct command_line *line)
{
    const char *options = command_line_in_counters(counters);
    if (!options)
        return;
    free_strings(line->options);
    line->options = NULL;
    for (size_t size; *(options += strspn(options, " ")); options += size)
        arrput(line->options, must_strndup(options, size = strcspn(options, " ")));
    line->incomplete = false;
}

const char *command_line_in_counters(const struct hsperfdata *counters)
{
    const char *options = hsperfdata_text(counters, "java.rt.vmArgs"),
               *from_file = hsperfdata_text(counters, "java.rt.vmFlags");
    return !options || strlen(options) >= COUNTER_TEXT_MAX || (from_file && *from_file) ? NULL : options;
}

void command_line_read(const struct jvm *jvm, struct command_line *line)
{
    *line = (struct command_line){ 0 };
    struct reading reading = { jvm, line, 0 };
    char *environment, *arguments;
    size_t environment_size = 0, arguments_size = 0;
    if (process_read(&jvm->process, "environ", &environment, &environment_size) < 0)
        line->incomplete = true;
    /* A program that embeds a JVM passes options that show nowhere. */
    if (process_read(&jvm->process, "cmdline", &arguments, &arguments_size) < 0 || !jvm->detected.launcher)
        line->incomplete = true;

    add_variable(&reading, environment, environment_size, "JAVA_TOOL_OPTIONS=");
    char **words = words_of_variable(environment, environment_size, "JDK_JAVA_OPTIONS=");
    for (size_t i = 0; i < arrlenu(words); i++)
        add_launcher_argument(&reading, words[i]);
    free_strings(words);
    for (size_t at = arguments ? strlen(arguments) + 1 : 0; arguments && at < arguments_size;
         at += strlen(arguments + at) + 1) {
        /* The JDK's own tools pass JVM options with -J, anywhere on the line. */
        if (after(arguments + at, "-J-"))
            add_option(&reading, arguments + at + 2);
        else
            add_launcher_argument(&reading, arguments + at);
    }
    add_variable(&reading, environment, environment_size, "_JAVA_OPTIONS=");
    if (line->incomplete)
        take_from_counters(&jvm->counters, line);
    free(environment);
    free(arguments);
}

void command_line_free(struct command_line *line)
{
    free_strings(line->options);
    free(line->main);
}

int command_line_flag(const struct command_line *line, const char *name, int fallback)
{
    for (ptrdiff_t i = arrlen(line->options) - 1; i >= 0; i--) {
        const char *flag = after(line->options[i], "-XX:");
        if (flag && (*flag == '+' || *flag == '-') && strcmp(flag + 1, name) == 0)
            return *flag == '+';
        if (strcmp(line->options[i], "-Xrs") == 0 && strcmp(name, "ReduceSignalUsage") == 0)
            return 1;
    }
    return fallback;
}
