#include <errno.h>

#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"

static const struct command *const commands[] = {
    &list_command,      &check_command,  &why_command,    &flame_command,  &summary_command, &threads_command,
    &memory_command,    &record_command, &map_command,    &report_command, &script_command,  &top_command,
    &symbolize_command, &tidy_command,   &attach_command, &stop_command,
};

static void print_overview(FILE *to)
{
    fputs("Usage: perf-java COMMAND [OPTION...] [ARGUMENT...]\n\nProfile a running JVM, or give Linux perf "
          "the names of its Java code.\n\nCommands:\n",
          to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nTARGET is a pid, a thread id, or the main class or jar of one JVM.\n"
          "If a JVM is slow, start with `perf-java why TARGET`.\n"
          "`perf-java COMMAND --help` shows options and examples.\n"
          "`perf-java --version` shows the version.\n",
          to);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    say("unknown command '%s'; see `perf-java --help`", name);
    exit(EXIT_MISUSE);
}

static int dispatch(int count, char **words)
{
    if (count < 2) {
        print_overview(stderr);
        return EXIT_MISUSE;
    }
    if (strcmp(words[1], "--version") == 0) {
        puts("perf-java " VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(words[1], "--help") == 0 || strcmp(words[1], "-h") == 0 || strcmp(words[1], "help") == 0) {
        if (count > 2)
            print_help(find_command(words[2]));
        else
            print_overview(stdout);
        return EXIT_SUCCESS;
    }
    struct arguments arguments;
    arguments_parse(find_command(words[1]), count - 1, words + 1, &arguments);
    int status = arguments.command->run(&arguments);
    arrfree(arguments.operands);
    arrfree(arguments.given);
    return status;
}

int main(int count, char **words)
{
    int status = dispatch(count, words);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    say("cannot write to standard output: %s", strerror(errno));
    return status ? status : EXIT_FAILURE;
}
