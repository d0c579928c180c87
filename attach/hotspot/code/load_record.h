/* The parts of a load record, which describes one piece of code, and the addresses of frames that have no
 * code. Recordings store both. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/wire.h"

/* No process has addresses here. Frames without code of their own (interpreted methods, and the roots of
 * broken stacks) get addresses in the lower half; `report` hands out the upper half. */
#define INVENTED_START ((uint64_t)1 << 56)
#define ALIAS_START (INVENTED_START + ((uint64_t)1 << 40))
#define INVENTED_END (INVENTED_START + ((uint64_t)1 << 41))

/* Stands for generated code of which it is not known what it was. No history names it. */
#define NAMELESS_ADDRESS (ALIAS_START - 16)

#define BROKEN_STACK "[broken stack]"
#define TRUNCATED_STACK "[truncated]"
#define FRAMES_ON_HEAP "[frames on the heap]"
#define UNKNOWN_NATIVE_FRAMES "[unknown native frames]"
#define WAITING_FOR_CPU "[waiting for a CPU]"
#define WAITING_FOR_CARRIER "[waiting for a carrier]"
#define PINNED "[pinned]"
#define PINNED_BY "[pinned by " /* a method and a bracket follow */
#define THROTTLED "[throttled]"
#define AT_SAFEPOINT "[safepoint]"
#define NO_STACK "[no stack]"
#define UNKNOWN_CODE "[unknown Java code]"

/* The payload of a load record whose parts all fit together, or NULL. */
struct wire_load *load_of(const struct wire_head *record);

/* The root's name comes first. */
static inline const char *load_names(const struct wire_load *load)
{
    return (const char *)(load + 1);
}

static inline const struct inline_scope *load_scopes(const struct wire_load *load)
{
    return (const struct inline_scope *)(load_names(load) + load->names_size);
}

static inline const struct inline_range *load_ranges(const struct wire_load *load)
{
    return (const struct inline_range *)(load_scopes(load) + load->scope_count);
}

static inline bool load_is_in_doubt(const struct wire_load *load, struct inline_range range)
{
    return (load->flags & LOAD_MARKS_DOUBT) && range.position == POSITION_IN_DOUBT;
}

/* 0 if unknown. */
static inline uint16_t load_line(const struct wire_load *load, struct inline_range range)
{
    return load_is_in_doubt(load, range) ? 0 : range.position;
}

static inline struct inline_range load_range_at(const struct wire_load *load, uint64_t address)
{
    uint32_t index = inline_range_at(load_ranges(load), load->range_count, address - load->start);
    return index < load->range_count ? load_ranges(load)[index] : (struct inline_range){ 0 };
}

/* The line at which a scope is called in its parent; 0 if unknown. */
static inline uint16_t load_call_line(const struct wire_load *load, uint16_t scope)
{
    const uint16_t *lines = (const uint16_t *)(load_ranges(load) + load->range_count);
    return load->flags & LOAD_HAS_CALL_LINES ? lines[scope] : 0;
}

static inline const char *load_code(const struct wire_load *load)
{
    return (const char *)(load_ranges(load) + load->range_count) + wire_call_lines_size(load);
}

/* The texts are escaped. An unknown file or descriptor is "". */
struct load_method {
    const char *name, *file;
    const char *descriptor; /* as in (ILjava/lang/String;)V */
};

/* An stb array. */
struct load_method *load_methods(const struct wire_load *load);

/* The first of those: the method that was compiled. */
struct load_method load_root(const struct wire_load *load);
