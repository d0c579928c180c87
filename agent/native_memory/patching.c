#include "agent/native_memory/patching.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/native_memory/allocator_symbols.h"
#include "agent/native_memory/forks.h"
#include "agent/native_memory/hooks.h"
#include "agent/native_memory/mappings.h"
#include "agent/native_memory/readable.h"
#include "agent/shared/clock.h"

/* Only an array makes .bss longer than this, and reading all of it would make the kernel map it. */
#define BSS_SCAN_MAX ((uintptr_t)16 << 20)

#define LOADER_ATTEMPTS 2000

/* One attempt to put all hooks in, or to take them out. */
struct pass {
    bool installs;
    unsigned long long load_count; /* at which all libraries are known to be relocated */
    size_t library_count;          /* of those that were loaded before the mappings were read */
    size_t visited_count;
    struct mappings mappings;
    struct hook *hooks[HOOK_COUNT]; /* of the allocators that are loaded now */
    size_t hook_count;
    uintptr_t lowest_target, highest_target;
    bool is_complete; /* no library has come in between */
    int rc;           /* the first failure */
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

static int count_library(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)library;
    (void)size;
    ++*(size_t *)count;
    return 0;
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

/* The word holds an offset from base: a symbol's from its library, and a pointer's from 0. */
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

/* musl goes on loading libraries during a pass, and lists them last. The mappings may show such a library
 * half loaded, with other protections than it has now. So it must not be touched before the next pass. */
static bool is_too_new(struct pass *pass)
{
    if (++pass->visited_count > pass->library_count)
        pass->is_complete = false;
    return !pass->is_complete;
}

static int patch_symbols(struct dl_phdr_info *library, size_t size, void *pass)
{
    (void)size;
    if (is_too_new(pass))
        return 1;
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
    if (is_too_new(pass))
        return 1;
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
    dl_iterate_phdr(count_library, &pass->library_count);
    if (pass->installs) {
        int rc = dl_iterate_phdr(make_hooks, pass);
        if (rc < 0 || pass->hook_count == 0)
            return rc < 0 ? rc : -ENOTSUP;
    }
    pass->rc = mappings_read(&pass->mappings);
    if (pass->rc == 0) {
        dl_iterate_phdr(patch_symbols, pass);
        pass->visited_count = 0;
        dl_iterate_phdr(patch_data, pass);
    }
    mappings_free(&pass->mappings);
    for (size_t i = 0; pass->rc == 0 && pass->is_complete && i < pass->hook_count; i++)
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
    pass->is_complete = first->dlpi_adds == pass->load_count;
    if (pass->is_complete)
        pass->rc = patch_all(pass);
    return 1;
}

static void call_under_lock(int (*callback)(struct dl_phdr_info *, size_t, void *), void *context)
{
    forks_hold_back();
    dl_iterate_phdr(callback, context);
    forks_let_go();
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
    call_under_lock(read_load_count, &count);
    return count;
}

/* glibc lists a library before it has relocated it and made its RELRO pages read-only. dladdr is called only
 * to wait for any dlopen in progress, whose lock it needs. If the count of loads is the same before that wait
 * and during the pass, no library is half loaded. */
static int run(bool installs)
{
    for (int attempt = 0; attempt < LOADER_ATTEMPTS; attempt++) {
        struct pass pass = { .installs = installs, .load_count = load_count(), .lowest_target = UINTPTR_MAX };
        Dl_info unused;
        dladdr(hooks, &unused);
        call_under_lock(patch_under_lock, &pass);
        patched_load_count = pass.load_count;
        if (pass.is_complete)
            return pass.rc;
        clock_sleep(MILLISECOND / 4);
    }
    return -ETIMEDOUT;
}

int patching_install(void)
{
    if (!hook_stubs_exist() || !readable_can_be_probed())
        return -ENOTSUP;
    int rc = forks_watch();
    return rc < 0 ? rc : run(true);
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
    return run(false);
}
