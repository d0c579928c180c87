/* The records that the agent sends to perf-java. A recording's history file holds the same records, so the
 * layouts are fixed. They are little-endian, and times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* What Agent_OnAttach returns after answering on the reply socket. HotSpot keeps a list entry for ever for
 * each load that returns 0, so only the first one does. */
#define AGENT_ANSWERED 1000

#define WIRE_RECORD_MAX ((uint32_t)64 << 20)

enum wire_type {
    WIRE_STATUS = 1, /* struct wire_status; ends every answer */
    WIRE_MAP = 2,    /* lines of a map */
    WIRE_LOAD = 3,   /* struct wire_load */
    WIRE_UNLOAD = 4, /* uint64_t start */
    WIRE_END = 5,    /* uint64_t, an enum wire_end */
    WIRE_TICK = 6,   /* nothing: the history is whole up to this time */
    WIRE_SITE = 7,   /* this and the next are in allocation_wire.h */
    WIRE_ALLOCATION = 8,
    WIRE_LOST = 9,           /* uint64_t: that many more samples of allocations found no room */
    WIRE_READING = 10,       /* in allocation_wire.h */
    WIRE_NATIVE_SAMPLE = 11, /* this and the next two are in native_memory_wire.h */
    WIRE_NATIVE_FREES = 12,
    WIRE_NATIVE_LOST = 13,
    WIRE_LIVE_FATES = 14, /* in allocation_wire.h */
    WIRE_LIVE_LOST = 15,  /* as WIRE_LOST, for `live` */
};

enum wire_end {
    END_FINISHED = 0, /* the recording ended first */
    END_JVM_EXIT = 1,
    END_STOPPED = 2,  /* by `perf-java stop`, or by another version of the agent */
    END_OVERFLOW = 3, /* the agent ran out of buffer */
    END_LIMIT = 4,    /* the file reached its size limit */
    END_REFUSED = 5,  /* the JVM refused the agent its events */
    END_CUT = 6,      /* never stored: the file ends without an end record */
};

struct wire_head {
    uint32_t checksum; /* in files only: CRC-32 of the rest of the record */
    uint32_t size;     /* of the payload, which is then padded to 8 bytes */
    uint32_t type;
    uint32_t reserved;
    uint64_t time;
};

#define HIGHEST_TIER 4
#define UNKNOWN_METHOD "[unknown method]"

/* From the third on, these are at invented addresses only. */
enum code_kind {
    CODE_STUB,
    CODE_COMPILED,
    CODE_INTERPRETED,
    CODE_MARKER,
    CODE_KERNEL,
    CODE_CLASS,
    CODE_KIND_COUNT
};

enum {
    LOAD_HAS_CALL_LINES = 1,
    LOAD_OF_LINES = 2,    /* at invented addresses: each stands for the line that is its offset */
    LOAD_MARKS_DOUBT = 4, /* a range can have POSITION_IN_DOUBT as its line */
    LOAD_HAS_DESCRIPTORS = 8,
};

/* Followed by NAME NUL FILE NUL for each method (the root first), with LOAD_HAS_DESCRIPTORS each then by
 * DESCRIPTOR NUL, padded to 4 bytes; the scopes and ranges of inlining.h; with LOAD_HAS_CALL_LINES, its calls
 * as lines; and the machine code. */
struct wire_load {
    uint64_t start;
    uint32_t size;
    uint8_t kind;
    uint8_t tier;     /* 1 to 3 for C1, 4 for C2, 0 if unknown or neither */
    uint8_t replayed; /* the code was there before the history began */
    uint8_t flags;
    uint32_t names_size;
    uint16_t method_count, scope_count;
    uint32_t range_count;
    uint32_t code_size;
};

#define REMEDY_SEPARATOR "; "

/* May grow at its end only: perf-java also asks agents of other versions. */
struct wire_status {
    int32_t error; /* 0 or an errno, explained in message */
    uint8_t active, inline_ranges;
    uint16_t recordings;
    uint64_t methods, stubs;
    uint64_t memory, memory_cap;
    uint64_t dropped_code, dropped_inlining;
    uint64_t interval_ms;
    char message[512];        /* the cause, and then any remedy */
    uint16_t cause_size;      /* if not 0, the remedy follows these bytes and REMEDY_SEPARATOR */
    bool write_failed;        /* the error is that of writing the map's file */
    uint8_t is_without_jvmti; /* no request has needed an environment yet */
};

_Static_assert(sizeof(struct wire_head) == 24, "stored in recordings");
_Static_assert(sizeof(struct wire_load) == 32, "stored in recordings");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored in recordings");

/* remedy may be NULL. */
static inline void wire_status_explain(struct wire_status *status, const char *cause, const char *remedy)
{
    snprintf(status->message, sizeof(status->message), "%s%s%s", cause, remedy ? REMEDY_SEPARATOR : "",
             remedy ? remedy : "");
    status->cause_size = remedy ? (uint16_t)strlen(cause) : 0;
}

/* Padded to 4 bytes. */
static inline uint32_t wire_call_lines_size(const struct wire_load *load)
{
    return load->flags & LOAD_HAS_CALL_LINES ? (load->scope_count + 1U) / 2 * 4 : 0;
}

static inline uint64_t wire_record_size(uint32_t payload_size)
{
    return sizeof(struct wire_head) + (((uint64_t)payload_size + 7) & ~(uint64_t)7);
}
