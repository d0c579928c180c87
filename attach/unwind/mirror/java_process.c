#include "attach/unwind/mirror/java_process.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/methods.h"
#include "attach/hotspot/code/stubs.h"

#define METHOD_STUBS_MAX 65536

/* An interpreter that has not grown for this long is whole. It is the last to be generated of what a walk
 * must know. */
#define GROWTH_PAUSE_MAX (2 * SECOND)

/* As powers of two. */
struct cache_sizes {
    unsigned blobs, methods, code_lines;
};

static const struct cache_sizes usual_sizes = { 16, 15, 13 }, small_sizes = { 11, 10, 6 };

struct java_process *java_process_create(const struct jvm_memory *memory, const struct vm_layout *layout,
                                         struct invented_names *invented, bool is_low_overhead)
{
    struct cache_sizes sizes = is_low_overhead ? small_sizes : usual_sizes;
    struct java_process *java = must_calloc(1, sizeof(*java));
    java->memory = java->cache.memory = java->interpreter.memory = java->bytes.memory =
        java->interpreted.memory = memory;
    java->layout = *layout;
    java->is_low_overhead = is_low_overhead;
    java->cache.layout = java->interpreter.layout = java->interpreted.layout = &java->layout;
    java->invented = java->interpreted.invented = invented;
    java->blobs.cache = &java->cache;
    java->blobs.bytes = &java->bytes;
    java->blobs.recent_bits = sizes.blobs;
    java->blobs.recent = must_calloc((size_t)1 << sizes.blobs, sizeof(struct blob *));
    java->interpreted.method_bits = sizes.methods;
    java->interpreted.methods = must_calloc((size_t)1 << sizes.methods, sizeof(struct known_method));
    java->bytes.line_count = (size_t)1 << sizes.code_lines;
    return java;
}

void java_process_free(struct java_process *java)
{
    if (!java)
        return;
    blob_mirror_free(&java->blobs);
    code_watch_free(java->watch);
    interpreted_frames_free(&java->interpreted);
    code_bytes_free(&java->bytes);
    interpreter_free(&java->interpreter);
    free(java->carriers);
    free(java);
}

/* JDK 21 has the first name. Each since 25 has put other words around the second. */
static bool is_return_barrier(const char *stub)
{
    return strcmp(stub, "Cont thaw return barrier") == 0 ||
           (strstr(stub, "cont_returnBarrier") && !strstr(stub, "BarrierExc"));
}

void java_process_note_load(struct java_process *java, uint64_t time, struct wire_load *load)
{
    bool is_method = load->kind == CODE_COMPILED;
    if (java->is_walked && !is_method && strcmp(load_names(load), "Interpreter") == 0) {
        interpreter_locate(&java->interpreter);
        interpreted_frames_begin(&java->interpreted);
    }
    if (!is_method && is_return_barrier(load_names(load)))
        java->return_barrier = load->start;
    struct blob blob;
    code_bytes_forget(&java->bytes, load->start, load->start + load->size);
    if (!code_cache_read(&java->cache, load->start, &blob) || blob.is_method != is_method ||
        (is_method && blob.code != load->start))
        return;
    if (is_method && blob.tier <= HIGHEST_TIER)
        load->tier = blob.tier;
    if (is_method && blob.code_end - (load->start + load->size) < METHOD_STUBS_MAX)
        load->size = (uint32_t)(blob.code_end - load->start);
    if (java->is_walked)
        blob_mirror_change(&java->blobs, load->replayed ? 0 : time, load->start, &blob);
}

void java_process_note_unload(struct java_process *java, uint64_t time, uint64_t address)
{
    if (java->is_walked)
        blob_mirror_change(&java->blobs, time, address, NULL);
}

void java_process_locate(struct java_process *java, struct code_reader *reader)
{
    code_cache_locate(&java->cache);
    if (!reader->unload_count) /* a launched JVM can be met before it has its counters */
        reader->unload_count = methods_find_unload_count(java->memory, &java->layout);
    interpreter_locate(&java->interpreter);
    interpreted_frames_begin(&java->interpreted);
    if (!java->return_barrier)
        java->return_barrier = stubs_find(reader, is_return_barrier);
}

/* Nearly every stack needs these, so they must not first be met at a time of doubt. */
static void meet_common_code(struct java_process *java, uint64_t time)
{
    java_process_names(java, java->interpreter.code.start, time, false);
    java_process_names(java, java->interpreter.call_stub_return, time, false);
}

void java_process_watch(struct java_process *java, struct code_reader *reader, bool with_code)
{
    if (java->is_low_overhead)
        code_reader_set_low_overhead(reader);
    java->watch = java->blobs.watch = code_watch_create(reader, java->invented->sink, with_code);
    java_process_locate(java, reader);
    blob_mirror_look(&java->blobs);
    meet_common_code(java, java->watch->look_time);
    java->start_watched_until = java->watch->look_time + GROWTH_PAUSE_MAX;
}

void java_process_follow_start(struct java_process *java)
{
    if (!java->start_watched_until)
        return;
    uint64_t now = sample_clock_now();
    bool has_grown = interpreter_has_grown(&java->interpreter);
    if (has_grown) {
        blob_mirror_look(&java->blobs);
        blob_mirror_clear(&java->blobs);
        java_process_locate(java, java->watch->reader);
    }
    if (has_grown || java->interpreter.code.end == java->interpreter.code.start)
        java->start_watched_until = now + GROWTH_PAUSE_MAX;
    else if (now > java->start_watched_until)
        java->start_watched_until = 0;
}

/* About half of the methods are in only one sample. They are unlikely to come again, and not worth the
 * memory. */
static void carry_over(struct java_process *java, const struct wire_head *record)
{
    const struct wire_load *load = load_of(record);
    const struct span *span = load ? spans_at(&java->blobs.blobs, load->start) : NULL;
    const struct blob *blob = span ? span->value : NULL;
    if (blob && blob->is_method && blob->code == load->start && blob->met == record->time &&
        blob->ran > blob->met)
        carried_loads_add(&java->watch->carried, blob, record);
}

void java_process_end_history(struct java_process *java, const struct wire_head *const *records, size_t count)
{
    carried_loads_free(&java->watch->carried);
    java_methods_forget(java->watch->reader);
    for (size_t i = 0; i < count; i++)
        carry_over(java, records[i]);
    blob_mirror_clear(&java->blobs);
}

void java_process_begin_anew(struct java_process *java, uint64_t time)
{
    interpreted_frames_forget_addresses(&java->interpreted);
    meet_common_code(java, time);
}

bool java_process_names(struct java_process *java, uint64_t address, uint64_t time, bool is_proved)
{
    if (!java->watch || !code_cache_holds(&java->cache, address))
        return true;
    if (time != java->blobs.time)
        blob_mirror_advance(&java->blobs, time);
    struct blob *blob = blob_mirror_find(&java->blobs, address);
    if (blob && is_proved)
        code_watch_note_running(java->watch, blob, address, time);
    return blob != NULL;
}

bool java_process_is_urgent(const struct java_process *java)
{
    return interpreted_frames_are_urgent(&java->interpreted) ||
           (java->watch && code_watch_is_urgent(java->watch));
}
