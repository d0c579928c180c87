#include "attach/unwind/mirror/code_watch.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define URGENT_TIME (SECOND / 2)
#define STUBS_INTERVAL (SECOND / 4)

struct code_watch *code_watch_create(struct code_reader *reader, struct load_sink sink, bool with_code)
{
    struct code_watch *watch = must_calloc(1, sizeof(*watch));
    code_reader_read_age(reader);
    *watch = (struct code_watch){ reader, sink, with_code, .age = reader->age };
    watch->sure_from = watch->look_time = watch->cycle_time = sample_clock_now();
    return watch;
}

void code_watch_free(struct code_watch *watch)
{
    if (!watch)
        return;
    code_reader_free(watch->reader);
    carried_loads_free(&watch->carried);
    free(watch);
}

static void doubt_until(struct code_watch *watch, uint64_t time)
{
    if (time > watch->sure_from)
        watch->sure_from = time;
}

static bool read_age(struct code_watch *watch)
{
    watch->has_ended |= !code_reader_read_age(watch->reader);
    struct code_age before = watch->age, age = watch->age = watch->reader->age;
    uint64_t now = sample_clock_now(), cycles = age.cleaning_cycles - before.cleaning_cycles;
    bool has_unloaded = age.unloaded_classes != before.unloaded_classes;
    if (has_unloaded)
        watch->unloadings += age.collections == before.collections ? 1 : age.collections - before.collections;
    if (has_unloaded || cycles > 0) {
        doubt_until(watch, has_unloaded || cycles > 1 ? now : watch->cycle_time);
        watch->change_time = now;
    }
    if (cycles > 0)
        watch->cycle_time = now;
    if (!watch->reader->layout.cleaning_cycles && now > UNCOUNTED_LIFETIME)
        doubt_until(watch, now - UNCOUNTED_LIFETIME);
    return !watch->has_ended;
}

void code_watch_look(struct code_watch *watch)
{
    watch->look_time = sample_clock_now();
    code_reader_refresh(watch->reader);
    read_age(watch);
}

bool code_watch_is_urgent(const struct code_watch *watch)
{
    return watch->change_time && !watch->has_ended && sample_clock_now() < watch->change_time + URGENT_TIME;
}

/* The sample is in known, or in other code that has come and gone since. That takes two frees, counted from
 * when known last ran. Having seen it in place proves less: HotSpot counts first, and frees a little later.
 */
static bool had_no_successor(struct code_watch *watch, const struct blob *known, uint64_t pc)
{
    struct blob present;
    if (!known->ran || code_cache_read(&watch->reader->cache, pc, &present) || !read_age(watch))
        return false;
    return watch->unloadings - known->unloadings <= 1 &&
           (uint32_t)watch->age.cleaning_cycles - known->cleaning_cycles <= 3;
}

bool code_watch_confirm(struct code_watch *watch, struct blob *known, uint64_t pc, uint64_t time)
{
    if (!code_cache_has_kept(&(struct code_cache){ watch->reader->live, &watch->reader->vm }, known))
        return time < watch->sure_from && had_no_successor(watch, known, pc);
    known->checked = watch->look_time;
    return true;
}

/* Returns the end of the last single stub, or 0. */
static uint64_t draft_stubs(struct code_watch *watch, const struct blob *blob, uint64_t from, char ***drafts)
{
    struct blob_piece piece;
    uint64_t end = 0;
    for (uint64_t address = from; address < blob->code_end; address = piece.end) {
        stubs_piece_at(watch->reader, blob, address, &piece);
        if (*piece.name)
            arrput(*drafts, load_draft_stub(watch->reader, &piece, watch->with_code));
        end = piece.is_stub ? piece.end : end;
    }
    return end;
}

/* Frees drafts. */
static void settle(struct code_watch *watch, char **drafts, bool is_sure, uint64_t time)
{
    for (size_t i = 0; i < arrlenu(drafts); i++) {
        if (is_sure)
            load_draft_submit(drafts[i], watch->sink, time);
        else
            arrfree(drafts[i]);
    }
    arrfree(drafts);
}

/* A history keeps its loads in order of time, so a sample that came late cannot add one. */
static bool can_name(const struct code_watch *watch, uint64_t time)
{
    return time >= watch->sure_from && time >= load_sink_last_time(watch->sink);
}

static char *draft_method(struct code_watch *watch, const struct blob *blob)
{
    char *carried = carried_loads_take(&watch->carried, blob);
    return carried ? carried : load_draft_method(watch->reader, blob, watch->with_code);
}

bool code_watch_meet(struct code_watch *watch, uint64_t pc, uint64_t time, struct blob *blob)
{
    if (!can_name(watch, time) || !code_cache_read(&watch->reader->cache, pc, blob))
        return false;
    char **drafts = NULL, *method = blob->is_method ? draft_method(watch, blob) : NULL;
    if (method)
        arrput(drafts, method);
    if (!blob->is_method)
        blob->named_until = draft_stubs(watch, blob, blob->code, &drafts);
    bool is_sure = drafts && read_age(watch) && can_name(watch, time);
    settle(watch, drafts, is_sure, time);
    blob->met = time;
    blob->checked = watch->look_time;
    return is_sure;
}

static void name_new_stubs(struct code_watch *watch, struct blob *known, uint64_t time)
{
    if (time < watch->stubs_time + STUBS_INTERVAL || !can_name(watch, time))
        return;
    watch->stubs_time = time;
    char **drafts = NULL;
    uint64_t end = draft_stubs(watch, known, known->named_until, &drafts);
    settle(watch, drafts, end != 0, time);
    known->named_until = end ? end : known->named_until;
}

void code_watch_note_running(struct code_watch *watch, struct blob *known, uint64_t pc, uint64_t time)
{
    if (time < watch->sure_from)
        return;
    known->ran = time;
    known->checked = watch->look_time;
    known->unloadings = watch->unloadings;
    /* The last cycle may have begun after the sample. */
    known->cleaning_cycles = (uint32_t)watch->age.cleaning_cycles - (time < watch->cycle_time);
    if (known->named_until && pc >= known->named_until)
        name_new_stubs(watch, known, time);
}
