#include "attach/os/proc_text.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "attach/base/collections.h"

/* The kernel escapes newlines in the Name line, so a process cannot forge a key. */
static const char *value_of(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), " \t") : "";
}

/* The column'th number on the line, or its last if there are fewer. */
static uint64_t number_of(const char *text, const char *key, int column, int base)
{
    uint64_t value = 0;
    const char *at = value_of(text, key);
    for (char *end; column-- >= 0 && *at && *at != '\n'; at = end + strspn(end, " \t"))
        value = strtoull(at, &end, base);
    return value;
}

uint64_t proc_parse_number(const char *text, const char *key)
{
    return number_of(text, key, 0, 10);
}

static bool has_sigquit(const char *text, const char *key)
{
    return number_of(text, key, 0, 16) >> (SIGQUIT - 1) & 1;
}

bool proc_parse_status(const char *text, struct proc_status *status)
{
    *status = (struct proc_status){
        .pid = (pid_t)number_of(text, "\nTgid:", 0, 10),
        .inner_pid = (pid_t)number_of(text, "\nNStgid:", 64, 10),
        .inner_tid = (pid_t)number_of(text, "\nNSpid:", 64, 10),
        .parent = (pid_t)number_of(text, "\nPPid:", 0, 10),
        .uid = (uid_t)number_of(text, "\nUid:", 1, 10),
        .real_uid = (uid_t)number_of(text, "\nUid:", 0, 10),
        .capabilities = number_of(text, "\nCapEff:", 0, 16),
        .gid = (gid_t)number_of(text, "\nGid:", 1, 10),
        .state = *value_of(text, "\nState:"),
        .threads = (unsigned)number_of(text, "\nThreads:", 0, 10),
        .switches = number_of(text, "\nvoluntary_ctxt_switches:", 0, 10) +
                    number_of(text, "\nnonvoluntary_ctxt_switches:", 0, 10),
        .sleeps = number_of(text, "\nvoluntary_ctxt_switches:", 0, 10),
        .catches_sigquit = has_sigquit(text, "\nSigCgt:") && !has_sigquit(text, "\nSigIgn:"),
        .sigquit_pending = has_sigquit(text, "\nShdPnd:"),
        .has_seccomp = number_of(text, "\nSeccomp:", 0, 10) != 0,
        .library_size = number_of(text, "\nVmLib:", 0, 10),
    };
    if (status->inner_pid <= 0)
        status->inner_pid = status->pid;
    return status->pid > 0 && status->state && *value_of(text, "\nUid:");
}

gid_t *proc_parse_groups(const char *text)
{
    gid_t *groups = NULL;
    char *end;
    for (const char *at = value_of(text, "\nGroups:"); *at >= '0' && *at <= '9'; at = end + strspn(end, " "))
        arrput(groups, (gid_t)strtoul(at, &end, 10));
    return groups;
}

struct proc_stat proc_parse_stat(const char *text)
{
    struct proc_stat stat = { "" };
    uint64_t *const wanted[] = { [14] = &stat.user_time,
                                 [15] = &stat.system_time,
                                 [22] = &stat.start_time,
                                 [39] = &stat.cpu,
                                 [40] = &stat.real_time_priority };
    const char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (name && at > name)
        snprintf(stat.name, sizeof(stat.name), "%.*s", (int)(at - name - 1), name + 1);
    if (at && at[1])
        stat.state = at[2];
    for (size_t field = 3; at && field < COUNT_OF(wanted) && (at = strchr(at + 1, ' ')); field++)
        if (wanted[field])
            *wanted[field] = strtoull(at, NULL, 10);
    return stat;
}

bool proc_parse_syscall(const char *text, struct system_call *call)
{
    size_t count = 0;
    *call = (struct system_call){ 0 };
    for (const char *at = strchr(text, ' '); at; at = strchr(at + 1, ' '), count++) {
        call->sp = call->pc;
        call->pc = strtoull(at, NULL, 16);
        if (*text != '-' && count < sizeof(call->arguments) / sizeof(*call->arguments))
            call->arguments[count] = call->pc;
    }
    call->is_made = count > 2;
    call->number = call->is_made ? strtoull(text, NULL, 10) : 0;
    return count >= 2;
}

/* "[<0>] futex_wait+0x8c/0x110 [module]". Old kernels end the stack with a bare address. */
const char *proc_parse_kernel_frame(char *line)
{
    char *name = strstr(line, "] "), *end = name ? strchr(name, '+') : NULL;
    if (end)
        *end = '\0';
    return end ? name + 2 : NULL;
}

int64_t proc_parse_clock_shift(const char *text)
{
    return (int64_t)(number_of(text, "monotonic", 0, 10) * 1000000000 + number_of(text, "monotonic", 1, 10));
}

bool proc_parse_mapping(char *line, struct proc_mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    char *at;
    mapping->start = strtoull(line, &at, 16);
    if (*at != '-')
        return false;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 6) < 6)
        return false;
    mapping->readable = at[1] == 'r';
    mapping->writable = at[2] == 'w';
    mapping->executable = at[3] == 'x';
    mapping->offset = strtoull(at + 6, &at, 16);
    mapping->major = (unsigned)strtoul(at, &at, 16);
    mapping->minor = (unsigned)strtoul(at + (*at == ':'), &at, 16);
    mapping->inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    size_t size = strlen(at);
    mapping->deleted = size >= strlen(deleted) && strcmp(at + size - strlen(deleted), deleted) == 0;
    if (mapping->deleted)
        at[size - strlen(deleted)] = '\0';
    mapping->path = at;
    return true;
}

char *proc_parse_cgroup(const char *text, const char *controller)
{
    size_t size = strlen(controller);
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *at = line + strspn(line, "0123456789");
        if (*at == ':' && strncmp(at + 1, controller, size) == 0 && at[size + 1] == ':')
            return must_strndup(at + size + 2, strcspn(at + size + 2, "\n"));
    }
    return NULL;
}
