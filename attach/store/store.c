#include "attach/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"

#define BLOCK_SIZE 512
#define NUMBER_LETTERS "0123456789-"
#define PARTS_NAME(store) TEXT("%s.java", (store)->name)

/* Passes a failure to open the directory through. */
static int open_at(const struct store *store, int directory, const char *name, int flags)
{
    if (directory < 0)
        return directory;
    int fd = openat(directory, name, flags | O_NONBLOCK | O_CLOEXEC | (store->follows_links ? 0 : O_NOFOLLOW),
                    0600);
    return fd < 0 ? -errno : fd;
}

/* Takes over directory, which is -1 after a call that has set errno. */
static struct store *open_store(int directory, const char *path, bool follows_links)
{
    int opened = directory < 0 ? -errno : directory;
    struct store *store = must_calloc(1, sizeof(*store));
    *store = (struct store){ opened, -1, must_format("%s", *basename(path) ? basename(path) : "."),
                             must_format("%s", path), follows_links };
    store->parts = open_at(store, store->directory, PARTS_NAME(store), O_RDONLY | O_DIRECTORY);
    return store;
}

struct store *store_open(const char *path, bool follows_links)
{
    char *parent = must_format("%.*s.", (int)(basename(path) - path), path);
    struct store *store = open_store(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), path, follows_links);
    free(parent);
    return store;
}

struct store *store_open_in(int directory, const char *path)
{
    return open_store(fcntl(directory, F_DUPFD_CLOEXEC, 0), path, false);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    close_fd(&store->directory);
    close_fd(&store->parts);
    free(store->name);
    free(store->path);
    free(store);
}

static int create_directory(const struct store *store, int parent, const char *name)
{
    return parent >= 0 && mkdirat(parent, name, 0700) < 0
               ? -errno
               : open_at(store, parent, name, O_RDONLY | O_DIRECTORY);
}

int store_create(struct store *store)
{
    close_fd(&store->parts);
    store->parts = store_has_file(store, SAMPLES_FILE)
                       ? -EEXIST
                       : create_directory(store, store->directory, PARTS_NAME(store));
    return store->parts < 0 ? store->parts : 0;
}

int store_create_jit(const struct store *store)
{
    return create_directory(store, store->parts, JIT_DIRECTORY);
}

int store_open_file(const struct store *store, const char *file, int flags)
{
    struct stat status;
    int fd = open_at(store, *file ? store->parts : store->directory, *file ? file : store->name, flags);
    if (fd < 0 || (flags & O_ACCMODE) == O_RDONLY ||
        (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink <= 1))
        return fd;
    close(fd);
    return -EINVAL;
}

int store_create_file(const struct store *store, const char *file)
{
    return store_open_file(store, file, O_WRONLY | O_CREAT | O_EXCL);
}

bool store_has_file(const struct store *store, const char *file)
{
    int fd = store_open_file(store, file, O_PATH);
    return fd >= 0 && close(fd) == 0;
}

int store_create_history(const struct store *store, int pid, char name[HISTORY_NAME_SIZE])
{
    int fd = -EEXIST;
    for (unsigned turn = 1; fd == -EEXIST && (turn == 1 || store->parts >= 0); turn++) {
        snprintf(name, HISTORY_NAME_SIZE, turn > 1 ? "%d-%u.history" : "%d.history", pid, turn);
        fd = store_create_file(store, name);
    }
    return fd;
}

/* Whether name is prefix, a number that may have dashes in it, and suffix. */
static bool is_numbered(const char *name, const char *prefix, const char *suffix)
{
    size_t size = strlen(prefix);
    return strncmp(name, prefix, size) == 0 && strspn(name + size, "0123456789") > 0 &&
           strcmp(name + size + strspn(name + size, NUMBER_LETTERS), suffix) == 0;
}

bool store_is_history(const char *file)
{
    return is_numbered(file, "", ".history");
}

bool store_is_framed_file(const char *file)
{
    return store_is_history(file) || strcmp(file, NAMES_FILE) == 0 || strcmp(file, TIMELINE_FILE) == 0;
}

bool store_is_temporary(const char *file)
{
    const char *history = TEXT("%.*s.history", (int)strspn(file, NUMBER_LETTERS), file);
    return (store_is_history(history) && is_temporary_of(file, history)) ||
           is_temporary_of(file, ABOUT_FILE) || is_temporary_of(file, NAMES_FILE) ||
           is_temporary_of(file, TIMELINE_FILE);
}

static bool is_our_part(const char *name)
{
    return store_is_framed_file(name) || store_is_temporary(name) || strcmp(name, ABOUT_FILE) == 0 ||
           strcmp(name, PENDING_FILE) == 0 || strcmp(name, JIT_DIRECTORY) == 0;
}

static bool is_our_jit_file(const char *name)
{
    return is_numbered(name, "jitted-", ".so") || is_numbered(name, "jit-", ".dump") ||
           strcmp(name, JIT_INPUT_FILE) == 0 || strcmp(name, JIT_OUTPUT_FILE) == 0;
}

struct survey {
    bool removes, has_others;
    uint64_t size;
};

static uint64_t size_at(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? (uint64_t)status.st_blocks * BLOCK_SIZE
               : 0;
}

/* Measures or removes our files in directory. */
static void survey_files(struct survey *survey, int directory, bool (*is_ours)(const char *name))
{
    char **names = files_list(directory);
    survey->has_others |= directory < 0 && directory != -ENOENT;
    survey->size += size_at(directory, ".");
    for (size_t i = 0; i < arrlenu(names); i++) {
        if (!is_ours(names[i]))
            survey->has_others = true;
        else if (survey->removes && strcmp(names[i], JIT_DIRECTORY) != 0)
            unlinkat(directory, names[i], 0);
        else
            survey->size += size_at(directory, names[i]);
    }
    free_strings(names);
}

static void survey_jit(struct survey *survey, const struct store *store)
{
    int jit = store_open_file(store, JIT_DIRECTORY, O_RDONLY | O_DIRECTORY);
    survey_files(survey, jit, is_our_jit_file);
    if (survey->removes)
        unlinkat(store->parts, JIT_DIRECTORY, AT_REMOVEDIR);
    close_fd(&jit);
}

static struct survey survey_parts(const struct store *store, bool removes)
{
    struct survey survey = { removes };
    survey_jit(&survey, store);
    survey_files(&survey, store->parts, is_our_part);
    return survey;
}

uint64_t store_size(const struct store *store)
{
    return size_at(store->directory, store->name) + survey_parts(store, false).size;
}

bool store_is_replaceable(const struct store *store)
{
    return store->directory < 0 || !survey_parts(store, false).has_others;
}

void store_remove_file(const struct store *store, const char *file)
{
    if (strcmp(file, JIT_DIRECTORY) == 0)
        survey_jit(&(struct survey){ .removes = true }, store);
    else
        unlinkat(store->parts, file, 0);
}

/* The samples go first, so that no reader finds them without their names. */
void store_remove(const struct store *store)
{
    unlinkat(store->directory, store->name, 0);
    survey_parts(store, true);
    unlinkat(store->directory, PARTS_NAME(store), AT_REMOVEDIR);
}

int store_replace_file(const struct store *store, const char *file, int (*write)(const void *context, int fd),
                       const void *context)
{
    struct atomic_file out;
    int rc = store->parts < 0 ? store->parts : atomic_file_open(&out, store->parts, file, 0600);
    return rc < 0 ? rc : atomic_file_finish(&out, write(context, out.fd));
}

int store_write_json(const struct store *store, const char *file, const char *text)
{
    return output_replace_json(store->parts, file, text, false);
}

static int rename_at(int from_directory, const char *from, int directory, const char *to)
{
    return renameat(from_directory, from, directory, to) < 0 ? -errno : 0;
}

int store_replace_samples(const struct store *store, int directory, const char *name)
{
    return rename_at(directory, name, store->directory, store->name);
}

bool store_is_displaced(const struct store *store)
{
    int parts = open_at(store, store->directory, PARTS_NAME(store), O_RDONLY | O_DIRECTORY);
    bool is_displaced = parts >= 0 && !files_are_same(parts, store->parts);
    close_fd(&parts);
    return is_displaced;
}

/* The parts arrive first, and go back if the samples cannot follow. */
int store_move(const struct store *from, const struct store *to, struct error *err)
{
    store_remove(to);
    int parts = rename_at(from->directory, PARTS_NAME(from), to->directory, PARTS_NAME(to));
    int rc = parts < 0 && parts != -ENOENT ? parts : store_replace_samples(to, from->directory, from->name);
    if (rc == 0)
        return 0;
    if (parts == 0)
        rename_at(to->directory, PARTS_NAME(to), from->directory, PARTS_NAME(from));
    return fail(err, rc, TEXT("cannot move the recording %s to %s: %s", from->name, to->path, strerror(-rc)),
                output_remedy(rc));
}
