#include "agent/native_memory/patching.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/native_memory/allocator_symbols.h"
#include "agent/native_memory/hooks.h"
#include "agent/native_memory/mappings.h"
#include "agent/native_memory/readable.h"
#include "agent/shared/clock.h"

/* Only an array makes .bss longer than this, and reading all of it would make the kernel map it. */
#define BSS_SCAN_MAX ((uintptr_t)16 << 20)

#define LOADER_ATTEMPTS 2000

struct pass {
    bool installs;
    unsigned long long load_count; /* at which all libraries are known to be relocated */
    struct mappings mappings;
    struct hook *hooks[HOOK_COUNT]; /* of the allocators that are loaded now */
    size_t hook_count;
    uintptr_t lowest_target, highest_target;
    bool has_run;
    int rc; /* the first failure */
};

static unsigned long long patched_load_count;

static void note(struct pass *pass, int rc)
{
    if (pass->rc == 0)
        pass->rc = rc;
}

static bool has_headers(const struct dl_phdr_info *library)
{
    return is_readable((uintptr_t)library->dlpi_phdr, library->dlpi_phnum * sizeof(*library->dlpi_phdr));
}

static bool holds(const struct dl_phdr_info *library, uintptr_t address)
{
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static struct hook *hook_with_target(const struct pass *pass, uintptr_t target)
{
    if (target < pass->lowest_target || target > pass->highest_target)
        return NULL;
    for (size_t i = 0; i < pass->hook_count; i++)
        if (hook_target(pass->hooks[i]) == target)
            return pass->hooks[i];
    return NULL;
}

static void add_hook(struct pass *pass, struct hook *hook)
{
    uintptr_t target = hook_target(hook);
    if (hook_with_target(pass, target))
        return;
    pass->hooks[pass->hook_count++] = hook;
    if (target < pass->lowest_target)
        pass->lowest_target = target;
    if (target > pass->highest_target)
        pass->highest_target = target;
}

static int make_hooks(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct pass *pass = context;
    struct definition definitions[DEFINITIONS_MAX];
    size_t count = has_headers(library) ? allocator_symbols_find(library, definitions) : 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t address = library->dlpi_addr + definitions[i].symbol->st_value;
        struct hook *hook = hook_of_stub(address);
        if (!hook && !holds(library, address))
            return -EBUSY;
        if (!hook && !(hook = hook_for(address, definitions[i].signature)))
            return -ENOSPC;
        add_hook(pass, hook);
    }
    return 0;
}

/* The word holds an address less base. */
static void patch_word(struct pass *pass, const uintptr_t *word, uintptr_t base)
{
    uintptr_t value = __atomic_load_n(word, __ATOMIC_RELAXED);
    const struct hook *hook =
        pass->installs ? hook_with_target(pass, base + value) : hook_of_stub(base + value);
    if (!hook)
        return;
    uintptr_t replacement = pass->installs ? hook_stub(hook) : hook_target(hook);
    note(pass, mappings_replace_word(&pass->mappings, (uintptr_t)word, value, replacement - base));
}

static int patch_symbols(struct dl_phdr_info *library, size_t size, void *pass)
{
    (void)size;
    struct definition definitions[DEFINITIONS_MAX];
    size_t count = has_headers(library) ? allocator_symbols_find(library, definitions) : 0;
    for (size_t i = 0; i < count; i++)
        patch_word(pass, (const uintptr_t *)&definitions[i].symbol->st_value, library->dlpi_addr);
    return 0;
}

static void patch_range(struct pass *pass, uintptr_t start, uintptr_t end)
{
    const uintptr_t word_size = sizeof(uintptr_t);
    for (uintptr_t page = (start + word_size - 1) & -word_size; page < end; page = next_page(page)) {
        if (!is_readable(page, word_size))
            continue;
        for (uintptr_t at = page; at < next_page(page) && at + word_size <= end; at += word_size)
            patch_word(pass, (const uintptr_t *)at, 0);
    }
}

static int patch_data(struct dl_phdr_info *library, size_t size, void *pass)
{
    (void)size;
    for (int i = 0, count = has_headers(library) ? library->dlpi_phnum : 0; i < count; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr, limit = segment->p_filesz + BSS_SCAN_MAX;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            patch_range(pass, start, start + (segment->p_memsz < limit ? segment->p_memsz : limit));
    }
    return 0;
}

static int patch_all(struct pass *pass)
{
    if (pass->installs) {
        int rc = dl_iterate_phdr(make_hooks, pass);
        if (rc < 0 || pass->hook_count == 0)
            return rc < 0 ? rc : -ENOTSUP;
    }
    pass->rc = mappings_read(&pass->mappings);
    if (pass->rc == 0) {
        dl_iterate_phdr(patch_symbols, pass);
        dl_iterate_phdr(patch_data, pass);
    }
    mappings_free(&pass->mappings);
    for (size_t i = 0; pass->rc == 0 && i < pass->hook_count; i++)
        pass->hooks[i]->takes_samples = true;
    return pass->rc;
}

/* During this callback glibc neither adds a library nor unmaps one, and keeps out other copies of the agent.
 * musl never unmaps one. Nothing in here may call malloc: an allocator can hold its lock while it waits for
 * the loader's, to take a backtrace. */
static int patch_under_lock(struct dl_phdr_info *first, size_t size, void *context)
{
    (void)size;
    struct pass *pass = context;
    pass->has_run = first->dlpi_adds == pass->load_count;
    if (pass->has_run)
        pass->rc = patch_all(pass);
    return 1;
}

static int read_load_count(struct dl_phdr_info *first, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = first->dlpi_adds;
    return 1;
}

static unsigned long long load_count(void)
{
    unsigned long long count = 0;
    dl_iterate_phdr(read_load_count, &count);
    return count;
}

/* glibc lists a library before it has relocated it and made its RELRO pages read-only. dladdr takes the lock
 * that dlopen holds throughout. So if no library has been added since before that call, all are complete. */
static int run(struct pass *pass)
{
    for (int attempt = 0; attempt < LOADER_ATTEMPTS; attempt++) {
        Dl_info unused;
        pass->load_count = load_count();
        dladdr(hooks, &unused);
        dl_iterate_phdr(patch_under_lock, pass);
        if (pass->has_run)
            return pass->rc;
        clock_sleep(MILLISECOND / 4);
    }
    return -ETIMEDOUT;
}

int patching_install(void)
{
    if (!hook_stubs_exist() || !readable_can_be_probed())
        return -ENOTSUP;
    struct pass pass = { .installs = true, .lowest_target = UINTPTR_MAX };
    int rc = run(&pass);
    patched_load_count = pass.load_count;
    return rc;
}

bool patching_has_new_libraries(void)
{
    return load_count() != patched_load_count;
}

int patching_remove(void)
{
    if (!hooks[0].handler)
        return 0;
    for (int i = 0; i < HOOK_COUNT; i++)
        hooks[i].takes_samples = false;
    return run(&(struct pass){ .installs = false });
}
