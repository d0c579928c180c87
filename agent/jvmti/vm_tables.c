#include "agent/jvmti/vm_tables.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/jvmti/environment.h"

/* HotSpot's PerfDataPrologue and PerfDataEntry, whose layout jstat relies on. */
struct counters_head {
    uint32_t magic, version, used, overflow;
    uint64_t changed;
    uint32_t first_entry, entry_count;
};

struct counter_entry {
    uint32_t size, name_at, vector_length;
    uint8_t type, flags, unit, variability;
    uint32_t value_at;
};

static uint64_t exported(const char *name)
{
    Dl_info library;
    void *libjvm = dladdr(*agent_jvmti, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!libjvm)
        return 0;
    const uint64_t *value = dlsym(libjvm, name);
    dlclose(libjvm);
    return value ? *value : 0;
}

static const char *text_at(const char *entry, uint64_t offset)
{
    return *(const char *const *)(entry + offset);
}

/* column names the exported offset of one of the words in an entry. */
static const int64_t *field_word(const char *type, const char *field, const char *column)
{
    const char *entry = (const char *)exported("gHotSpotVMStructs");
    uint64_t stride = exported("gHotSpotVMStructEntryArrayStride"),
             type_at = exported("gHotSpotVMStructEntryTypeNameOffset"),
             field_at = exported("gHotSpotVMStructEntryFieldNameOffset");
    for (; entry && stride && text_at(entry, type_at); entry += stride)
        if (strcmp(text_at(entry, type_at), type) == 0 && strcmp(text_at(entry, field_at), field) == 0)
            return (const int64_t *)(entry + exported(column));
    return NULL;
}

int64_t tables_offset_of(const char *type, const char *field)
{
    const int64_t *offset = field_word(type, field, "gHotSpotVMStructEntryOffsetOffset");
    return offset ? *offset : -1;
}

/* Of a static field of 64 bits; 0 if there is none. */
static uint64_t static_value(const char *type, const char *field)
{
    const int64_t *address = field_word(type, field, "gHotSpotVMStructEntryAddressOffset");
    return address && *address ? *(const uint64_t *)*address : 0;
}

static uint64_t size_of(const char *type)
{
    const char *entry = (const char *)exported("gHotSpotVMTypes");
    uint64_t stride = exported("gHotSpotVMTypeEntryArrayStride"),
             type_at = exported("gHotSpotVMTypeEntryTypeNameOffset");
    for (; entry && stride && text_at(entry, type_at); entry += stride)
        if (strcmp(text_at(entry, type_at), type) == 0)
            return *(const uint64_t *)(entry + exported("gHotSpotVMTypeEntrySizeOffset"));
    return 0;
}

const void *tables_flag(const char *name)
{
    const char *flag = (const char *)static_value("JVMFlag", "flags");
    uint64_t size = size_of("JVMFlag"), count = static_value("JVMFlag", "numFlags");
    int64_t name_at = tables_offset_of("JVMFlag", "_name"), value_at = tables_offset_of("JVMFlag", "_addr");
    if (!flag || !size || name_at < 0 || value_at < 0)
        return NULL;
    for (; count-- > 0 && text_at(flag, (uint64_t)name_at); flag += size)
        if (strcmp(text_at(flag, (uint64_t)name_at), name) == 0)
            return text_at(flag, (uint64_t)value_at);
    return NULL;
}

/* The counters lie in a file that others can write to, so only the JVM's own word on their size counts. */
const int64_t *tables_counter(const char *name)
{
    const char *start = (const char *)static_value("PerfMemory", "_start");
    uint64_t size = static_value("PerfMemory", "_capacity"), name_size = strlen(name) + 1;
    if (!start || size < sizeof(struct counters_head))
        return NULL;
    struct counter_entry entry;
    for (uint64_t at = ((const struct counters_head *)start)->first_entry; at + sizeof(entry) <= size;
         at += entry.size) {
        memcpy(&entry, start + at, sizeof(entry));
        uint64_t name_at = at + entry.name_at, value_at = at + entry.value_at;
        if (entry.size == 0 || name_at + name_size > size || value_at + sizeof(int64_t) > size)
            break;
        if (value_at % sizeof(int64_t) == 0 && memcmp(start + name_at, name, name_size) == 0)
            return (const int64_t *)(start + value_at);
    }
    return NULL;
}
