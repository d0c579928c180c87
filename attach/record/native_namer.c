#include "attach/record/native_namer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "agent/shared/clock.h"
#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/symbols/elf_functions.h"
#include "attach/os/symbols/kernel.h"
#include "attach/store/stored_names.h"

#define SEEN_BITS 15
#define PID_BITS 22

/* These two are for a file or a disk that hangs. */
#define WAITING_QUESTIONS_MAX ((size_t)1 << 20)
#define PATIENCE (20 * SECOND)

/* For symbols that a helper has not copied yet: how often to look, and how long it may sleep before the file
 * of names is ended without them. */
#define SYMBOLS_INTERVAL (100 * MILLISECOND)
#define SYMBOLS_PATIENCE (400 * MILLISECOND)

/* Made by the recording's thread, and from then on the namer's. libelf's handles cannot be shared. */
struct named_file {
    char *path;
    struct symbol_source source;
    uint64_t last_round; /* in which its symbols had not come */
    bool is_read;
    struct elf_file elf;
    struct functions functions;
};

enum task { NAME_ADDRESS, BEGIN_FILE, FORGET_FILE };

struct question {
    uint64_t time, address;
    pid_t pid;
    struct named_file *file;
    uint64_t mapping;            /* tells this mapping in this process from any other */
    uint64_t start, end, offset; /* of the part of it that holds address */
    enum task task;
    struct history_writer *writer; /* for BEGIN_FILE */
};

struct seen_address {
    uint64_t address;
    pid_t pid;
    uint32_t changes;
};

struct native_namer {
    /* The recording's thread. */
    struct seen_address seen[1 << SEEN_BITS];
    struct question *noted;
    struct named_file kernel;
    struct {
        const struct native_file *key;
        struct named_file *value;
    } * files;
    uint64_t files_begun;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct question *waiting;
    bool is_ending;
    struct namer_progress progress;

    /* The namer's. */
    struct history_writer *writer;
    uint64_t files_ended, round;
    struct question *postponed; /* an stb array: those whose symbols have not come */
    struct {
        pid_t key;
        struct spans value; /* of a question's mapping */
    } * written;
};

static void read_functions(struct named_file *file)
{
    FILE *symbols = strcmp(file->path, KERNEL_FILE) == 0 ? fopen(KERNEL_SYMBOLS, "re") : NULL;
    if (symbols) {
        kernel_functions_read(&file->functions, symbols);
        fclose(symbols);
    }
    if (strcmp(file->path, VDSO) == 0)
        elf_file_open_vdso(&file->elf);
    else
        elf_file_open(&file->elf, file->source.file);
    if (file->elf.elf)
        elf_functions_read_with(&file->functions, &file->elf, file->source.debug_file);
    else
        close_fd(&file->source.debug_file);
    if (file->elf.elf && file->elf.fd >= 0) { /* lets go of libelf's copy of the symbols */
        elf_end(file->elf.elf);
        elf_file_open(&file->elf, file->source.file);
    }
    elf_file_close_descriptor(&file->elf);
    close_fd(&file->source.helper.channel);
    file->source.file = file->source.debug_file = -1;
    file->is_read = true;
}

static void close_file(struct named_file *file)
{
    if (file->is_read)
        elf_file_close(&file->elf);
    close_fd(&file->source.file);
    close_fd(&file->source.debug_file);
    close_fd(&file->source.helper.channel);
    functions_free(&file->functions);
}

static void free_file(struct named_file *file)
{
    close_file(file);
    free(file->path);
    free(file);
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Reads them if they have come. A file is asked only once in a round, however many questions wait for it. */
static bool has_symbols(struct native_namer *namer, struct named_file *file, uint64_t patience)
{
    struct helper *helper = &file->source.helper;
    if (!file->is_read && file->last_round != namer->round &&
        (helper->channel < 0 || helper_wait_for_end(helper, patience)))
        read_functions(file);
    file->last_round = namer->round;
    return file->is_read;
}

/* Without the file's symbols, the answer is that the whole mapping has no names. */
static void answer(struct native_namer *namer, const struct question *question)
{
    if (hmgeti(namer->written, question->pid) < 0)
        hmput(namer->written, question->pid, (struct spans){ 0 });
    struct spans *spans = &hmgetp(namer->written, question->pid)->value;
    const struct span *written = spans_at(spans, question->address);
    if (written && (uintptr_t)written->value == question->mapping)
        return;
    struct named_file *file = question->file;
    uint64_t before = question->address - question->start, after = question->end - question->address;
    uint64_t own_address = question->address, start, end;
    const char *name = NULL;
    if (question->pid == KERNEL_PID ||
        (file->elf.elf && elf_file_address_of(&file->elf, question->offset + before, &own_address))) {
        name = functions_find(&file->functions, own_address, &start, &end);
        before = least(before, own_address - start);
        after = least(after, end - own_address);
    }
    /* The kernel's addresses are known even where its names are not, and a span cannot hold them all. */
    before = least(before, UINT32_MAX);
    after = least(after, UINT32_MAX);
    char *text = demangled(name ? name : "");
    struct stored_name stored = { question->time, question->address - before,
                                  before + after, question->pid,
                                  text,           file->path };
    stored_names_write(namer->writer, &stored);
    spans_cover(spans, stored.start, stored.size, (void *)(uintptr_t)question->mapping, false);
    free(text);
}

static void answer_or_postpone(struct native_namer *namer, const struct question *question)
{
    if (has_symbols(namer, question->file, 0))
        answer(namer, question);
    else if (arrlenu(namer->postponed) < WAITING_QUESTIONS_MAX)
        arrput(namer->postponed, *question);
}

static void retry_postponed(struct native_namer *namer)
{
    struct question *questions = namer->postponed;
    namer->postponed = NULL;
    namer->round++;
    for (size_t i = 0; i < arrlenu(questions); i++)
        answer_or_postpone(namer, &questions[i]);
    arrfree(questions);
}

/* Once one file has used up the patience, the others get none: they are likely to be on the same mount. */
static void settle_postponed(struct native_namer *namer)
{
    uint64_t patience = SYMBOLS_PATIENCE;
    namer->round++;
    for (size_t i = 0; i < arrlenu(namer->postponed); i++) {
        struct named_file *file = namer->postponed[i].file;
        uint64_t slept = file->source.helper.slept;
        if (!has_symbols(namer, file, patience) && file->source.helper.slept > slept)
            patience = 0;
        answer(namer, &namer->postponed[i]);
    }
    arrfree(namer->postponed);
}

/* Returns the first failure to write. */
static int end_file(struct native_namer *namer)
{
    settle_postponed(namer);
    for (size_t i = 0; i < hmlenu(namer->written); i++)
        spans_clear(&namer->written[i].value);
    hmfree(namer->written);
    if (!namer->writer)
        return 0;
    history_write_end(namer->writer, END_FINISHED, 0);
    int rc = history_writer_close(namer->writer);
    free(namer->writer);
    namer->files_ended++;
    return rc;
}

static void do_task(struct native_namer *namer, const struct question *question)
{
    if (question->task == NAME_ADDRESS) {
        answer_or_postpone(namer, question);
    } else if (question->task == FORGET_FILE) {
        settle_postponed(namer);
        free_file(question->file);
    } else {
        end_file(namer);
        namer->writer = question->writer;
    }
}

/* The caller holds the lock. */
static void wait_for_work(struct native_namer *namer)
{
    struct timespec next_look = clock_timespec(clock_now() + SYMBOLS_INTERVAL);
    for (int rc = 0; rc == 0 && !namer->waiting && !namer->is_ending;)
        rc = namer->postponed
                 ? pthread_cond_clockwait(&namer->changed, &namer->lock, CLOCK_MONOTONIC, &next_look)
                 : pthread_cond_wait(&namer->changed, &namer->lock);
}

static void *answer_all(void *context)
{
    struct native_namer *namer = context;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&namer->lock);
        wait_for_work(namer);
        struct question *questions = namer->waiting;
        namer->waiting = NULL;
        is_last = namer->is_ending;
        pthread_mutex_unlock(&namer->lock);

        retry_postponed(namer);
        for (size_t i = 0; i < arrlenu(questions); i++)
            do_task(namer, &questions[i]);
        arrfree(questions);
        if (!namer->writer)
            continue;
        history_write_tick(namer->writer, 0);
        pthread_mutex_lock(&namer->lock);
        namer->progress =
            (struct namer_progress){ namer->files_ended, namer->writer->size, namer->writer->error };
        pthread_mutex_unlock(&namer->lock);
    }
    return NULL;
}

int native_namer_start(struct native_namer **namer, struct error *err)
{
    struct native_namer *made = must_calloc(1, sizeof(*made));
    made->kernel = (struct named_file){ KERNEL_FILE, { -1, -1, { .channel = -1 } } };
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->changed, NULL);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int rc = -pthread_create(&made->thread, NULL, answer_all, made);
    if (rc < 0)
        fail(err, rc, TEXT("cannot start a thread: %s", strerror(-rc)),
             "raise `ulimit -u`, or the container's limit on pids");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *namer = rc < 0 ? NULL : made;
    if (rc < 0)
        free(made);
    return rc;
}

static struct named_file *file_for(struct native_namer *namer, struct native_file *file, pid_t pid)
{
    struct named_file *named = hmget(namer->files, file);
    if (!named) {
        named = must_calloc(1, sizeof(*named));
        *named = (struct named_file){ must_format("%s", file->path), native_file_take_symbols(file, pid) };
        hmput(namer->files, file, named);
    }
    return named;
}

void native_namer_forget(void *context, const struct native_file *file)
{
    struct native_namer *namer = context;
    struct named_file *named = hmget(namer->files, file);
    if (!named)
        return;
    arrput(namer->noted, ((struct question){ .file = named, .task = FORGET_FILE }));
    (void)hmdel(namer->files, file);
}

static void ask(struct native_namer *namer, struct native_code *code, pid_t pid, uint64_t address,
                uint64_t time)
{
    struct question question = { time, address, pid, &namer->kernel, .end = UINT64_MAX };
    const struct span *span = pid == KERNEL_PID ? NULL : native_code_at(code, pid, address);
    if (span) {
        const struct native_mapping *mapping = span->value;
        question.file = file_for(namer, mapping->file, pid);
        question.mapping = mapping->serial << PID_BITS | (uint64_t)pid;
        question.start = span->start;
        question.end = span_end(span);
        question.offset = mapping->offset + (span->start - mapping->start);
    }
    if (span || pid == KERNEL_PID)
        arrput(namer->noted, question);
}

void native_namer_note(struct native_namer *namer, struct native_code *code, pid_t pid, uint64_t address,
                       uint64_t time)
{
    struct seen_address now = { address, pid, pid == KERNEL_PID ? 0 : (uint32_t)code->changes };
    struct seen_address *seen = &namer->seen[hash_slot(address, SEEN_BITS)];
    if (seen->address == address && seen->pid == pid && seen->changes == now.changes)
        return;
    *seen = now;
    ask(namer, code, pid, address, time);
}

static void hand_over(struct native_namer *namer, bool is_last)
{
    pthread_mutex_lock(&namer->lock);
    for (size_t i = 0; i < arrlenu(namer->noted); i++)
        if (arrlenu(namer->waiting) < WAITING_QUESTIONS_MAX || namer->noted[i].task != NAME_ADDRESS)
            arrput(namer->waiting, namer->noted[i]);
    namer->is_ending = is_last;
    pthread_cond_signal(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
    arrclear(namer->noted);
}

void native_namer_flush(struct native_namer *namer)
{
    if (arrlen(namer->noted) > 0)
        hand_over(namer, false);
}

int native_namer_begin_file(struct native_namer *namer, int fd)
{
    struct history_writer *writer = must_calloc(1, sizeof(*writer));
    int rc = stored_names_create(writer, fd);
    arrput(namer->noted, ((struct question){ .task = BEGIN_FILE, .writer = writer }));
    if (namer->files_begun++ > 0)
        memset(namer->seen, 0, sizeof(namer->seen));
    hand_over(namer, false);
    return rc;
}

struct namer_progress native_namer_progress(struct native_namer *namer)
{
    pthread_mutex_lock(&namer->lock);
    struct namer_progress progress = namer->progress;
    pthread_mutex_unlock(&namer->lock);
    return progress.files_ended + 1 == namer->files_begun ? progress
                                                          : (struct namer_progress){ progress.files_ended };
}

int native_namer_finish(struct native_namer *namer)
{
    hand_over(namer, true);
    struct timespec deadline = clock_timespec(clock_read(CLOCK_MONOTONIC) + PATIENCE);
    if (pthread_clockjoin_np(namer->thread, NULL, CLOCK_MONOTONIC, &deadline) != 0)
        return -ETIMEDOUT; /* the thread keeps all that it uses */
    int rc = end_file(namer);
    for (size_t i = 0; i < hmlenu(namer->files); i++)
        free_file(namer->files[i].value);
    close_file(&namer->kernel);
    hmfree(namer->files);
    arrfree(namer->noted);
    free(namer);
    return rc;
}
