#include "agent/native_memory/allocator_symbols.h"

#include <string.h>

#include "agent/native_memory/readable.h"

#define LONGEST_NAME 64

/* Each list of these ends with an empty one. */
struct suffix {
    const char *text;
    enum signature signature;
};

static const struct suffix c_functions[] = {
    { "malloc", LIKE_MALLOC },
    { "valloc", LIKE_MALLOC },
    { "pvalloc", LIKE_MALLOC },
    { "calloc", LIKE_CALLOC },
    { "memalign", LIKE_MEMALIGN },
    { "aligned_alloc", LIKE_MEMALIGN },
    { "posix_memalign", LIKE_POSIX_MEMALIGN },
    { "realloc", LIKE_REALLOC },
    { "reallocarray", LIKE_REALLOCARRAY },
    { "free", LIKE_FREE },
    { "cfree", LIKE_FREE },
    { "free_sized", LIKE_FREE },
    { "free_aligned_sized", LIKE_FREE },
    /* jemalloc's */
    { "mallocx", LIKE_MALLOC },
    { "rallocx", LIKE_REALLOC },
    { "xallocx", LIKE_XALLOCX },
    { "dallocx", LIKE_FREE },
    { "sdallocx", LIKE_FREE },
    /* tcmalloc's */
    { "malloc_skip_new_handler", LIKE_MALLOC },
    { NULL },
};

static const struct suffix new_forms[] = {
    { "", LIKE_MALLOC },
    { "RKSt9nothrow_t", LIKE_MALLOC },
    { "St11align_val_t", LIKE_MALLOC },
    { "St11align_val_tRKSt9nothrow_t", LIKE_MALLOC },
    { NULL },
};

static const struct suffix delete_forms[] = {
    { "", LIKE_FREE },
    { "m", LIKE_FREE },
    { "RKSt9nothrow_t", LIKE_FREE },
    { "St11align_val_t", LIKE_FREE },
    { "mSt11align_val_t", LIKE_FREE },
    { "St11align_val_tRKSt9nothrow_t", LIKE_FREE },
    { NULL },
};

static const struct suffix tc_new_forms[] = {
    { "", LIKE_MALLOC },
    { "_nothrow", LIKE_MALLOC },
    { "_aligned", LIKE_MALLOC },
    { "_aligned_nothrow", LIKE_MALLOC },
    { NULL },
};

static const struct suffix tc_delete_forms[] = {
    { "", LIKE_FREE },
    { "_sized", LIKE_FREE },
    { "_nothrow", LIKE_FREE },
    { "_aligned", LIKE_FREE },
    { "_sized_aligned", LIKE_FREE },
    { "_aligned_nothrow", LIKE_FREE },
    { NULL },
};

static const struct family {
    const char *prefix;
    const struct suffix *suffixes;
} families[] = {
    { "", c_functions },
    { "__libc_", c_functions },
    { "je_", c_functions },
    { "tc_", c_functions },
    { "_Znwm", new_forms },
    { "_Znam", new_forms },
    { "_ZdlPv", delete_forms },
    { "_ZdaPv", delete_forms },
    { "tc_new", tc_new_forms },
    { "tc_newarray", tc_new_forms },
    { "tc_delete", tc_delete_forms },
    { "tc_deletearray", tc_delete_forms },
    { NULL },
};

/* The tables are mapped from a file, which may have been cut short or overwritten since it was loaded. So
 * every read is probed first. */
struct search {
    uintptr_t symbols, names, gnu_hash, sysv_hash;
    struct definition *definitions;
    size_t count;
    bool has_failed;
};

static uint32_t word_at(struct search *search, uintptr_t table, size_t index)
{
    uintptr_t address = table + index * sizeof(uint32_t);
    search->has_failed = search->has_failed || !is_readable(address, sizeof(uint32_t));
    return search->has_failed ? 0 : *(const uint32_t *)address;
}

/* A name can be defined several times, in different versions. */
static void consider(struct search *search, uint32_t index, const char *name, enum signature signature)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)search->symbols + index;
    size_t size = strlen(name) + 1;
    if (!is_readable((uintptr_t)symbol, sizeof(*symbol)) || symbol->st_shndx == SHN_UNDEF ||
        !is_readable(search->names + symbol->st_name, size) ||
        memcmp((const char *)search->names + symbol->st_name, name, size) != 0)
        return;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || search->count == DEFINITIONS_MAX)
        search->has_failed = true;
    else
        search->definitions[search->count++] = (struct definition){ symbol, signature };
}

static void look_up_gnu(struct search *search, const char *name, enum signature signature)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    uintptr_t table = search->gnu_hash;
    uint32_t bucket_count = word_at(search, table, 0), first_symbol = word_at(search, table, 1);
    size_t buckets = 4 + word_at(search, table, 2) * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    uint32_t index = bucket_count ? word_at(search, table, buckets + hash % bucket_count) : 0;
    for (uint32_t link = 0; index && !(link & 1) && !search->has_failed; index++) {
        link = word_at(search, table, buckets + bucket_count + index - first_symbol);
        if ((link | 1) == (hash | 1))
            consider(search, index, name, signature);
    }
}

static void look_up_sysv(struct search *search, const char *name, enum signature signature)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (uint8_t)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uintptr_t table = search->sysv_hash;
    uint32_t bucket_count = word_at(search, table, 0), steps_left = word_at(search, table, 1);
    uint32_t index = bucket_count ? word_at(search, table, 2 + (size_t)(hash % bucket_count)) : 0;
    for (; index && steps_left > 0; steps_left--) {
        consider(search, index, name, signature);
        index = word_at(search, table, 2 + (size_t)bucket_count + index);
    }
}

static void look_up(struct search *search, const char *prefix, struct suffix suffix)
{
    char name[LONGEST_NAME];
    stpcpy(stpcpy(name, prefix), suffix.text);
    (search->gnu_hash ? look_up_gnu : look_up_sysv)(search, name, suffix.signature);
}

static void read_dynamic_section(struct search *search, uintptr_t base, const ElfW(Phdr) * segment)
{
    const ElfW(Dyn) *entries = (const ElfW(Dyn) *)(base + segment->p_vaddr);
    if (!is_readable((uintptr_t)entries, segment->p_memsz))
        return;
    for (size_t i = 0; i < segment->p_memsz / sizeof(*entries) && entries[i].d_tag != DT_NULL; i++) {
        /* glibc has mostly added the base to these, and musl has not. */
        uintptr_t address = entries[i].d_un.d_ptr + (entries[i].d_un.d_ptr < base ? base : 0);
        if (entries[i].d_tag == DT_SYMTAB)
            search->symbols = address;
        else if (entries[i].d_tag == DT_STRTAB)
            search->names = address;
        else if (entries[i].d_tag == DT_GNU_HASH)
            search->gnu_hash = address;
        else if (entries[i].d_tag == DT_HASH)
            search->sysv_hash = address;
    }
}

static bool defines_free(struct search search)
{
    for (const struct family *family = families; family->suffixes == c_functions; family++)
        look_up(&search, family->prefix, (struct suffix){ "free", LIKE_FREE });
    return search.count > 0;
}

size_t allocator_symbols_find(const struct dl_phdr_info *library, struct definition *definitions)
{
    struct search search = { .definitions = definitions };
    for (int i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_DYNAMIC)
            read_dynamic_section(&search, library->dlpi_addr, &library->dlpi_phdr[i]);
    if (!search.symbols || !search.names || !(search.gnu_hash || search.sysv_hash) || !defines_free(search))
        return 0;
    for (const struct family *family = families; family->prefix; family++)
        for (const struct suffix *suffix = family->suffixes; suffix->text; suffix++)
            look_up(&search, family->prefix, *suffix);
    return search.has_failed ? 0 : search.count;
}
