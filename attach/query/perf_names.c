#include "attach/query/perf_names.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/symbols/elf_functions.h"
#include "attach/os/symbols/kernel.h"
#include "attach/perf/program.h"
#include "attach/perf/writer.h"

void perf_names_init(struct perf_names *names, struct recording *recording)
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

typedef void answer_handler(struct perf_name *name, const char *symbol, const char *file);

static void take_name(struct perf_name *name, const char *symbol, const char *file)
{
    if (!name->file)
        *name = (struct perf_name){ strcmp(symbol, "[unknown]") == 0 ? NULL : must_format("%s", symbol),
                                    must_format("%s", file) };
}

static void take_mangled(struct perf_name *name, const char *symbol, const char *file)
{
    (void)file;
    if (!name->symbol || !strchr(name->symbol, '(') || strncmp(symbol, "_Z", 2) != 0)
        return;
    free(name->symbol);
    name->symbol = demangled(symbol);
}

/* NUMBER ADDRESS SYMBOL (FILE). Both may hold spaces and parentheses. */
static void parse_answer(struct perf_names *names, char *line, answer_handler *take)
{
    char *symbol, *end = line + strlen(line) - 1, *file = end;
    size_t index = strtoull(line, &symbol, 10) - 1;
    strtoull(symbol, &symbol, 16);
    for (int depth = 0; file > symbol && (depth += (*file == ')') - (*file == '(')) > 0;)
        file--;
    if (index >= hmlenu(names->questions) || *end != ')' || file < symbol + 3)
        return;
    *end = file[-1] = '\0';
    take(&names->questions[index].value, symbol + 1, file + 1);
}

/* option may be NULL. */
static int run_perf(struct perf_names *names, int probes, const char *option, answer_handler *take,
                    struct error *err)
{
    char **words = NULL, *output, *rest;
    add_words(&words, "perf", "script", "-i", TEXT("/proc/self/fd/%d", probes), "-F", "period,ip,sym,dso",
              option, NULL);
    int rc = perf_capture(words, &output, err);
    for (char *line = rc == 0 ? strtok_r(output, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest))
        parse_answer(names, line, take);
    free(output);
    free_strings(words);
    return rc;
}

/* Some builds of perf add the parameters to C++ names. */
static bool may_have_parameters(const struct perf_names *names)
{
    for (size_t i = 0; i < hmlenu(names->questions); i++) {
        const struct perf_name *name = &names->questions[i].value;
        if (name->symbol && strchr(name->symbol, '(') && strncmp(name->file, "/tmp/perf-", 10) != 0)
            return true;
    }
    return false;
}

static void drop_unproved(struct perf_names *names)
{
    struct file_proofs *proofs = recording_proofs(names->recording);
    struct {
        const char *key;
        bool value; /* perf has found the right one after all */
    } *doubted = NULL;
    for (size_t i = 0; i < hmlenu(names->questions); i++) {
        struct perf_name *name = &names->questions[i].value;
        const char *file = names->questions[i].key.epoch ? name->file : KERNEL_FILE;
        enum file_proof proof = file ? file_proof_of(proofs, file) : FILE_SAME;
        if (proof == FILE_MISLEADING) {
            free(name->symbol);
            name->symbol = NULL;
        }
        if (proof != FILE_SAME && !shget(doubted, file))
            shput(doubted, file, name->symbol != NULL);
    }
    for (ptrdiff_t i = 0; i < shlen(doubted); i++)
        if (!doubted[i].value)
            arrput(names->recording->nameless, must_format("%s", doubted[i].key));
    shfree(doubted);
}

int perf_names_answer(struct perf_names *names, struct error *err)
{
    if (hmlen(names->questions) == 0)
        return 0;
    int probes = memfd_create("probes", 0);
    int rc = probes < 0 || (errno = -write_probes(names, probes))
                 ? fail_errno(err, "prepare the addresses for perf")
                 : run_perf(names, probes, NULL, take_name, err);
    if (rc == 0 && may_have_parameters(names))
        rc = run_perf(names, probes, "--no-demangle", take_mangled, err);
    close_fd(&probes);
    if (rc == 0)
        drop_unproved(names);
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
