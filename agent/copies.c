#include "agent/copies.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/requests.h"
#include "agent/shared/agent_file.h"
#include "agent/shared/options.h"
#include "agent/vm.h"

static const struct agent_copy this_copy = { AGENT_BUILD, requests_is_active, requests_serve,
                                             requests_retire };

const struct agent_copy *Agent_PerfJavaCopy(void)
{
    return &this_copy;
}

struct library_search {
    int skip;
    char path[OPTIONS_PATH_MAX];
};

static bool may_be_copy(const struct dl_phdr_info *library)
{
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_offset == 0 && (segment->p_flags & PF_R) &&
            is_agent_head((const void *)(library->dlpi_addr + segment->p_vaddr),
                          segment->p_filesz < AGENT_HEAD_SIZE ? segment->p_filesz : AGENT_HEAD_SIZE))
            return true;
    }
    return is_agent_name(library->dlpi_name, strlen(library->dlpi_name));
}

/* Only copies the path: calling dlopen from inside dl_iterate_phdr can deadlock. */
static int note_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct library_search *search = context;
    if (!library->dlpi_name || !may_be_copy(library) || search->skip-- > 0)
        return 0;
    snprintf(search->path, sizeof(search->path), "%s", library->dlpi_name);
    return 1;
}

static const struct agent_copy *copy_in(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    const struct agent_copy *(*describe)(void);
    *(void **)&describe = dlsym(library, AGENT_COPY_SYMBOL);
    const struct agent_copy *copy = describe ? describe() : NULL;
    dlclose(library); /* copies are linked with -z nodelete */
    return copy;
}

static const struct agent_copy *find_active_copy(void)
{
    for (int i = 0;; i++) {
        struct library_search search = { .skip = i };
        if (!dl_iterate_phdr(note_library, &search))
            return NULL;
        const struct agent_copy *copy = copy_in(search.path);
        if (copy && copy != &this_copy && copy->is_active())
            return copy;
    }
}

/* Asking how it is, telling it to stop, or making a request that will be refused is no reason to replace an
 * agent. Nor is a request whose command has timed out, and has removed its socket. */
static bool needs_this_build(const char *option_list)
{
    struct options options;
    char error[OPTIONS_ERROR_MAX];
    return options_parse(option_list, &options, error) == 0 &&
           (options.action == ACTION_MAP || options.action == ACTION_HISTORY) &&
           (!options.reply[0] || access(options.reply, F_OK) == 0) &&
           !(options.safe_builds_only && vm_has_known_crashes());
}

static bool asks_for_allocations(const char *option_list)
{
    struct options options;
    char error[OPTIONS_ERROR_MAX];
    return options_parse(option_list, &options, error) == 0 &&
           (options.action == ACTION_ALLOCATIONS || options.action == ACTION_NATIVE_MEMORY);
}

int copies_serve(const char *option_list, bool at_startup)
{
    const struct agent_copy *other = requests_follow_code() ? NULL : find_active_copy();
    /* Allocations need no table, and to take over another build's would pause the JVM for a replay. */
    if (!other || (strcmp(other->build, this_copy.build) != 0 && asks_for_allocations(option_list)))
        return requests_serve(option_list, at_startup);
    if (at_startup || strcmp(other->build, this_copy.build) == 0 || !needs_this_build(option_list))
        return other->serve(option_list, at_startup);
    char handover[HANDOVER_MAX];
    other->retire(handover);
    requests_inherit(handover);
    return requests_serve(option_list, false);
}
