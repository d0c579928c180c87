#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/shared/options.h"
#include "attach/base/collections.h"
#include "attach/base/lines.h"
#include "attach/base/waiting.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/map_operand.h"
#include "attach/cli/map_options.h"
#include "attach/cli/target.h"
#include "attach/maps/symbolizer.h"

#define TAKES_JVM ((TAKES_TARGET | TAKES_MAP_STYLE) & ~TAKES(OPTION_INLINE))

static struct map_request inline_request(struct arguments *arguments)
{
    arguments->values[OPTION_INLINE] = "";
    struct map_request request = map_options_request(arguments);
    struct options options;
    char problem[OPTIONS_ERROR_MAX];
    if (options_parse(request.options, &options, problem) < 0 || options_need_keeping(&options))
        misuse(arguments, "symbolize writes no map, so --options takes neither interval= nor file=");
    return request;
}

/* Attaching catches signals. A filter has nothing to clean up, and ends on them as any other does. */
static void restore_signals(void)
{
    release_interrupts();
    if (interrupt_signal)
        raise(interrupt_signal);
}

/* Through a file in memory: /tmp/perf-PID.map stays as perf's users left it. */
static int read_jvm(struct symtab *tab, struct arguments *arguments, struct error *err)
{
    int fd = memfd_create("map", MFD_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "make a file in memory for the map");
    char *path = must_format("/dev/fd/%d", fd);
    struct map_request request = inline_request(arguments);
    struct map_result result;
    struct jvm jvm;
    request.output = path;
    target_open(arguments, &jvm);
    int rc = map_request(&jvm, &request, &result, err);
    if (rc == 0)
        map_options_warn(&jvm, &result);
    jvm_close(&jvm);
    target_done();
    restore_signals();
    if (rc == 0)
        rc = map_operand_read(tab, path, false, err);
    free((char *)request.options);
    free(path);
    close(fd);
    return rc;
}

static int print(void *context, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, context) == size ? 0 : -EIO;
}

/* Not fread, which waits until its buffer is full. main reports a failure to write. */
static int copy_text(struct symtab *tab, int fd, const char *path, struct error *err)
{
    static char buffer[64 * 1024];
    struct symbolizer symbolizer = { tab, print, stdout };
    ssize_t size;
    while ((size = read(fd, buffer, sizeof(buffer))) > 0)
        if (symbolizer_feed(&symbolizer, buffer, (size_t)size) < 0 || fflush(stdout) != 0)
            return 0;
    if (size < 0)
        return fail_errno(err, "read %s", path);
    (void)symbolizer_finish(&symbolizer);
    return 0;
}

/* Returns the path of the text. */
static const char *check_arguments(const struct arguments *arguments)
{
    const char *map = arguments->values[OPTION_MAP];
    ptrdiff_t count = arrlen(arguments->operands), text = map ? 0 : 1;
    if (!map && count == 0)
        misuse(arguments, "say which JVM, by its pid, main class or jar, or give --map FILE");
    if (!map && arguments->values[OPTION_LENIENT])
        misuse(arguments, "--lenient is for a map that is given with --map");
    if (count > text + 1)
        misuse(arguments, "give either TARGET or --map FILE, and at most one file of text");
    for (int option = 0; map && option < OPTION_COUNT; option++)
        if (arguments->values[option] && TAKES(option) & TAKES_JVM)
            misuse(arguments, "--map takes the place of a JVM, and of the options for one");
    const char *path = count > text ? arguments->operands[text] : "-";
    if (map && strcmp(map, "-") == 0 && strcmp(path, "-") == 0)
        misuse(arguments, "the map and the text cannot both come from standard input");
    return path;
}

static int run(struct arguments *arguments)
{
    const char *path = check_arguments(arguments), *map = arguments->values[OPTION_MAP];
    struct error err;
    FILE *text = lines_open(path, &err);
    if (!text)
        return conclude(-ENOENT, &err);
    struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    int rc = map ? map_operand_read(&tab, map, arguments->values[OPTION_LENIENT], &err)
                 : read_jvm(&tab, arguments, &err);
    if (rc == 0)
        rc = copy_text(&tab, fileno(text), path, &err);
    symtab_clear(&tab);
    fclose(text);
    return conclude(rc, &err);
}

const struct command symbolize_command = {
    .name = "symbolize",
    .run = run,
    .summary = "Copy text, adding Java names to the JIT addresses in it",
    .usage = "[--options LIST] TARGET [FILE]\n[--lenient] --map FILE [FILE]",
    .examples =
        "gdb -p 1234 -batch -ex 'thread apply all bt' >stacks.txt; perf-java symbolize 1234 stacks.txt\n"
        "perf-java symbolize --map /tmp/perf-1234.map app.0001.heap",
    .options = TAKES_JVM | TAKES(OPTION_MAP) | TAKES(OPTION_LENIENT),
    .operands_max = 2,
};
