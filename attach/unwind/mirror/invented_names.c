#include "attach/unwind/mirror/invented_names.h"

#include "attach/base/collections.h"

#define INVENTED_SIZE 16

/* Each name has room for all lines. Its load covers only those that are known, in steps. */
#define INVENTED_STRIDE ((uint64_t)UINT16_MAX + 1)
#define LINES_STEP 256

/* Returns 0 if key has none yet. */
static uint64_t find_invented(struct invented_names *names, const char *key)
{
    if (!names->addresses)
        sh_new_arena(names->addresses);
    return shget(names->addresses, key);
}

static struct wire_load invent(struct invented_names *names, const char *key, enum code_kind kind)
{
    uint64_t address = INVENTED_START + INVENTED_STRIDE * shlenu(names->addresses);
    shput(names->addresses, key, address);
    return (
        struct wire_load){ .start = address, .size = INVENTED_SIZE, .kind = (uint8_t)kind, .replayed = true };
}

uint64_t invented_address(struct invented_names *names, const char *name, enum code_kind kind)
{
    /* A class can have the name of a method or of a kernel function. No name has a line break. */
    char *key = kind > CODE_MARKER ? must_format("%s\n%d", name, kind) : NULL;
    uint64_t address = find_invented(names, key ? key : name);
    if (!address) {
        struct wire_load load = invent(names, key ? key : name, kind);
        load_draft_submit(load_draft_name(load, name), names->sink, load_sink_last_time(names->sink));
        address = load.start;
    }
    free(key);
    return address;
}

/* The table holds the address of the last line that the load covers. */
uint64_t invented_line(struct invented_names *names, struct load_method method, uint16_t line,
                       enum code_kind kind)
{
    char *key = must_format("%s\n%s\n%s\n%d", method.name, method.file, method.descriptor, kind);
    uint64_t last = find_invented(names, key),
             start = last ? last - last % INVENTED_STRIDE : invent(names, key, kind).start;
    if (start + line > last) {
        struct wire_load load = { start,
                                  (line / LINES_STEP + 1U) * LINES_STEP,
                                  (uint8_t)kind,
                                  .replayed = true,
                                  .flags = LOAD_OF_LINES | LOAD_HAS_DESCRIPTORS,
                                  .method_count = 1 };
        char *draft = load_draft_begin();
        load_draft_add_method(&draft, method);
        load_draft_submit(load_draft_finish(draft, load, NULL, NULL), names->sink,
                          load_sink_last_time(names->sink));
        shput(names->addresses, key, start + load.size - 1);
    }
    free(key);
    return start + line;
}

const char *invented_name(const struct invented_names *names, uint64_t address)
{
    uint64_t index = (address - INVENTED_START) / INVENTED_STRIDE;
    return index < shlenu(names->addresses) ? names->addresses[index].key : UNKNOWN_CODE;
}

void invented_names_clear(struct invented_names *names)
{
    shfree(names->addresses);
}
