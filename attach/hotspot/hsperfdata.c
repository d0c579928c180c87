#include "attach/hotspot/hsperfdata.h"

#include <string.h>

#include "attach/base/collections.h"

#include "attach/base/collections.h"

struct prologue {
    unsigned char magic[4];
    uint8_t little_endian, major, minor, accessible;
    uint32_t used, overflow;
    uint64_t time;
    uint32_t first_entry, entry_count;
};

struct entry {
    uint32_t size, name_offset, vector_size;
    char type;
    uint8_t flags, units, variability;
    uint32_t data_offset;
};

_Static_assert(sizeof(struct prologue) == 32 && sizeof(struct entry) == 20, "as in perfMemory.hpp");

struct live_counters live_counters_read(const struct jvm_memory *memory, const struct vm_layout *layout)
{
    uint64_t start = jvm_read_number(memory, 0, layout->counters_start_address, 8),
             size = jvm_read_number(memory, 0, layout->counters_top_address, 8) - start;
    if (!start || size == 0 || size > HSPERFDATA_MAX)
        return (struct live_counters){ 0 };
    char *bytes = must_realloc(NULL, size);
    return (struct live_counters){ start, { bytes, jvm_read(memory, start, bytes, size) ? size : 0 } };
}

static const char *find(const struct hsperfdata *data, const char *name, char type, size_t *room)
{
    struct prologue prologue;
    if (data->size < sizeof(prologue))
        return NULL;
    memcpy(&prologue, data->bytes, sizeof(prologue));
    if (memcmp(prologue.magic, "\xca\xfe\xc0\xc0", 4) != 0 || !prologue.little_endian || prologue.major != 2)
        return NULL;

    size_t at = prologue.first_entry, name_size = strlen(name) + 1;
    for (uint32_t i = 0; i < prologue.entry_count && at + sizeof(struct entry) <= data->size; i++) {
        struct entry entry;
        memcpy(&entry, data->bytes + at, sizeof(entry));
        if (entry.size < sizeof(entry) || entry.size > data->size - at)
            break;
        if (entry.type == type && entry.name_offset + name_size <= entry.size &&
            entry.data_offset < entry.size &&
            memcmp(data->bytes + at + entry.name_offset, name, name_size) == 0) {
            *room = entry.size - entry.data_offset;
            return data->bytes + at + entry.data_offset;
        }
        at += entry.size;
    }
    return NULL;
}

const char *hsperfdata_text(const struct hsperfdata *data, const char *name)
{
    size_t room;
    const char *text = find(data, name, 'B', &room);
    return text && memchr(text, '\0', room) ? text : NULL;
}

size_t hsperfdata_number_offset(const struct hsperfdata *data, const char *name)
{
    size_t room;
    const char *bytes = find(data, name, 'J', &room);
    return bytes && room >= sizeof(int64_t) ? (size_t)(bytes - data->bytes) : 0;
}

int64_t hsperfdata_number(const struct hsperfdata *data, const char *name)
{
    int64_t number = 0;
    size_t offset = hsperfdata_number_offset(data, name);
    if (offset)
        memcpy(&number, data->bytes + offset, sizeof(number));
    return number;
}

uint64_t live_counters_number(const struct live_counters *counters, const char *name)
{
    size_t offset = hsperfdata_number_offset(&counters->copy, name);
    return offset ? counters->start + offset : 0;
}

uint64_t live_counters_text(const struct live_counters *counters, const char *name)
{
    const char *text = hsperfdata_text(&counters->copy, name);
    return text ? counters->start + (uint64_t)(text - counters->copy.bytes) : 0;
}
