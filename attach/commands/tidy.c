#include <sys/stat.h>

#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/map_operand.h"
#include "attach/maps/map_publisher.h"

/* A private map stays private when it is replaced. */
static mode_t mode_for(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode & 0666 : 0666;
}

static int run(struct arguments *arguments)
{
    static const struct style as_it_is;
    if (arrlen(arguments->operands) == 0)
        misuse(arguments, "say which map, or - for standard input");
    const char *output = arguments->values[OPTION_OUTPUT] ? arguments->values[OPTION_OUTPUT] : "-";
    struct symtab tab;
    struct error err;
    symtab_init(&tab, SIZE_MAX);
    int rc = map_operand_read(&tab, arguments->operands[0], arguments->values[OPTION_LENIENT], &err);
    if (rc == 0)
        rc = map_save(output, mode_for(output), &tab, &as_it_is, &err);
    symtab_clear(&tab);
    return conclude(rc, &err);
}

const struct command tidy_command = {
    .name = "tidy",
    .run = run,
    .summary = "Sort any perf map, and remove its overlaps",
    .usage = "[--lenient] [-o FILE] FILE",
    .examples = "perf-java tidy /tmp/perf-1234.map >tidy.map\n"
                "perf-java tidy -o /tmp/perf-1234.map /tmp/perf-1234.map    # once its writer has ended",
    .options = TAKES(OPTION_OUTPUT) | TAKES(OPTION_LENIENT),
    .operands_max = 1,
};
