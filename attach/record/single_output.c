#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/process.h"
#include "attach/record/output.h"
#include "attach/record/write_failure.h"

/* Another recorder holds the lock for a few renames. Whoever holds it longer is none. */
#define LOCK_PAUSE_MICROSECONDS 2000
#define LOCK_ATTEMPTS 1000

static uint64_t start(struct output *output)
{
    (void)output;
    return sample_clock_now();
}

static int check_write(struct output *output, int rc)
{
    (void)output;
    return rc;
}

static void tick(struct output *output, const struct output_progress *progress)
{
    (void)output, (void)progress;
}

static bool is_due(struct output *output, uint64_t time)
{
    (void)output, (void)time;
    return false;
}

static struct store *open_sibling(const struct store *store, const char *suffix)
{
    char *path = must_format("%s%s", store->path, suffix);
    struct store *sibling = store_open_in(store->directory, path);
    free(path);
    return sibling;
}

/* An empty recording displaces no other. A failure to write only loses the description. */
static int end(struct output *output, struct about *about)
{
    struct store *earlier = open_sibling(output->store, "");
    about_store(about, output->store);
    output->kept = about->all_samples > 0 || !store_has_file(earlier, SAMPLES_FILE);
    store_close(earlier);
    return 0;
}

/* Without it, two recorders that end at once could each put one half of the pair in place. */
static int lock_directory(int directory)
{
    int lock = openat(directory, ".", O_RDONLY | O_CLOEXEC);
    for (int i = 0; i < LOCK_ATTEMPTS && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; i++)
        usleep(LOCK_PAUSE_MICROSECONDS);
    return lock;
}

static int finish(struct output *output, struct error *err)
{
    struct store *store = output->store;
    if (!output->kept)
        return 0;
    int lock = lock_directory(store->directory);
    struct store *earlier = open_sibling(store, ""), *old = open_sibling(store, ".old");
    int rc = store_has_file(earlier, SAMPLES_FILE) ? store_move(earlier, old, err) : 0;
    store_close(earlier);
    struct store *place = open_sibling(store, "");
    if (rc < 0 || (rc = store_move(store, place, err)) < 0)
        fail(err, rc, err->cause,
             TEXT("%s; the new recording is %s%s", err->remedy, store->path,
                  store->name + strlen(place->name)));
    close_fd(&lock);
    store_close(place);
    store_close(old);
    store_close(store);
    output->store = NULL;
    return rc;
}

static void close_output(struct output *output)
{
    if (output->store)
        store_remove(output->store);
    store_close(output->store);
    free(output);
}

static int check_place(const struct store *place, struct error *err)
{
    struct stat status;
    if (fstatat(place->directory, place->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return fail(err, -EINVAL, TEXT("%s is not a regular file", place->path),
                    "move it, or " ELSEWHERE_REMEDY);
    if (!store_is_replaceable(place))
        return fail(err, -EEXIST, TEXT("%s.java is in the way, and is not a recording of yours", place->path),
                    "move it, or " ELSEWHERE_REMEDY);
    return 0;
}

/* A recorder in another container can have our pid, and so can one that was killed. */
static int take_temporary_name(struct store *store, struct error *err)
{
    char *name = store->name;
    int rc = -EEXIST;
    for (unsigned turn = 1; rc == -EEXIST; turn++) {
        if (turn > 1)
            free(store->name);
        store->name = must_format(turn > 1 ? "%s.%d-%u.new" : "%s.%d.new", name, getpid(), turn);
        rc = store_create(store);
    }
    free(name);
    return rc < 0 ? fail_to_write(err, rc, "write beside", store->path) : 0;
}

int single_output_open(struct output **output, const char *path, struct error *err)
{
    struct store *store = store_open(path, false), *old = open_sibling(store, ".old");
    int rc = check_place(store, err);
    if (rc < 0 || (rc = check_place(old, err)) < 0 || (rc = take_temporary_name(store, err)) < 0)
        store_close(store);
    store_close(old);
    *output = must_calloc(1, sizeof(**output));
    **output = (struct output){ rc < 0 ? NULL : store, .start = start,       .check_write = check_write,
                                .tick = tick,          .is_due = is_due,     .end = end,
                                .finish = finish,      .close = close_output };
    return rc;
}
