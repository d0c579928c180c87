#include "attach/unwind/interpreted_frames.h"

#include "agent/shared/clock.h"
#include "agent/shared/hash_set.h"
#include "attach/hotspot/methods.h"

/* Concurrent collectors unload classes some time after they count the collection, so names also expire. */
#define NAME_LIFETIME (500 * MILLISECOND)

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
    if (time > frames->generation_time) { /* one reading serves all the samples that were waiting by then */
        frames->generation_time = sample_clock_now();
        frames->generation = methods_generation(frames->memory, frames->layout);
    }
    struct known_method *known = &frames->methods[hash_slot(method, KNOWN_METHOD_BITS)];
    bool is_known = known->method == method;
    if (is_known && known->generation == frames->generation && time < known->checked + NAME_LIFETIME)
        return known->address;

    /* If the class has gone since the sample, or the whole JVM, the last name is still the right one. */
    uint64_t address = look_up(frames, method);
    if (address)
        *known = (struct known_method){ method, address, time, frames->generation };
    return address || is_known ? known->address : 0;
}
