#include "attach/unwind/mirror/interpreted_frames.h"

#include "agent/shared/clock.h"
#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/method_prefetch.h"

/* Without the count of unloaded classes: concurrent collectors unload some time after they count the
 * collection. */
#define NAME_LIFETIME (500 * MILLISECOND)

#define URGENT_TIME (SECOND / 2)

/* For this long after a Method* was found reused, one alone names no frame. */
#define REUSE_DOUBT_TIME (2 * SECOND)

/* During a collection, JDK 8 turns a frame's pointer to its bytecode into an index. */
#define BYTECODE_INDEX_MAX 65535

static void read_generation(struct interpreted_frames *frames)
{
    uint64_t before = frames->generation;
    bool is_first = frames->generation_time == 0;
    if (frames->unload_count) /* keeps the last value if the JVM has gone */
        jvm_read(frames->memory, frames->unload_count, &frames->generation, sizeof(frames->generation));
    else
        frames->generation = methods_read_collection_count(frames->memory, frames->layout);
    frames->generation_time = sample_clock_now();
    if (frames->generation != before && !is_first)
        frames->change_time = frames->generation_time;
}

void interpreted_frames_begin(struct interpreted_frames *frames)
{
    frames->unload_count = methods_find_unload_count(frames->memory, frames->layout);
    frames->generation_time = 0;
    read_generation(frames);
}

void interpreted_frames_add_lines(struct interpreted_frames *frames, const struct code_layout *layout)
{
    frames->sources = code_reader_create(frames->memory, frames->layout, layout);
    page_cache_use_small_caches(frames->sources->pages);
}

struct code_reader *interpreted_frames_reader(const struct interpreted_frames *frames)
{
    if (frames->sources)
        code_reader_refresh(frames->sources);
    return frames->sources;
}

/* A method that has not been seen since the last time goes, so that memory stays flat. */
void interpreted_frames_forget_addresses(struct interpreted_frames *frames)
{
    for (size_t i = 0; i < (size_t)1 << frames->method_bits; i++) {
        struct known_method *known = &frames->methods[i];
        if (known->address && known->source) {
            known->address = 0;
        } else if (known->method) {
            java_method_free(known->source);
            *known = (struct known_method){ 0 };
        }
    }
}

void interpreted_frames_free(struct interpreted_frames *frames)
{
    for (size_t i = 0; i < (size_t)1 << frames->method_bits; i++)
        java_method_free(frames->methods[i].source);
    free(frames->methods);
    arrfree(frames->guessed);
    code_reader_free(frames->sources);
}

/* The address of line 0. */
static uint64_t address_of(struct interpreted_frames *frames, const struct java_method *source)
{
    uint16_t last = 0;
    for (size_t i = 0; i < arrlenu(source->lines); i++)
        last = source->lines[i].line > last ? source->lines[i].line : last;
    return invented_line(frames->invented, java_method_names(source), last, CODE_INTERPRETED) - last;
}

/* With a source, which the caller frees, the result is that of line 0. */
static uint64_t look_up(struct interpreted_frames *frames, uint64_t method, struct java_method **source)
{
    char name[JAVA_NAME_MAX + 1];
    *source = frames->sources ? java_method_read(frames->sources, method) : NULL;
    if (*source)
        return address_of(frames, *source);
    return method_read_name(frames->memory, frames->layout, method, name)
               ? invented_address(frames->invented, name, CODE_INTERPRETED)
               : 0;
}

static uint64_t nameless(struct interpreted_frames *frames)
{
    return invented_address(frames->invented, "Interpreter", CODE_INTERPRETED);
}

/* Redefining a class frees its old methods for others to take their place, and no counter tells. But a frame
 * also points to other parts of its method. */
static bool fits(const struct method_parts *parts, struct frame_words words)
{
    return (!words.pool_cache || words.pool_cache == parts->pool_cache) &&
           (words.bytecode <= BYTECODE_INDEX_MAX || words.bytecode - parts->body <= parts->body_size);
}

/* *source is left to the caller, unless known has taken it. */
static uint64_t find_name(struct interpreted_frames *frames, struct frame_words words, uint64_t time,
                          struct java_method **source)
{
    uint64_t method = words.method;
    if (method == 0 || method % 8 != 0)
        return 0;
    if (time > frames->generation_time) /* one reading serves all the samples that were waiting by then */
        read_generation(frames);
    struct known_method *known = &frames->methods[hash_slot(method, frames->method_bits)];
    bool is_known = known->method == method;
    if (is_known && !fits(&known->parts, words)) {
        frames->reuse_time = time;
        if (known->read_time >= time) /* it is this frame's method that has gone */
            return nameless(frames);
        is_known = false;
    }
    if (is_known && !known->address)
        known->address = address_of(frames, known->source);
    bool is_reusing = frames->reuse_time && time < frames->reuse_time + REUSE_DOUBT_TIME;
    if (is_reusing && !words.pool_cache)
        return nameless(frames);
    /* Even all the parts can come round again, so then a name serves only the samples that were waiting. So
     * does one that a guess has led to. */
    bool has_run = is_known && !known->is_guess;
    if (is_known && ((has_run && !is_reusing) || known->read_time >= time) &&
        known->generation == frames->generation && time >= frames->change_time &&
        (frames->unload_count || time < known->checked + NAME_LIFETIME))
        return known->address;

    /* The parts come first: should the method go in between, its successor's name then fits no later frame.
     */
    struct code_reader *reader = interpreted_frames_reader(frames);
    if (reader)
        methods_prefetch(reader, &method, 1);
    struct method_parts parts =
        method_read_parts(reader ? reader->memory : frames->memory, frames->layout, method);
    uint64_t read_time = frames->generation_time, address = look_up(frames, method, source);
    read_generation(frames);
    /* The class has gone, or the whole JVM. It takes two unloadings for another method to come and go. */
    if (!address && has_run && frames->generation - known->generation <= 1)
        return known->address;
    if (!address)
        return is_known || is_reusing ? nameless(frames) : 0;
    if (time >= frames->change_time) {
        java_method_free(known->source);
        *known = (struct known_method){ method,    address, time,    frames->generation,
                                        read_time, parts,   *source, words.is_guess };
        *source = NULL;
    }
    if (!fits(&parts, words)) {
        frames->reuse_time = time;
        return nameless(frames);
    }
    if (time >= frames->change_time)
        return address;

    /* Classes were unloaded since the sample, so this may be what is left of its method, or another one. Most
     * collections unload nothing, so without the count only a change of name raises that doubt. */
    bool is_sure = is_known ? known->address == address : !frames->unload_count;
    return is_sure ? address : nameless(frames);
}

uint64_t interpreted_frame_address(struct interpreted_frames *frames, struct frame_words words, uint64_t time)
{
    struct java_method *unkept = NULL;
    uint64_t address = find_name(frames, words, time, &unkept);
    java_method_free(unkept);
    const struct known_method *known = &frames->methods[hash_slot(words.method, frames->method_bits)];
    if (!address || known->method != words.method || known->address != address)
        return address;
    /* Only a frame that is filled in proves its method, and only a reading with no unloading since. */
    if (known->is_guess && words.pool_cache && known->read_time >= time && time >= frames->change_time)
        arrput(frames->guessed, words.method);
    return address + (known->source ? java_method_line_at(known->source, words.position) : 0);
}

size_t interpreted_frames_count_guessed(const struct interpreted_frames *frames)
{
    return arrlenu(frames->guessed);
}

void interpreted_frames_drop_guessed(struct interpreted_frames *frames, size_t count)
{
    if (count < arrlenu(frames->guessed))
        arrsetlen(frames->guessed, count);
}

void interpreted_frames_confirm_guessed(struct interpreted_frames *frames)
{
    while (arrlen(frames->guessed) > 0) {
        uint64_t method = arrpop(frames->guessed);
        struct known_method *known = &frames->methods[hash_slot(method, frames->method_bits)];
        known->is_guess &= known->method != method;
    }
}

uint64_t interpreted_frame_without_method(struct interpreted_frames *frames, struct frame_words words)
{
    bool is_whole = words.method && words.pool_cache && (words.method | words.pool_cache) % 8 == 0 &&
                    words.bytecode > BYTECODE_INDEX_MAX;
    return is_whole ? nameless(frames) : 0;
}

bool interpreted_frames_are_urgent(const struct interpreted_frames *frames)
{
    uint64_t last = frames->unload_count ? frames->change_time : 0;
    if (frames->reuse_time > last)
        last = frames->reuse_time;
    return last && sample_clock_now() < last + URGENT_TIME;
}
