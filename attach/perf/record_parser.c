#include "attach/perf/record_parser.h"

#include <sys/mman.h>

#include "attach/base/collections.h"
#include "attach/os/symbols/kernel.h"

/* Newer than some of the kernel headers that we build with. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_HW_INDEX (1U << 17)
#define MISC_MMAP_BUILD_ID (1U << 14)
#define BRANCH_COUNTERS (1U << 19)

struct cursor {
    uint64_t *at, *end;
    bool overrun;
};

static uint64_t *take(struct cursor *cursor, uint64_t words)
{
    if (cursor->overrun || words > (uint64_t)(cursor->end - cursor->at)) {
        cursor->overrun = true;
        return NULL;
    }
    cursor->at += words;
    return cursor->at - words;
}

static uint64_t take_value(struct cursor *cursor)
{
    const uint64_t *word = take(cursor, 1);
    return word ? *word : 0;
}

/* No count in a record can be larger than the record, which also keeps products from overflowing. */
static uint64_t take_count(struct cursor *cursor)
{
    uint64_t count = take_value(cursor);
    cursor->overrun |= count > UINT16_MAX;
    return cursor->overrun ? 0 : count;
}

static unsigned count_of(uint64_t bits, uint64_t mask)
{
    return (unsigned)__builtin_popcountll(bits & mask);
}

static const struct perf_event_attr *attr_with_id(struct perf_header *header, uint64_t id)
{
    ptrdiff_t found = hmgeti(header->event_by_id, id);
    return &header->events[found < 0 ? 0 : header->event_by_id[found].value].attr;
}

/* perf gives all its events the id in one place, so the first event's layout is enough to find it. */
static const struct perf_event_attr *attr_of_sample(struct perf_header *header, struct cursor cursor)
{
    uint64_t type = header->events[0].attr.sample_type;
    if (arrlen(header->events) == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return &header->events[0].attr;
    if (!(type & PERF_SAMPLE_IDENTIFIER))
        take(&cursor, count_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    return attr_with_id(header, take_value(&cursor));
}

static void skip_counter_values(struct cursor *cursor, uint64_t format)
{
    uint64_t counters = format & PERF_FORMAT_GROUP ? take_count(cursor) : 1;
    take(cursor, count_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING) +
                     counters * (1 + count_of(format, PERF_FORMAT_ID | FORMAT_LOST)));
}

static void skip_raw_and_branches(struct cursor *cursor, const struct perf_event_attr *attr)
{
    if (attr->sample_type & PERF_SAMPLE_RAW)
        take(cursor, ((uint64_t)(uint32_t)take_value(cursor) + 3) / 8); /* four bytes share the size's word */
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
        uint64_t branches = take_count(cursor);
        take(cursor, count_of(attr->branch_sample_type, BRANCH_HW_INDEX) +
                         branches * (3 + count_of(attr->branch_sample_type, BRANCH_COUNTERS)));
    }
}

static void take_user_part(struct cursor *cursor, struct perf_sample *sample)
{
    sample->user_part = cursor->at;
    uint64_t abi =
        sample->attr->sample_type & PERF_SAMPLE_REGS_USER ? take_value(cursor) : PERF_SAMPLE_REGS_ABI_NONE;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        const uint64_t *registers = take(cursor, count_of(sample->attr->sample_regs_user, UINT64_MAX));
        sample->registers = abi == PERF_SAMPLE_REGS_ABI_64 ? registers : NULL;
    }
    uint64_t room = sample->attr->sample_type & PERF_SAMPLE_STACK_USER ? take_count(cursor) : 0;
    if (room > 0) {
        sample->stack = (const char *)take(cursor, room / 8);
        sample->stack_size = take_value(cursor);
        cursor->overrun |= sample->stack_size > room / 8 * 8;
    }
    sample->user_part_end = cursor->at;
}

bool perf_parse_sample(struct perf_header *header, const struct perf_event_header *record,
                       struct perf_sample *sample)
{
    if (record->type != PERF_RECORD_SAMPLE || !header->events)
        return false;
    struct cursor cursor = { (uint64_t *)(record + 1), (uint64_t *)record + record->size / 8 };
    *sample = (struct perf_sample){ .attr = attr_of_sample(header, cursor) };
    uint64_t type = sample->attr->sample_type;
    take(&cursor, count_of(type, PERF_SAMPLE_IDENTIFIER));
    sample->ip = type & PERF_SAMPLE_IP ? take(&cursor, 1) : NULL;
    uint64_t ids = type & PERF_SAMPLE_TID ? take_value(&cursor) : 0;
    sample->pid = (pid_t)(uint32_t)ids;
    sample->tid = (pid_t)(ids >> 32);
    sample->time = type & PERF_SAMPLE_TIME ? take_value(&cursor) : 0;
    sample->address = type & PERF_SAMPLE_ADDR ? take_value(&cursor) : 0;
    take(&cursor, count_of(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    sample->stored_period = type & PERF_SAMPLE_PERIOD ? take(&cursor, 1) : NULL;
    sample->period = sample->stored_period ? *sample->stored_period
                     : sample->attr->freq  ? 1
                                           : sample->attr->sample_period;
    sample->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    if (type & PERF_SAMPLE_READ)
        skip_counter_values(&cursor, sample->attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_size = take_count(&cursor);
        sample->chain = take(&cursor, sample->chain_size);
    }
    skip_raw_and_branches(&cursor, sample->attr);
    take_user_part(&cursor, sample);
    return !cursor.overrun;
}

struct perf_event_header *perf_copy_sample(const struct perf_event_header *record,
                                           const struct perf_sample *sample)
{
    const char *start = (const char *)record, *end = start + record->size;
    uint64_t room = sample->stack_size / 8 * 8 + 8;
    const char *rest = sample->stack ? (const char *)(sample->user_part_end - 1) : end;
    bool shrinks = sample->stack && room < (size_t)(rest - sample->stack);
    size_t kept = (size_t)((shrinks ? sample->stack + room : rest) - start),
           size = kept + (size_t)(end - rest);
    char *copy = must_realloc(NULL, size);
    memcpy(mempcpy(copy, start, kept), rest, (size_t)(end - rest));
    if (shrinks)
        memcpy(copy + (sample->stack - start) - sizeof(room), &room, sizeof(room));
    ((struct perf_event_header *)copy)->size = (uint16_t)size;
    return (struct perf_event_header *)copy;
}

size_t perf_trailer_size(const struct perf_event_attr *attr)
{
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    return attr->sample_id_all ? sizeof(uint64_t) * count_of(attr->sample_type, fields) : 0;
}

uint64_t perf_record_time(struct perf_header *header, const struct perf_event_header *record)
{
    if (!header->events || record->type >= PERF_RECORD_ATTR || record->size < 2 * sizeof(uint64_t))
        return 0;
    const uint64_t *end = (const uint64_t *)record + record->size / 8;
    const struct perf_event_attr *attr = &header->events[0].attr;
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        attr = attr_with_id(header, end[-1]);
    size_t size = perf_trailer_size(attr);
    if (size == 0 || size + sizeof(*record) > record->size || !(attr->sample_type & PERF_SAMPLE_TIME))
        return 0;
    return (end - size / 8)[count_of(attr->sample_type, PERF_SAMPLE_TID)];
}

/* The string at offset, if it ends within the record. */
static const char *text_at(const struct perf_event_header *record, size_t offset)
{
    const char *text = (const char *)record + offset;
    return offset < record->size && memchr(text, '\0', record->size - offset) ? text : NULL;
}

struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
};

/* What PERF_RECORD_MMAP2 has more. */
struct mapping_details {
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t id_size, reserved[3], id[20];
        };
    };
    uint32_t protection, flags;
};

static size_t path_offset(const struct perf_event_header *record)
{
    return sizeof(struct mapping_record) +
           (record->type == PERF_RECORD_MMAP2 ? sizeof(struct mapping_details) : 0);
}

static bool parse_mapping(const struct perf_event_header *record, uint16_t mode, struct perf_mapping *mapping)
{
    if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
        (record->misc & PERF_RECORD_MISC_MMAP_DATA) || (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != mode)
        return false;
    const char *path = text_at(record, path_offset(record));
    if (!path)
        return false;
    const struct mapping_record *fields = (const struct mapping_record *)record;
    const struct mapping_details *details = (const struct mapping_details *)(fields + 1);
    *mapping = (struct perf_mapping){ (pid_t)fields->pid, fields->start, fields->start + fields->size,
                                      fields->offset, path };
    mapping->generated = strcmp(path, "//anon") == 0 || strncmp(path, "/anon_hugepage", 14) == 0 ||
                         strncmp(path, "/dev/zero", 9) == 0 || strncmp(path, "/SYSV", 5) == 0;
    if (record->type == PERF_RECORD_MMAP2 && !(record->misc & MISC_MMAP_BUILD_ID))
        mapping->inode = details->inode;
    else if (record->type == PERF_RECORD_MMAP2 && details->id_size <= sizeof(details->id))
        memcpy(mapping->id.bytes, details->id, mapping->id.size = details->id_size);
    return true;
}

bool perf_parse_mapping(const struct perf_event_header *record, struct perf_mapping *mapping)
{
    return parse_mapping(record, PERF_RECORD_MISC_USER, mapping);
}

bool perf_parse_kernel_mapping(const struct perf_event_header *record, struct perf_mapping *mapping)
{
    return parse_mapping(record, PERF_RECORD_MISC_KERNEL, mapping) &&
           strncmp(mapping->path, KERNEL_FILE, strlen(KERNEL_FILE)) == 0;
}

static size_t padded_size(const char *text)
{
    return (strlen(text) + 8) & ~(size_t)7;
}

bool perf_alter_mapping(const struct perf_event_header *record, const struct perf_mapping *mapping,
                        struct perf_event_header *out)
{
    size_t offset = path_offset(record), old_end = offset + padded_size((const char *)record + offset),
           new_end = offset + padded_size(mapping->path);
    if (old_end > record->size || new_end + record->size - old_end > PERF_RECORD_SIZE_MAX)
        return false;
    memcpy(out, record, offset);
    strncpy((char *)out + offset, mapping->path, new_end - offset);
    memcpy((char *)out + new_end, (const char *)record + old_end, record->size - old_end);
    struct mapping_record *fields = (struct mapping_record *)out;
    fields->header.size = (uint16_t)(new_end + record->size - old_end);
    fields->start = mapping->start;
    fields->size = mapping->end - mapping->start;
    fields->offset = mapping->offset;
    if (fields->pid != (uint32_t)mapping->pid)
        fields->pid = fields->tid = (uint32_t)mapping->pid;
    if (record->type == PERF_RECORD_MMAP2 && strcmp(mapping->path, (const char *)record + offset) != 0) {
        out->misc &= (uint16_t)~MISC_MMAP_BUILD_ID;
        *(struct mapping_details *)(fields + 1) =
            (struct mapping_details){ .protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE };
    }
    return true;
}

const struct perf_task *perf_parse_task(const struct perf_event_header *record, uint32_t type)
{
    return record->type == type && record->size >= sizeof(*record) + sizeof(struct perf_task)
               ? (const struct perf_task *)(record + 1)
               : NULL;
}

const char *perf_parse_thread_name(const struct perf_event_header *record, pid_t *tid)
{
    const char *name =
        record->type == PERF_RECORD_COMM ? text_at(record, sizeof(*record) + 2 * sizeof(uint32_t)) : NULL;
    if (name)
        *tid = ((const pid_t *)(record + 1))[1];
    return name;
}

uint64_t perf_parse_lost(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_LOST && record->size >= 3 * sizeof(uint64_t)
               ? ((const uint64_t *)record)[2]
               : 0;
}
