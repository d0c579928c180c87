/* Ends each segment by its length or its size, waits out a full disk, and hands finished segments on. */
#include <malloc.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/record/output.h"
#include "attach/record/write_failure.h"
#include "attach/store/segments/segment_hook.h"
#include "attach/store/segments/segment_packing.h"
#include "attach/store/segments/segment_repair.h"

/* So that dropping one segment never costs most of what is kept. */
#define SEGMENTS_IN_SIZE_MIN 4

#define RETRY_INTERVAL SECOND

/* Room is kept for this many times the growth of the last tick. */
#define GROWTH_MARGIN 3

/* glibc would raise this with each large block that is freed, and then keep such blocks. */
#define OWN_MAPPING_SIZE (128 * 1024)

struct ended_segment {
    struct store *store;
    uint64_t number, end;
};

struct segments_output {
    struct output output;
    const char *path;
    struct segment_store segments;
    struct segment_hook hook;
    struct ended_segment *ended; /* an stb array: those whose names are still being written */
    uint64_t number, start, due; /* of the current one; the first has the number 1 */
    struct segment_demand demand;
    struct published_part published;
    bool is_told_full, is_told_crowded_out, is_told_stuck;
};

static struct segments_output *self_of(struct output *output)
{
    return (struct segments_output *)output;
}

static uint64_t start(struct output *output)
{
    struct segments_output *self = self_of(output);
    for (size_t i = 0; i < arrlenu(self->segments.finished); i++)
        if (self->segments.finished[i].found_pending)
            segment_hook_add(&self->hook, self->segments.finished[i].path);
    output->child = self->hook.pid;
    return self->start;
}

static int check_write(struct output *output, int rc)
{
    if (!is_lack_of_space(rc))
        return rc;
    output->full_disk_code = rc;
    return 0;
}

static void say_once(struct segments_output *self, bool *is_told, const char *text)
{
    if (!*is_told)
        self->hook.report(TEXT("the disk of %s %s", self->path, text));
    *is_told = true;
}

static void tell_of_space(struct segments_output *self, bool has_dropped)
{
    if (segment_store_is_crowded_out(&self->segments)) {
        say_once(self, &self->is_told_crowded_out,
                 "has been filled by another program; the newer segments from before that stay, whatever "
                 "their age, so make room to record more");
        return;
    }
    self->is_told_crowded_out = false;
    if (has_dropped)
        say_once(self, &self->is_told_full,
                 "is full, so the oldest segments go early; make room, or lower --max-size");
}

static void hand_on(struct segments_output *self, uint64_t names_ended)
{
    while (arrlen(self->ended) > 0 && self->ended->number <= names_ended) {
        struct store *store = self->ended->store;
        segment_repair_names(store, self->ended->end);
        segment_pack_names(store);
        segment_store_measure_again(&self->segments, store->path);
        if (self->hook.program)
            segment_hook_add(&self->hook, store->path);
        else
            store_remove_file(store, PENDING_FILE);
        store_close(store);
        arrdel(self->ended, 0);
    }
}

static void tick(struct output *output, const struct output_progress *progress)
{
    struct segments_output *self = self_of(output);
    uint64_t before = self->demand.size, size = progress->size;
    if (!output->full_disk_code) { /* these sizes would count bytes that were never written */
        self->published = progress->published;
        self->demand = (struct segment_demand){ size, size > before ? GROWTH_MARGIN * (size - before) : 0 };
    }
    tell_of_space(self, segment_store_trim(&self->segments, self->demand));
    hand_on(self, progress->names_ended);
    segment_hook_tend(&self->hook);
    output->child = self->hook.pid;
}

/* On a full disk it makes room at once, as ending the segment's files takes some. */
static bool is_due(struct output *output, uint64_t time)
{
    struct segments_output *self = self_of(output);
    if (time <= self->start + MILLISECOND) /* the next would have the same name */
        return false;
    if (!output->full_disk_code)
        return time >= self->due ||
               self->demand.size > self->segments.keeping.max_size / SEGMENTS_IN_SIZE_MIN;
    if (!self->published.all_samples && time <= self->start + RETRY_INTERVAL)
        return false;
    bool has_dropped = segment_store_make_room(&self->segments, self->demand, output->full_disk_code);
    tell_of_space(self, has_dropped);
    if (!has_dropped)
        say_once(self, &self->is_told_stuck,
                 "is full, with no segment left to drop; samples are lost until there is room");
    return true;
}

/* After a failed write, the later samples may lack the code that names them. So the segment ends where it was
 * last published. */
static void cut_back(struct segments_output *self, struct about *about)
{
    const struct published_part *published = &self->published;
    about->samples = published->samples;
    about->all_samples = published->all_samples;
    about->end = (published->last_time > about->start ? published->last_time : about->start) + 1;
    if (published->all_samples)
        segment_repair_cut(self->output.store, published->size);
    arrput(about->caveats, must_format("the disk was full, so some samples or names are missing"));
}

static int end(struct output *output, struct about *about)
{
    struct segments_output *self = self_of(output);
    if (output->full_disk_code)
        cut_back(self, about);
    else
        self->is_told_stuck = false;
    struct store *store = output->store;
    output->store = NULL;
    if (output->full_disk_code && !about->all_samples) {
        store_remove(store);
        store_close(store);
        return 0;
    }
    int rc = about_store(about, store);
    segment_store_add(&self->segments, store->path, about->end);
    arrput(self->ended, ((struct ended_segment){ store, self->number, about->end }));
    output->kept++;
    return rc;
}

/* Segments end on a fixed grid, so that late ends do not add up. */
static int begin(struct output *output, uint64_t time, struct error *err)
{
    struct segments_output *self = self_of(output);
    uint64_t length = self->segments.keeping.segment;
    if (time >= self->due)
        self->due += (1 + (time - self->due) / length) * length;
    self->number++;
    self->start = time;
    self->demand.size = 0;
    self->published = (struct published_part){ 0 };
    output->full_disk_code = 0;
    int rc = segment_store_create(&self->segments, time, &output->store);
    return rc < 0 ? fail_to_write(err, rc, "create", TEXT("%s.java", output->store->path)) : 0;
}

static int finish(struct output *output, struct error *err)
{
    (void)err;
    hand_on(self_of(output), UINT64_MAX);
    segment_hook_finish(&self_of(output)->hook);
    return 0;
}

static void close_output(struct output *output)
{
    struct segments_output *self = self_of(output);
    if (output->store)
        store_remove(output->store);
    store_close(output->store);
    segment_store_close(&self->segments);
    arrfree(self->ended);
    free(self);
}

int segments_output_open(struct output **output, const char *directory, const struct keeping *keeping,
                         const struct segment_ports *ports, void (*say)(const char *text), struct error *err)
{
    struct segments_output *self = must_calloc(1, sizeof(*self));
    *self = (struct segments_output){
        { .is_continuous = true, start, check_write, tick, is_due, end, begin, finish, close_output },
        directory,
        .segments.directory = -1
    };
    *output = &self->output;
    int rc = keeping->hook ? segment_hook_check(keeping->hook, err) : 0;
    if (rc < 0 || (rc = segment_store_open(&self->segments, directory, keeping, ports, err)) < 0)
        return rc;
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
    self->hook = (struct segment_hook){ keeping->hook, keeping->segment, say, self->segments.directory };
    self->due = ports->clock->now();
    return check_write(*output, begin(*output, self->due, err));
}
