#include "attach/segments/segment_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"
#include "attach/process/process.h"
#include "attach/recording/recording.h"

#define BLOCK_SIZE 512

/* A time of 0 would mean that there is none. */
#define FIRST_POSITION SECOND

/* Keeps a wrong date from overflowing the directory's clock. */
#define GAP_MAX (SECOND * 86400 * 366)

/* Besides the growth that is expected: the first blocks of a new segment's files. */
#define FREE_SPACE_MIN ((uint64_t)256 << 10)

static bool is_our_part(const char *name)
{
    return recording_is_history_name(name) || strcmp(name, NAMES_FILE) == 0 ||
           strncmp(name, ABOUT_FILE, strlen(ABOUT_FILE)) == 0;
}

static uint64_t size_at(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? (uint64_t)status.st_blocks * BLOCK_SIZE
               : 0;
}

/* Returns what the parts in path.java/ take. */
static uint64_t visit_parts(const char *path, bool removes)
{
    char *name = recording_directory(path);
    int fd = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    uint64_t size = size_at(fd, ".");
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (is_our_part(entry->d_name) && removes)
            unlinkat(fd, entry->d_name, 0);
        else if (is_our_part(entry->d_name))
            size += size_at(fd, entry->d_name);
    }
    if (entries)
        closedir(entries);
    if (removes)
        rmdir(name);
    free(name);
    return size;
}

/* The samples go first, so that no reader finds them without their names. */
void segment_remove(const char *path)
{
    unlink(path);
    visit_parts(path, true);
}

static uint64_t position_of(const struct segment_store *store, uint64_t time)
{
    return time - (uint64_t)store->marker.origin;
}

static void measure(struct segment_store *store, struct segment *segment)
{
    segment->size = size_at(AT_FDCWD, segment->path) + visit_parts(segment->path, false);
    store->size += segment->size;
}

void segment_store_add(struct segment_store *store, const char *path, uint64_t end)
{
    arrput(store->finished, ((struct segment){ must_format("%s", path), .end = position_of(store, end) }));
    measure(store, &arrlast(store->finished));
}

bool segment_store_drop_oldest(struct segment_store *store)
{
    if (arrlen(store->finished) == 0)
        return false;
    if (store->recovered == store->finished->path)
        store->recovered = NULL;
    segment_remove(store->finished->path);
    store->size -= store->finished->size;
    free(store->finished->path);
    arrdel(store->finished, 0);
    return true;
}

static bool lacks_space(const struct segment_store *store, uint64_t growth)
{
    struct statvfs disk;
    return fstatvfs(store->lock, &disk) == 0 && disk.f_blocks > 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize < FREE_SPACE_MIN + growth;
}

/* Some file systems tell of freed space only later, so each call gives up just one segment for that. */
bool segment_store_trim(struct segment_store *store, uint64_t size, uint64_t growth)
{
    uint64_t now = position_of(store, sample_clock_now());
    while (arrlen(store->finished) > 0 && (store->finished->end + store->keeping.time < now ||
                                           store->size + size + growth > store->keeping.max_size))
        segment_store_drop_oldest(store);
    return lacks_space(store, growth) && segment_store_drop_oldest(store);
}

char *segment_store_name(const struct segment_store *store, uint64_t start)
{
    uint64_t time_of_day = clock_read(CLOCK_REALTIME) - (sample_clock_now() - start);
    return segment_path(store->directory, position_of(store, start), (int64_t)time_of_day, store->marker.id);
}

/* Gives it the end that its recorder could not. False if it has no samples. */
static bool recover(const char *path, struct about *about)
{
    struct recording recording;
    struct error ignored;
    bool has_samples = recording_open(&recording, path, &ignored) == 0 && recording.side.last_sample;
    about_free(about);
    about_copy(about, &recording.about);
    about->samples = recording.side.samples;
    recording_close(&recording);
    arrput(about->caveats, must_format("a recorder was killed, and up to a second before that is missing"));
    if (has_samples)
        about_store(about, path);
    return has_samples;
}

static void take_stock(struct segment_store *store)
{
    size_t kept = 0;
    for (size_t i = 0; i < arrlenu(store->finished); i++) {
        struct segment segment = store->finished[i];
        struct about about = { 0 };
        if (size_at(AT_FDCWD, segment.path) == 0) {
            segment_remove(segment.path);
            free(segment.path);
            continue;
        }
        about_load(&about, segment.path);
        if (!about.end && recover(segment.path, &about))
            store->recovered = segment.path;
        uint64_t length = about.end - about.start;
        segment.end = segment.position + (length < GAP_MAX ? length : 0);
        about_free(&about);
        measure(store, &segment);
        store->finished[kept++] = segment;
    }
    arrsetlen(store->finished, kept);
}

static void read_boot_id(char boot[BOOT_ID_MAX + 1])
{
    char *text;
    files_read(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC), TEXT_SIZE, &text, NULL);
    snprintf(boot, BOOT_ID_MAX + 1, "%s", text ? text : "");
    free(text);
}

/* Only the time of day can tell for how long the machine was down. Returns false if the clock needs no
 * change. */
static bool set_clock(struct segment_store *store)
{
    struct segment_marker *marker = &store->marker;
    const struct segment *last = arrlen(store->finished) > 0 ? &arrlast(store->finished) : NULL;
    uint64_t now = sample_clock_now(), position = FIRST_POSITION;
    char boot[BOOT_ID_MAX + 1];
    read_boot_id(boot);
    if (*boot && strcmp(boot, marker->boot) == 0 &&
        (!last || (int64_t)(position_of(store, now) - last->end) >= 0))
        return false;
    if (last) {
        int64_t gap =
            (int64_t)(clock_read(CLOCK_REALTIME) - (last->end - last->position)) - last->time_of_day;
        position = last->end + (gap < (int64_t)SECOND    ? SECOND
                                : gap < (int64_t)GAP_MAX ? (uint64_t)gap
                                                         : GAP_MAX);
    }
    memcpy(marker->boot, boot, sizeof(boot));
    marker->origin = (int64_t)(now / MILLISECOND - position / MILLISECOND) * (int64_t)MILLISECOND;
    return true;
}

static int lock_directory(struct segment_store *store, const char *directory, struct error *err)
{
    if ((mkdir(directory, 0700) < 0 && errno != EEXIST) || !(store->directory = realpath(directory, NULL)) ||
        (store->lock = open(store->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return errno == ENOTDIR
                   ? fail(err, -ENOTDIR, TEXT("%s is not a directory", directory),
                          "with --keep, give -o a directory for the segments")
                   : fail(err, -errno, TEXT("cannot make the directory %s: %s", directory, strerror(errno)),
                          TEXT("%s, or give -o another", output_remedy(-errno)));
    if (flock(store->lock, LOCK_EX | LOCK_NB) == 0)
        return 0;
    return errno == EWOULDBLOCK ? fail(err, -EBUSY, TEXT("another perf-java is recording into %s", directory),
                                       "end it first, or give -o another directory")
                                : fail(err, -errno, TEXT("cannot lock %s: %s", directory, strerror(errno)),
                                       "give -o a directory on a local disk");
}

static int load_marker(struct segment_store *store, struct error *err)
{
    int rc = segment_marker_load(&store->marker, store->directory, err);
    if (rc != -ENOENT)
        return rc;
    uint32_t id = (uint32_t)clock_read(CLOCK_REALTIME);
    (void)!getrandom(&id, sizeof(id), GRND_NONBLOCK);
    snprintf(store->marker.id, sizeof(store->marker.id), "%08x", id);
    return 0;
}

int segment_store_open(struct segment_store *store, const char *directory, const struct keeping *keeping,
                       struct error *err)
{
    *store = (struct segment_store){ .lock = -1, .keeping = *keeping };
    int rc = lock_directory(store, directory, err);
    if (rc < 0 || (rc = load_marker(store, err)) < 0 ||
        (rc = segment_list(&store->finished, store->directory, store->marker.id, err)) < 0)
        return rc;
    take_stock(store);
    bool has_changed = set_clock(store);
    while (segment_store_trim(store, 0, 0))
        continue;
    return has_changed ? segment_marker_store(&store->marker, store->directory, err) : 0;
}

void segment_store_close(struct segment_store *store)
{
    segment_list_free(store->finished);
    close_fd(&store->lock);
    free(store->directory);
}
