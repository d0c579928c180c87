#include "attach/maps/map_owner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "agent/shared/options.h"
#include "attach/client/agent_call.h"
#include "attach/hotspot/settings.h"

#define WRITER_THREAD "perfmap writer"

bool map_is_kept_by_agent(struct jvm *jvm)
{
    struct options options;
    char problem[OPTIONS_ERROR_MAX], *list = jvm_startup_agent_options(jvm);
    bool is_from_startup =
        list && options_parse(list, &options, problem) == 0 && options.action == ACTION_MAP;
    free(list);
    return is_from_startup ? options_have_default_path(&options)
                           : process_has_thread(&jvm->process, WRITER_THREAD);
}

bool map_is_kept_current(struct jvm *jvm)
{
    return jvm->detected.agent && map_is_kept_by_agent(jvm) &&
           process_has_thread(&jvm->process, WRITER_THREAD);
}

uint64_t map_age(const struct stat *map)
{
    uint64_t written = (uint64_t)map->st_mtim.tv_sec * SECOND + (uint64_t)map->st_mtim.tv_nsec,
             now = clock_read(CLOCK_REALTIME);
    return now > written ? now - written : 0;
}

bool map_is_of_process(const struct stat *map, uint64_t start_time)
{
    return S_ISREG(map->st_mode) &&
           map_age(map) <= process_age(&(struct process){ .start_time = start_time });
}

#define ASIDE_NAME(name) TEXT("%s.%d.aside", name, getpid())

static bool set_aside(const struct jvm *jvm, int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           map_is_of_process(&status, jvm->process.start_time) &&
           renameat(directory, name, directory, ASIDE_NAME(name)) == 0;
}

struct map_loan map_borrow(struct jvm *jvm)
{
    struct map_loan loan = { map_is_kept_by_agent(jvm) };
    loan.has_inner = !loan.is_kept_by_agent && set_aside(jvm, jvm->tmp, map_inner_name(jvm).text);
    loan.has_outer = !map_is_shared(jvm) && set_aside(jvm, AT_FDCWD, map_path(jvm->pid).text);
    return loan;
}

static int put_back(int directory, const char *name, struct error *err)
{
    return renameat(directory, ASIDE_NAME(name), directory, name) == 0
               ? 0
               : fail(err, -errno, TEXT("cannot put %s back: %s", name, strerror(errno)),
                      TEXT("rename %s", ASIDE_NAME(name)));
}

/* An agent that has ended wrote its last map in its own style. One that cannot be loaded has lent nothing. */
int map_give_back(struct jvm *jvm, const struct map_loan *loan, struct error *err)
{
    int rc = loan->has_outer ? put_back(AT_FDCWD, map_path(jvm->pid).text, err) : 0;
    if (loan->has_inner && put_back(jvm->tmp, map_inner_name(jvm).text, err) < 0)
        rc = err->code;
    if (rc < 0 || !loan->is_kept_by_agent || process_refresh(&jvm->process) < 0)
        return rc;
    rc = agent_call(jvm, &(struct agent_call){ .options = "giveback" }, err);
    if (rc == 0 || rc == -ESRCH || rc == -ENOEXEC)
        return 0;
    return fail(err, rc, TEXT("the agent's map keeps the style of this command, since %s", err->cause),
                "set it with `perf-java map --options STYLE`");
}
