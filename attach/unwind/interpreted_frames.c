#include "attach/unwind/interpreted_frames.h"

#include "agent/shared/clock.h"
#include "agent/shared/hash_set.h"
#include "attach/hotspot/methods.h"

/* Without the count of unloaded classes: concurrent collectors unload some time after they count the
 * collection. */
#define NAME_LIFETIME (500 * MILLISECOND)

#define URGENT_TIME (SECOND / 2)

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

static uint64_t look_up(struct interpreted_frames *frames, uint64_t method)
{
    char name[JAVA_NAME_MAX + 1];
    return method_read_name(frames->memory, frames->layout, method, name)
               ? history_invent_address(frames->history, name, CODE_INTERPRETED)
               : 0;
}

uint64_t interpreted_frame_address(struct interpreted_frames *frames, uint64_t method, uint64_t time)
{
    if (method == 0 || method % 8 != 0)
        return 0;
    if (time > frames->generation_time) /* one reading serves all the samples that were waiting by then */
        read_generation(frames);
    struct known_method *known = &frames->methods[hash_slot(method, KNOWN_METHOD_BITS)];
    bool is_known = known->method == method;
    if (is_known && known->generation == frames->generation && time >= frames->change_time &&
        (frames->unload_count || time < known->checked + NAME_LIFETIME))
        return known->address;

    /* If the class has gone since the sample, or the whole JVM, the last name is still the right one. */
    uint64_t address = look_up(frames, method);
    if (!address)
        return is_known ? known->address : 0;
    read_generation(frames);
    if (time >= frames->change_time) {
        *known = (struct known_method){ method, address, time, frames->generation };
        return address;
    }

    /* Classes were unloaded since the sample, so this may be what is left of its method, or another one. Most
     * collections unload nothing, so without the count only a change of name raises that doubt. */
    bool is_sure = is_known ? known->address == address : !frames->unload_count;
    return is_sure ? address : history_invent_address(frames->history, "Interpreter", CODE_INTERPRETED);
}

bool interpreted_frames_are_urgent(const struct interpreted_frames *frames)
{
    return frames->unload_count && frames->change_time &&
           sample_clock_now() < frames->change_time + URGENT_TIME;
}
