#include "attach/unwind/interpreted_frames.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/methods.h"

#define METHODS_MAX 200000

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
    if (time != frames->generation_time) {
        frames->generation_time = time;
        frames->generation = methods_generation(frames->memory, frames->layout);
    }
    struct known_method known = hmget(frames->methods, method);
    if (known.address && known.generation == frames->generation && time < known.checked + NAME_LIFETIME)
        return known.address;

    /* If the class has gone since the sample, or the whole JVM, the last name is still the right one. */
    uint64_t address = look_up(frames, method);
    known = (struct known_method){ address ? address : known.address, time, frames->generation };
    if (hmlen(frames->methods) >= METHODS_MAX)
        hmfree(frames->methods);
    if (address)
        hmput(frames->methods, method, known);
    return known.address;
}

void interpreted_frames_free(struct interpreted_frames *frames)
{
    hmfree(frames->methods);
}
