#include "attach/unwind/pinning.h"

#include "attach/hotspot/code/scopes.h"
#include "attach/unwind/java_frames.h"
#include "attach/unwind/mounted_thread.h"

/* A monitor in an interpreted frame is a word for the lock, and then the object. */
#define MONITOR_SIZE (2 * WORD)
#define MONITORS_MAX 1024

/* The monitors lie below the fixed part of the frame. A slot that is free has no object. */
static bool holds_monitor(struct walk *walk, uint64_t fp)
{
    uint64_t end = fp + (uint64_t)(interpreted_bytecode_slot(walk) - 1) * WORD, start, object;
    if (!stack_read(&walk->stack, end, &start))
        return false;
    if ((int64_t)start < 0) /* from JDK 22 it is a distance in words */
        start = fp + start * WORD;
    if (end - start > MONITORS_MAX * MONITOR_SIZE)
        return false;
    for (uint64_t monitor = start; monitor < end; monitor += MONITOR_SIZE)
        if (stack_read(&walk->stack, monitor + WORD, &object) && object)
            return true;
    return false;
}

struct java_frame {
    uint64_t method; /* 0 if it is no Java frame */
    uint64_t fp;     /* of an interpreted one */
    const struct blob *blob;
};

static struct java_frame java_frame_at(struct walk *walk, size_t depth)
{
    uint64_t address = walk->frames[depth];
    struct java_frame frame = { 0 };
    if (address >= INVENTED_START && *invented_name(walk->java->invented, address) != '[') {
        frame.fp = walk->frame_pointers[depth];
        stack_read(&walk->stack, frame.fp + (uint64_t)walk->java->layout.method_slot * WORD, &frame.method);
    } else if (in_code_cache(walk, address)) {
        frame.blob = blob_mirror_find(&walk->java->blobs, address);
        frame.method = frame.blob && frame.blob->is_method ? frame.blob->method : 0;
    }
    return frame;
}

static struct pin pin_of(const struct walk *walk, enum pin_cause cause, size_t depth, uint64_t method)
{
    struct pin pin = { cause, depth };
    if (!method_read_name(walk->java->memory, &walk->java->layout, method, pin.method))
        *pin.method = '\0';
    return pin;
}

/* The method that has locked a monitor in this frame, or 0. */
static uint64_t find_locker(struct walk *walk, struct code_reader *reader, struct java_frame frame,
                            size_t depth)
{
    if (!frame.blob)
        return holds_monitor(walk, frame.fp) ? frame.method : 0;
    return reader ? scopes_find_locker(reader, frame.blob, walk->frames[depth]) : 0;
}

struct pin pinning_find(struct walk *walk, struct code_reader *reader, bool monitors_pin)
{
    const struct mount *mount = mounted_thread_of(walk);
    uint64_t callee = 0, locker;
    bool is_called_from_native = false;
    reader = reader || !mount ? reader : interpreted_frames_reader(&walk->java->interpreted);
    /* A frame that pins cannot have been frozen. */
    for (size_t depth = 0; mount && walk->lacks_registers && depth < mount->thawed_depth; depth++) {
        if (callee && walk->frames[depth] == walk->java->interpreter.call_stub_return) {
            struct pin pin = pin_of(walk, PIN_CLASS_INIT, depth - 1, callee);
            if (strstr(pin.method, ".<clinit>"))
                return pin;
            is_called_from_native = true;
        }
        struct java_frame frame = java_frame_at(walk, depth);
        callee = frame.method;
        if (frame.method && is_called_from_native)
            return pin_of(walk, PIN_NATIVE_CALL, depth, frame.method);
        if (frame.method && monitors_pin && (locker = find_locker(walk, reader, frame, depth)))
            return pin_of(walk, PIN_MONITOR, depth, locker);
    }
    return (struct pin){ PIN_NONE };
}
