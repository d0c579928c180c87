#include "attach/recording/perf_names.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/perf/program.h"
#include "attach/perf/writer.h"

void perf_names_init(struct perf_names *names, const struct recording *recording)
{
    *names = (struct perf_names){ recording };
    /* New threads and a growing code cache change no name, and would only multiply the questions. */
    uint32_t epoch = 1;
    for (uint32_t i = 0; i < arrlenu(names->recording->side.records); i++) {
        struct perf_mapping mapping;
        const struct perf_task *fork =
            perf_parse_task(side_record_at(&names->recording->side, i), PERF_RECORD_FORK);
        bool is_mapping = perf_parse_mapping(side_record_at(&names->recording->side, i), &mapping);
        bool matters =
            is_mapping && (arrlen(recording->histories) == 0 || !side_records_holds_java(&mapping));
        if (matters || (fork && fork->pid != fork->parent_pid))
            epoch = i + 1;
        arrput(names->epochs, epoch);
    }
}

uint32_t perf_names_epoch(const struct perf_names *names, uint64_t time)
{
    size_t count = 0;
    for (size_t high = arrlenu(names->recording->side.records); count < high;) {
        size_t middle = (count + high) / 2;
        if (names->recording->side.records[middle].time <= time)
            count = middle + 1;
        else
            high = middle;
    }
    return count ? names->epochs[count - 1] : 1;
}

size_t perf_names_ask(struct perf_names *names, struct perf_question question)
{
    ptrdiff_t index = hmgeti(names->questions, question);
    if (index >= 0)
        return (size_t)index;
    hmput(names->questions, question, (struct perf_name){ 0 });
    return hmlenu(names->questions) - 1;
}

/* The period carries the question's number. */
struct probe {
    struct perf_event_header header;
    uint64_t ip;
    pid_t pid, tid;
    uint64_t period;
};

struct ordered_probe {
    uint32_t epoch;
    struct probe probe;
};

static int compare_epochs(const void *a, const void *b)
{
    return COMPARE(((const struct ordered_probe *)a)->epoch, ((const struct ordered_probe *)b)->epoch);
}

static void add_records_and_probes(const struct perf_names *names, struct perf_writer *writer)
{
    struct ordered_probe *probes = NULL;
    for (size_t i = 0; i < hmlenu(names->questions); i++) {
        struct perf_question question = names->questions[i].key;
        struct perf_event_header header = { PERF_RECORD_SAMPLE,
                                            question.epoch ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
                                            sizeof(struct probe) };
        struct ordered_probe next = { question.epoch ? question.epoch : UINT32_MAX,
                                      { header, question.address, question.pid, question.pid, i + 1 } };
        arrput(probes, next);
    }
    arrsort(probes, compare_epochs);
    size_t written = 0;
    for (size_t i = 0; i < arrlenu(probes); i++) {
        for (; written < probes[i].epoch && written < arrlenu(names->recording->side.records); written++)
            perf_writer_add(writer, side_record_at(&names->recording->side, written),
                            side_record_at(&names->recording->side, written)->size);
        perf_writer_add(writer, &probes[i].probe, sizeof(struct probe));
    }
    arrfree(probes);
}

/* Without times in its samples, perf takes the records in the order of the file. */
static int write_probes(const struct perf_names *names, int fd)
{
    struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER0,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD };
    struct perf_header header = { 0 };
    perf_header_add_event(&header, (const char *)&attr, attr.size, NULL, 0);
    char *const *features = names->recording->perf.header.features;
    for (unsigned i = PERF_FEATURE_BUILD_ID; i <= PERF_FEATURE_CPU_COUNT; i++)
        perf_header_append_feature(&header, i, features[i], arrlenu(features[i]));
    struct perf_writer writer = { .fd = fd, .header = &header };
    add_records_and_probes(names, &writer);
    int rc = perf_writer_finish(&writer);
    perf_header_free(&header);
    return rc;
}

static char *known_or_null(const char *text)
{
    return strcmp(text, "[unknown]") == 0 ? NULL : must_format("%s", text);
}

/* NUMBER ADDRESS SYMBOL (FILE). Both may hold spaces and parentheses. */
static void take_answer(struct perf_names *names, char *line)
{
    char *symbol, *end = line + strlen(line) - 1, *file = end;
    size_t index = strtoull(line, &symbol, 10) - 1;
    strtoull(symbol, &symbol, 16);
    for (int depth = 0; file > symbol && (depth += (*file == ')') - (*file == '(')) > 0;)
        file--;
    if (index >= hmlenu(names->questions) || *end != ')' || file < symbol + 3 ||
        names->questions[index].value.file)
        return;
    *end = file[-1] = '\0';
    names->questions[index].value =
        (struct perf_name){ known_or_null(symbol + 1), must_format("%s", file + 1) };
}

int perf_names_answer(struct perf_names *names, struct error *err)
{
    if (hmlen(names->questions) == 0)
        return 0;
    int fd = memfd_create("probes", 0);
    if (fd < 0 || (errno = -write_probes(names, fd)))
        return fail_errno(err, "prepare the addresses for perf");
    char **words = NULL, *output, *rest, *path = must_format("/proc/self/fd/%d", fd);
    add_words(&words, "perf", "script", "-i", path, "-F", "period,ip,sym,dso", NULL);
    int rc = perf_capture(words, &output, err);
    for (char *line = rc == 0 ? strtok_r(output, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest))
        take_answer(names, line);
    close(fd);
    free(path);
    free(output);
    free_strings(words);
    return rc;
}

void perf_names_free(struct perf_names *names)
{
    for (size_t i = 0; i < hmlenu(names->questions); i++) {
        free(names->questions[i].value.symbol);
        free(names->questions[i].value.file);
    }
    hmfree(names->questions);
    arrfree(names->epochs);
}
