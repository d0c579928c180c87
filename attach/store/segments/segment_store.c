#include "attach/store/segments/segment_store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"
#include "attach/base/waiting.h"
#include "attach/store/about.h"
#include "attach/store/segments/segment_repair.h"

/* A time of 0 would mean that there is none. */
#define FIRST_POSITION SECOND

/* Keeps a wrong date from overflowing the directory's clock. */
#define GAP_MAX (SECOND * 86400 * 366)

/* Besides the growth that is expected: the first blocks of a new segment's files. */
#define FREE_SPACE_MIN ((uint64_t)256 << 10)

/* A new segment needs a few of these for each JVM. */
#define FREE_INODES_MIN 32

/* The room must shrink by this part of our own size to count as taken by others, as sizes are not exact. */
#define ROOM_TOLERANCE 16

/* Half is promised. The rest is for what was dropped before the shrinking of the room could be told. */
#define HELD_SHARE (2.0 / 3)

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t position_of(const struct segment_store *store, uint64_t time)
{
    return time - (uint64_t)store->marker.origin;
}

static uint64_t position_now(const struct segment_store *store)
{
    return position_of(store, store->ports.clock->now());
}

static void measure(struct segment_store *store, struct segment *segment)
{
    struct store *files = store_open_in(store->directory, segment->path);
    store->size -= segment->size;
    segment->size = store_size(files);
    store->size += segment->size;
    store_close(files);
}

/* The most room that there has been in the time that is kept. */
static uint64_t usual_room(const struct segment_store *store)
{
    uint64_t room = store->room;
    for (size_t i = 0; i < arrlenu(store->finished); i++)
        room = larger(room, store->finished[i].room);
    return room;
}

static void update_marker(struct segment_store *store)
{
    if (store->is_marker_stale)
        store->is_marker_stale = segment_marker_update(&store->marker, store->directory) < 0;
}

void segment_store_add(struct segment_store *store, const char *path, uint64_t end)
{
    struct segment segment = { must_format("%s", path), segment_position(path),
                               .end = position_of(store, end), .room = store->room };
    measure(store, &segment);
    arrput(store->finished, segment);
    store->room = 0;
    store->marker.room = usual_room(store);
    store->is_marker_stale = true;
    update_marker(store);
}

void segment_store_measure_again(struct segment_store *store, const char *path)
{
    for (size_t i = arrlenu(store->finished); i-- > 0;) {
        if (strcmp(store->finished[i].path, path) == 0) {
            measure(store, &store->finished[i]);
            return;
        }
    }
}

static void drop(struct segment_store *store, size_t index)
{
    struct segment *segment = &store->finished[index];
    struct store *files = store_open_in(store->directory, segment->path);
    store_remove(files);
    store_close(files);
    store->size -= segment->size;
    free(segment->path);
    arrdel(store->finished, index);
}

bool segment_store_is_crowded_out(const struct segment_store *store)
{
    return store->marker.hold.to && !store->marker.hold.until;
}

static bool is_held(const struct segment_store *store, const struct segment *segment)
{
    const struct segment_hold *hold = &store->marker.hold;
    return segment->position >= hold->from && segment->position < hold->to;
}

/* The index of the oldest segment that is not held, or the number of segments. */
static size_t oldest_unheld(const struct segment_store *store)
{
    size_t index = 0;
    while (index < arrlenu(store->finished) && is_held(store, &store->finished[index]))
        index++;
    return index;
}

/* Where the newer part begins, both by number and by time. */
static uint64_t start_of_held_share(const struct segment_store *store)
{
    size_t count = arrlenu(store->finished), first = count;
    uint64_t all = 0, held = 0;
    for (size_t i = 0; i < count; i++)
        all += store->finished[i].end - store->finished[i].position;
    while (first > 0 && ((double)(count - first) < HELD_SHARE * (double)count ||
                         (double)held < HELD_SHARE * (double)all)) {
        first--;
        held += store->finished[first].end - store->finished[first].position;
    }
    return first < count ? store->finished[first].position : 0;
}

/* It includes the segment that is being written. A disk that fills again and again must not cost a share each
 * time, so an earlier hold becomes part of the new one. */
static void begin_hold(struct segment_store *store, uint64_t enough_room)
{
    struct segment_hold *hold = &store->marker.hold;
    *hold = (struct segment_hold){ hold->to ? hold->from : start_of_held_share(store), position_now(store),
                                   enough_room };
    store->is_marker_stale = true;
}

static uint64_t read_free_space(int directory)
{
    struct statvfs disk;
    if (fstatvfs(directory, &disk) < 0 || disk.f_blocks == 0)
        return UINT64_MAX;
    return disk.f_files > 0 && disk.f_favail < FREE_INODES_MIN ? 0 : (uint64_t)disk.f_bavail * disk.f_frsize;
}

const struct segment_ports real_segment_ports = { &real_sample_clock, read_free_space };

/* Begins or ends a hold, as the room has changed. Returns true if the free space is too little. */
static bool follow_room(struct segment_store *store, struct segment_demand demand, uint64_t free_space)
{
    struct segment_hold *hold = &store->marker.hold;
    uint64_t own = store->size + demand.size, margin = FREE_SPACE_MIN + demand.growth;
    uint64_t room = own + smaller(free_space, INT64_MAX / 2), tolerance = own / ROOM_TOLERANCE + margin / 2;
    if (store->quota)
        room = smaller(room, store->quota = larger(store->quota, own));
    store->room = larger(store->room, room);
    bool is_short = free_space < margin;
    if (segment_store_is_crowded_out(store)) {
        if (!is_short && room >= hold->enough_room) {
            hold->until = position_now(store) + store->keeping.time;
            store->is_marker_stale = true;
        }
    } else if (is_short && room + tolerance < usual_room(store)) {
        begin_hold(store, smaller(usual_room(store) - tolerance, 2 * (own + margin)));
    } else if (hold->to && position_now(store) > hold->until) {
        *hold = (struct segment_hold){ 0 };
        store->is_marker_stale = true;
    }
    update_marker(store);
    return is_short;
}

/* The room of that segment's time is remembered, so that a slow shrinking adds up. */
static bool drop_for_space(struct segment_store *store, size_t spared_newest)
{
    size_t index = oldest_unheld(store);
    if (index + spared_newest >= arrlenu(store->finished))
        return false;
    store->room = larger(store->room, store->finished[index].room);
    drop(store, index);
    update_marker(store); /* a file system that copies on write may have had no space for it */
    return true;
}

static void drop_expired(struct segment_store *store)
{
    uint64_t now = position_now(store);
    for (size_t i = 0; i < arrlenu(store->finished);) {
        const struct segment *segment = &store->finished[i];
        if (larger(segment->end, segment->found_pending) + store->keeping.time < now &&
            !is_held(store, segment))
            drop(store, i);
        else
            i++;
    }
}

/* Some file systems tell of freed space only later, so each call gives up just one segment for that. While
 * others fill the disk, the newest stays until a write really fails: root can write where nothing is free. */
bool segment_store_trim(struct segment_store *store, struct segment_demand demand)
{
    follow_room(store, demand, store->ports.free_space(store->directory));
    bool is_crowded_out = segment_store_is_crowded_out(store);
    drop_expired(store);
    while (arrlen(store->finished) > 0 && store->size + demand.size + demand.growth > store->keeping.max_size)
        drop(store, is_crowded_out ? oldest_unheld(store) % arrlenu(store->finished) : 0);
    return store->ports.free_space(store->directory) < FREE_SPACE_MIN + demand.growth &&
           drop_for_space(store, is_crowded_out);
}

/* Nothing tells who has used up a quota, so the first time counts as our own doing. */
bool segment_store_make_room(struct segment_store *store, struct segment_demand demand, int code)
{
    if (code == -EDQUOT && !store->quota) {
        store->room = 0;
        for (size_t i = 0; i < arrlenu(store->finished); i++)
            store->finished[i].room = 0;
    }
    if (code == -EDQUOT)
        store->quota = larger(store->size + demand.size, 1);
    follow_room(store, demand, 0);
    return drop_for_space(store, 0);
}

int segment_store_create(const struct segment_store *store, uint64_t start, struct store **files)
{
    uint64_t time_of_day = clock_read(CLOCK_REALTIME) - (store->ports.clock->now() - start);
    char *path = segment_path(store->path, position_of(store, start), (int64_t)time_of_day, store->marker.id);
    *files = store_open_in(store->directory, path);
    free(path);
    store_create(*files);
    int mark = store_create_file(*files, PENDING_FILE);
    return mark < 0 ? mark : close(mark);
}

/* Repairs it if need be, and finds its end. Returns false if it holds nothing. */
static bool inspect_segment(struct segment *segment, struct store *files)
{
    struct about about = { 0 };
    if (!segment_is_published(files))
        return false;
    about_load(&about, files);
    bool is_unfinished = !about.end, is_kept = !is_unfinished || segment_repair_samples(files);
    if (is_unfinished) {
        about_free(&about);
        about_load(&about, files);
    }
    if (about.end && (is_unfinished || store_has_file(files, PENDING_FILE)))
        segment_repair_names(files, about.end);
    uint64_t length = about.end - about.start;
    segment->end = segment->position + (length < GAP_MAX ? length : 0);
    about_free(&about);
    return is_kept;
}

static void take_stock(struct segment_store *store)
{
    struct segment *found = segment_list(store->directory, store->path, store->marker.id);
    for (size_t i = 0; i < arrlenu(found); i++) {
        struct segment *segment = &found[i];
        struct store *files = store_open_in(store->directory, segment->path);
        if (inspect_segment(segment, files)) {
            if (!store->keeping.hook)
                store_remove_file(files, PENDING_FILE);
            segment->found_pending = store->keeping.hook && store_has_file(files, PENDING_FILE);
            segment->room = store->marker.room;
            measure(store, segment);
            arrput(store->finished, *segment);
        } else {
            store_remove(files);
            free(segment->path);
        }
        store_close(files);
    }
    arrfree(found);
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
    uint64_t now = store->ports.clock->now(), position = FIRST_POSITION;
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
    if (position < marker->hold.to) /* new segments must not fall into it */
        position = marker->hold.to + SECOND;
    memcpy(marker->boot, boot, sizeof(boot));
    marker->origin = (int64_t)(now / MILLISECOND - position / MILLISECOND) * (int64_t)MILLISECOND;
    return true;
}

/* A recorder that was killed keeps its lock until its last thread has ended, and until each child that it had
 * just forked has run. On a busy machine, a restart can come before that. */
#define LOCK_PATIENCE (3 * SECOND)

static int lock_directory(struct segment_store *store, const char *directory, struct error *err)
{
    if ((mkdir(directory, 0700) < 0 && errno != EEXIST) || !(store->path = realpath(directory, NULL)) ||
        (store->directory = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return errno == ENOTDIR
                   ? fail(err, -ENOTDIR, TEXT("%s is not a directory", directory),
                          "with --keep, give -o a directory for the segments")
                   : fail(err, -errno, TEXT("cannot make the directory %s: %s", directory, strerror(errno)),
                          TEXT("%s, or give -o another", output_remedy(-errno)));
    int rc = wait_for_lock(store->directory, clock_now() + LOCK_PATIENCE);
    if (rc == -ETIMEDOUT)
        return fail(err, -EBUSY, TEXT("another perf-java is recording into %s", directory),
                    "end it first, or give -o another directory");
    return rc < 0 ? fail(err, rc, TEXT("cannot lock %s: %s", directory, strerror(-rc)),
                         rc == -EINTR ? NULL : "give -o a directory on a local disk")
                  : 0;
}

static int load_marker(struct segment_store *store, struct error *err)
{
    int rc = segment_marker_load(&store->marker, store->directory, store->path, err);
    if (rc != -ENOENT)
        return rc;
    uint32_t id = (uint32_t)clock_read(CLOCK_REALTIME);
    (void)!getrandom(&id, sizeof(id), GRND_NONBLOCK);
    snprintf(store->marker.id, sizeof(store->marker.id), "%08x", id);
    return 0;
}

int segment_store_open(struct segment_store *store, const char *directory, const struct keeping *keeping,
                       const struct segment_ports *ports, struct error *err)
{
    *store = (struct segment_store){ -1, .ports = *ports, .keeping = *keeping };
    int rc = lock_directory(store, directory, err);
    if (rc < 0 || (rc = load_marker(store, err)) < 0)
        return rc;
    take_stock(store);
    bool has_changed = set_clock(store);
    /* However long the recorder was down, the hook must get these before they are too old. */
    for (size_t i = 0; i < arrlenu(store->finished); i++)
        if (store->finished[i].found_pending)
            store->finished[i].found_pending = position_now(store);
    segment_marker_remove_temporaries(store->directory);
    while (segment_store_trim(store, (struct segment_demand){ 0 }))
        continue;
    return has_changed ? segment_marker_store(&store->marker, store->directory, store->path, err) : 0;
}

void segment_store_close(struct segment_store *store)
{
    segment_list_free(store->finished);
    close_fd(&store->directory);
    free(store->path);
}
