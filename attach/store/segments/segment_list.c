#include "attach/store/segments/segment_list.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <time.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"
#include "attach/perf/header.h"

#define MARKER_FILE "segments.json"
#define MARKER_SIZE_MAX 4096
#define TIME_FORMAT "%Y%m%dT%H%M%S"
#define ID_LETTERS "0123456789abcdef"

/* Of the years up to 2262, in milliseconds. */
#define TIME_MAX (INT64_MAX / MILLISECOND)

static bool is_id(const char *text)
{
    return strspn(text, ID_LETTERS) == SEGMENT_ID_DIGITS;
}

/* 0 for one that is missing, as in a directory of an earlier release. */
static uint64_t number_in(const json_t *object, const char *key)
{
    json_int_t number = json_integer_value(json_object_get(object, key));
    return number > 0 ? (uint64_t)number : 0;
}

int segment_marker_load(struct segment_marker *marker, int directory, const char *path, struct error *err)
{
    char *text;
    size_t size;
    int rc = files_read(files_open_entry(directory, MARKER_FILE), MARKER_SIZE_MAX, &text, &size);
    json_t *all = rc == 0 ? json_loadb(text, size, 0, NULL) : NULL;
    const char *id, *boot;
    json_int_t origin;
    *marker = (struct segment_marker){ 0 };
    if (rc < 0 && rc != -EFBIG) {
        fail(err, rc, TEXT("cannot read %s/" MARKER_FILE ": %s", path, strerror(-rc)),
             "run as the user who recorded it");
    } else if (json_unpack(all, "{ss ss sI}", "id", &id, "boot", &boot, "origin", &origin) < 0 ||
               !is_id(id)) {
        rc = fail(err, -EINVAL, TEXT("%s/" MARKER_FILE " is damaged, or is not perf-java's", path),
                  "remove it, or record into another directory");
    } else {
        snprintf(marker->id, sizeof(marker->id), "%s", id);
        snprintf(marker->boot, sizeof(marker->boot), "%s", boot);
        marker->origin = origin;
        marker->room = number_in(all, "room");
        const json_t *hold = json_object_get(all, "hold");
        marker->hold = (struct segment_hold){ number_in(hold, "from"), number_in(hold, "to"),
                                              number_in(hold, "enough_room"), number_in(hold, "until") };
    }
    json_decref(all);
    free(text);
    return rc;
}

/* The caller frees it. */
static char *marker_text(const struct segment_marker *marker)
{
    const struct segment_hold *hold = &marker->hold;
    json_t *all = json_pack("{ss ss sI sI s{sI sI sI sI}}", "id", marker->id, "boot", marker->boot, "origin",
                            (json_int_t)marker->origin, "room", (json_int_t)marker->room, "hold", "from",
                            (json_int_t)hold->from, "to", (json_int_t)hold->to, "enough_room",
                            (json_int_t)hold->enough_room, "until", (json_int_t)hold->until);
    char *text = json_dumps(all, 0);
    json_decref(all);
    return text;
}

int segment_marker_update(const struct segment_marker *marker, int directory)
{
    char *text = marker_text(marker);
    int rc = text ? output_overwrite(directory, MARKER_FILE, text) : -ENOMEM;
    free(text);
    return rc;
}

int segment_marker_store(const struct segment_marker *marker, int directory, const char *path,
                         struct error *err)
{
    char *text = marker_text(marker);
    int rc = output_replace_json(directory, MARKER_FILE, text, true);
    free(text);
    if (rc == 0)
        return 0;
    return fail(err, rc, TEXT("cannot write %s/" MARKER_FILE ": %s", path, strerror(-rc)), output_remedy(rc));
}

void segment_marker_remove_temporaries(int directory)
{
    char **names = files_list(directory);
    for (size_t i = 0; i < arrlenu(names); i++)
        if (is_temporary_of(names[i], MARKER_FILE))
            unlinkat(directory, names[i], 0);
    free_strings(names);
}

bool segment_is_published(const struct store *store)
{
    struct perf_file_head head;
    int fd = store_open_file(store, SAMPLES_FILE, O_RDONLY);
    if (fd < 0)
        return fd != -ENOENT;
    ssize_t size = read(fd, &head, sizeof(head));
    close(fd);
    bool has_head = size == sizeof(head) && memcmp(head.magic, PERF_MAGIC, sizeof(head.magic)) == 0;
    return has_head ? head.data.size > 0 : size != 0;
}

uint64_t segment_position(const char *path)
{
    return strtoull(basename(path), NULL, 10) * MILLISECOND;
}

char *segment_path(const char *directory, uint64_t position, int64_t time_of_day, const char *id)
{
    uint64_t milliseconds = time_of_day > 0 ? (uint64_t)time_of_day / MILLISECOND : 0;
    struct tm utc;
    char time[32];
    strftime(time, sizeof(time), TIME_FORMAT, gmtime_r(&(time_t){ (time_t)(milliseconds / 1000) }, &utc));
    return must_format("%s/%012" PRIu64 "-%s.%03uZ-%.*s.data", directory, position / MILLISECOND, time,
                       (unsigned)(milliseconds % 1000), SEGMENT_ID_DIGITS, id);
}

/* A name counts only if we would spell it so. */
static bool parse_name(struct segment *segment, const char *directory, const char *name,
                       const char *wanted_id)
{
    char *rest;
    struct tm utc = { 0 };
    uint64_t position = strtoull(name, &rest, 10);
    if (*rest != '-' || !(rest = strptime(rest + 1, TIME_FORMAT ".", &utc)))
        return false;
    uint64_t time = (uint64_t)timegm(&utc) * 1000 + strtoull(rest, &rest, 10);
    if (position > TIME_MAX || time > TIME_MAX || strncmp(rest, "Z-", 2) != 0 || !is_id(rest + 2))
        return false;
    *segment = (struct segment){ NULL, position * MILLISECOND, (int64_t)(time * MILLISECOND) };
    segment->path =
        segment_path(directory, segment->position, segment->time_of_day, wanted_id ? wanted_id : rest + 2);
    bool is_ours = strcmp(TEXT("%s.java", basename(segment->path)), name) == 0;
    if (!is_ours)
        free(segment->path);
    return is_ours;
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE(((const struct segment *)a)->position, ((const struct segment *)b)->position);
}

struct segment *segment_list(int directory, const char *path, const char *id)
{
    struct segment *segments = NULL, segment;
    char **names = files_list(directory);
    for (size_t i = 0; i < arrlenu(names); i++)
        if (parse_name(&segment, path, names[i], id))
            arrput(segments, segment);
    free_strings(names);
    arrsort(segments, compare_positions);
    return segments;
}

void segment_list_free(struct segment *segments)
{
    for (size_t i = 0; i < arrlenu(segments); i++)
        free(segments[i].path);
    arrfree(segments);
}

uint64_t segment_shift(const struct segment *segment, uint64_t start)
{
    return segment->position - start / MILLISECOND * MILLISECOND;
}
