/* perf top reads a map once and never again, so it is restarted whenever there is a new one. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/shared/options.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/map_options.h"
#include "attach/cli/target.h"
#include "attach/cli/terminal.h"
#include "attach/maps/map_owner.h"
#include "attach/perf/program.h"

#define DEFAULT_REFRESH (5 * SECOND)

/* A restart loses the user's place, so it waits this long after the last key. */
#define KEY_PAUSE (10 * SECOND)

#define EXIT_PATIENCE SECOND

struct top {
    const struct arguments *arguments;
    struct jvm jvm;
    struct map_request request;
    struct terminal terminal;
    uint64_t map_checksum;
    bool has_asked_agent;
    pid_t perf;
};

/* Returns 1 if the map differs from the one before, or 0. */
static int renew_map(struct top *top, struct map_result *result, struct error *err)
{
    int rc = map_request(&top->jvm, &top->request, result, err);
    target_done();
    top->has_asked_agent |= rc == 0 && result->source == MAP_BY_AGENT;
    char *text = NULL;
    size_t size = 0;
    if (rc == 0)
        files_read(files_open_entry(AT_FDCWD, result->path), MAP_FILE_MAX, &text, &size);
    uint64_t before = top->map_checksum;
    if (text)
        top->map_checksum = crc32_z(0, (const Bytef *)text, size);
    free(text);
    return rc < 0 ? rc : top->map_checksum != before;
}

static int start_perf(struct top *top, struct error *err)
{
    char **words = NULL;
    add_words(&words, "perf", "top", "--no-bpf-event", NULL);
    arrput(words, must_format("--pid=%d", top->jvm.pid));
    add_word_list(&words, top->arguments->rest);
    int slave = top->terminal.slave;
    struct subprocess_setup setup = { .dies_with_us = true };
    if (slave >= 0)
        setup =
            (struct subprocess_setup){ { slave, slave, slave }, .on_terminal = true, .dies_with_us = true };
    top->perf = perf_start(words, &setup, err);
    free_strings(words);
    return top->perf < 0 ? top->perf : 0;
}

/* Asked first, so that it removes its temporary files, which on a terminal it does only after a q. But its
 * own way out can wait for another key. */
static void end_perf(struct top *top)
{
    interrupt_signal = 0;
    if (top->terminal.master < 0 || write(top->terminal.master, "q", 1) < 0)
        kill(top->perf, SIGTERM);
    subprocess_wait_until(top->perf, clock_now() + EXIT_PATIENCE);
    terminal_discard(&top->terminal);
}

/* Returns perf's status, 0 after an interrupt, or a negative errno. */
static int supervise(struct top *top, uint64_t refresh, struct error *err)
{
    int status = start_perf(top, err);
    if (status < 0)
        return status;
    uint64_t next_map = clock_now() + refresh;
    while (!subprocess_has_ended(top->perf, &status)) {
        bool interrupted = !terminal_relay(&top->terminal);
        if (interrupted || process_refresh(&top->jvm.process) < 0) {
            end_perf(top);
            return interrupted ? 0 : fail(err, -ESRCH, TEXT("JVM %d has ended", top->jvm.pid), NULL);
        }
        uint64_t now = clock_now();
        if (!refresh || now < next_map ||
            (top->terminal.last_key && now < top->terminal.last_key + KEY_PAUSE))
            continue;
        /* A JVM that cannot answer now is asked again later; perf goes on with the map that it has. */
        struct map_result result;
        target_renew(top->arguments, &top->jvm);
        if (renew_map(top, &result, err) > 0) {
            end_perf(top);
            if ((status = start_perf(top, err)) < 0)
                return status;
        }
        next_map = clock_now() + refresh;
    }
    return status;
}

static struct map_request request_of(const struct arguments *arguments)
{
    struct map_request request = map_options_request(arguments);
    struct options options;
    char problem[OPTIONS_ERROR_MAX];
    options_parse(request.options, &options, problem);
    bool is_whole = arguments->values[OPTION_NO_INLINE], has_style = options.style.unfold != UNFOLD_NONE;
    if (is_whole && arguments->values[OPTION_INLINE])
        misuse(arguments, "give either --inline or --no-inline, not both");
    char *list = must_format("%s,borrow%s", request.options, is_whole || has_style ? "" : ",unfoldsimple");
    free((char *)request.options);
    request.options = list;
    return request;
}

static int run(struct arguments *arguments)
{
    struct top top = { .arguments = arguments, .request = request_of(arguments) };
    uint64_t refresh = argument_duration(arguments, OPTION_REFRESH, DEFAULT_REFRESH);
    struct map_result result;
    struct error err, late;
    target_open(arguments, &top.jvm);
    struct map_loan loan = map_borrow(&top.jvm);
    int rc = renew_map(&top, &result, &err);
    if (rc >= 0) {
        map_options_warn(&top.jvm, &result);
        terminal_open(&top.terminal);
        rc = supervise(&top, refresh, &err);
        terminal_close(&top.terminal);
    }
    interrupt_signal = 0;
    loan.is_kept_by_agent &= top.has_asked_agent;
    target_renew(arguments, &top.jvm);
    if (map_give_back(&top.jvm, &loan, &late) < 0)
        say("warning: %s", ERROR_SENTENCE(&late));
    jvm_close(&top.jvm);
    free((char *)top.request.options);
    return rc < 0 ? conclude(rc, &err) : rc;
}

const struct command top_command = {
    .name = "top",
    .run = run,
    .summary = "Run perf top, with Java names that stay current",
    .usage = "[--refresh SECONDS] [--inline | --no-inline] TARGET [-- PERF_TOP_OPTION...]",
    .examples = "perf-java top 1234\nperf-java top --refresh 30 app.jar -- --stdio -F 999",
    .options = TAKES_TARGET | TAKES_MAP_STYLE | TAKES(OPTION_NO_INLINE) | TAKES(OPTION_REFRESH),
    .operands_max = 1,
    .takes_rest = true,
};
