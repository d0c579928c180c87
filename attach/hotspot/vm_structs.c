#include "attach/hotspot/vm_structs.h"

#include <stdio.h>

#include "attach/base/collections.h"
#include "attach/os/symbols/elf_file.h"

#define PAGE 4096
#define CACHED_PAGES_MAX 4096
#define ENTRIES_MAX 8192
#define TEXT_MAX 128

struct named {
    char *key;
    int64_t value;
};

/* One of the exported arrays. Types and constants are read only if someone asks. */
struct exported_table {
    uint64_t entries, stride;
    uint64_t name, value;
    struct named *by_name;
};

struct vm_structs {
    const struct jvm_memory *memory;
    struct named *fields, *flags;
    struct exported_table types, constants;
    struct {
        uint64_t key;
        char *value;
    } * pages; /* of memory that does not change: the tables and their strings */
};

/* Points at address in the cache, where the bytes up to the end of the page can be read. */
static const char *cached(struct vm_structs *structs, uint64_t address)
{
    uint64_t start = address - address % PAGE;
    char *page = hmget(structs->pages, start);
    if (!page && hmlen(structs->pages) < CACHED_PAGES_MAX) {
        page = must_realloc(NULL, PAGE);
        if (!jvm_read(structs->memory, start, page, PAGE))
            memset(page, 0, PAGE);
        hmput(structs->pages, start, page);
    }
    return page ? page + address % PAGE : NULL;
}

static uint64_t constant_number(struct vm_structs *structs, uint64_t address, size_t size)
{
    uint64_t number = 0;
    const char *bytes = address % size == 0 ? cached(structs, address) : NULL;
    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

void vm_read_text(struct vm_structs *structs, uint64_t address, char *out, size_t room)
{
    size_t size = 0;
    for (const char *at = NULL; size + 1 < room; size++, at++) {
        if (size == 0 || (address + size) % PAGE == 0)
            at = cached(structs, address + size);
        if (!at || !*at)
            break;
        out[size] = *at;
    }
    out[size] = '\0';
}

static bool read_name(struct vm_structs *structs, uint64_t pointer_address, char *out)
{
    vm_read_text(structs, constant_number(structs, pointer_address, 8), out, TEXT_MAX);
    return *out;
}

struct exports {
    struct vm_structs *structs;
    struct elf_file file;
    uint64_t base;
};

static uint64_t exported(const struct exports *exports, const char *table, const char *suffix)
{
    char name[TEXT_MAX];
    snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, suffix);
    uint64_t offset = elf_file_export(&exports->file, name);
    return offset ? jvm_read_number(exports->structs->memory, exports->base, (int64_t)offset, 8) : 0;
}

static void load_fields(struct vm_structs *structs, const struct exports *exports)
{
    uint64_t entry = exported(exports, "Struct", "s"),
             stride = exported(exports, "Struct", "EntryArrayStride"),
             owner = exported(exports, "Struct", "EntryTypeNameOffset"),
             field = exported(exports, "Struct", "EntryFieldNameOffset"),
             is_static = exported(exports, "Struct", "EntryIsStaticOffset"),
             offset = exported(exports, "Struct", "EntryOffsetOffset"),
             address = exported(exports, "Struct", "EntryAddressOffset");
    char name[2 * TEXT_MAX + 2];
    for (int i = 0; i < ENTRIES_MAX && read_name(structs, entry + owner, name); i++, entry += stride) {
        read_name(structs, entry + field, stpcpy(name + strlen(name), "::"));
        uint64_t where = constant_number(structs, entry + is_static, 4) ? address : offset;
        shput(structs->fields, name, (int64_t)constant_number(structs, entry + where, 8));
    }
}

static struct exported_table find_table(const struct exports *exports, const char *table, const char *name,
                                        const char *value)
{
    return (struct exported_table){ exported(exports, table, "s"),
                                    exported(exports, table, "EntryArrayStride"),
                                    exported(exports, table, name), exported(exports, table, value), NULL };
}

struct vm_structs *vm_structs_load(const struct jvm_memory *memory, int libjvm, uint64_t base)
{
    struct vm_structs *structs = must_calloc(1, sizeof(*structs));
    struct exports exports = { .structs = structs, .base = base };
    structs->memory = memory;
    sh_new_arena(structs->fields);
    if (elf_file_open(&exports.file, libjvm) == 0 && gelf_getclass(exports.file.elf) == ELFCLASS64) {
        load_fields(structs, &exports);
        structs->types = find_table(&exports, "Type", "EntryTypeNameOffset", "EntrySizeOffset");
        structs->constants = find_table(&exports, "IntConstant", "EntryNameOffset", "EntryValueOffset");
    }
    elf_file_close(&exports.file);
    if (shlen(structs->fields) > 0)
        return structs;
    vm_structs_free(structs);
    return NULL;
}

void vm_structs_trim(struct vm_structs *structs)
{
    for (size_t i = 0; i < hmlenu(structs->pages); i++)
        free(structs->pages[i].value);
    hmfree(structs->pages);
}

void vm_structs_free(struct vm_structs *structs)
{
    if (!structs)
        return;
    vm_structs_trim(structs);
    shfree(structs->fields);
    shfree(structs->flags);
    shfree(structs->types.by_name);
    shfree(structs->constants.by_name);
    free(structs);
}

/* Types have a 64-bit size and constants a 32-bit value; the low half serves for both. */
static int64_t look_up(struct vm_structs *structs, struct exported_table *table, const char *wanted,
                       int64_t fallback)
{
    if (!table->by_name) {
        sh_new_arena(table->by_name);
        char name[TEXT_MAX];
        uint64_t entry = table->entries;
        for (int i = 0; i < ENTRIES_MAX && read_name(structs, entry + table->name, name);
             i++, entry += table->stride)
            shput(table->by_name, name, (int32_t)constant_number(structs, entry + table->value, 4));
    }
    const struct named *found = shgetp_null(table->by_name, wanted);
    return found ? found->value : fallback;
}

int64_t vm_field(struct vm_structs *structs, const char *name)
{
    const struct named *found = shgetp_null(structs->fields, name);
    return found ? found->value : VM_MISSING;
}

int64_t vm_type_size(struct vm_structs *structs, const char *name)
{
    return look_up(structs, &structs->types, name, VM_MISSING);
}

int64_t vm_constant(struct vm_structs *structs, const char *name, int64_t fallback)
{
    return look_up(structs, &structs->constants, name, fallback);
}

static int64_t flag_field(struct vm_structs *structs, const char *type, const char *field)
{
    char name[TEXT_MAX];
    snprintf(name, sizeof(name), "%s::%s", type, field);
    return vm_field(structs, name);
}

static void load_flags(struct vm_structs *structs)
{
    const char *type = vm_field(structs, "Flag::flags") == VM_MISSING ? "JVMFlag" : "Flag"; /* JDK 8 */
    uint64_t flag = jvm_read_number(structs->memory, 0, flag_field(structs, type, "flags"), 8),
             count = jvm_read_number(structs->memory, 0, flag_field(structs, type, "numFlags"), 8),
             name_offset = (uint64_t)flag_field(structs, type, "_name"),
             address_offset = (uint64_t)flag_field(structs, type, "_addr"),
             stride = (uint64_t)vm_type_size(structs, type);
    sh_new_arena(structs->flags);
    char name[TEXT_MAX];
    for (uint64_t i = 0; i < count && i < ENTRIES_MAX; i++, flag += stride)
        if (read_name(structs, flag + name_offset, name))
            shput(structs->flags, name, (int64_t)constant_number(structs, flag + address_offset, 8));
}

uint64_t vm_flag_address(struct vm_structs *structs, const char *name)
{
    if (!structs->flags)
        load_flags(structs);
    const struct named *found = shgetp_null(structs->flags, name);
    return found ? (uint64_t)found->value : 0;
}

int vm_flag(struct vm_structs *structs, const char *name)
{
    uint64_t address = vm_flag_address(structs, name);
    unsigned char value;
    return address && jvm_read(structs->memory, address, &value, 1) ? value != 0 : VM_MISSING;
}
