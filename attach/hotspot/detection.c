#include "attach/hotspot/detection.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/shared/agent_file.h"
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/guarded_file.h"
#include "attach/os/mapped_file.h"

#define MUSL_LOADER "ld-musl-"

static void note_file(struct mapped_file *file, const struct proc_mapping *mapping)
{
    if (file->start || mapping->offset != 0)
        return;
    file->start = mapping->start;
    file->end = mapping->end;
    file->deleted = mapping->deleted;
    snprintf(file->path, sizeof(file->path), "%s", mapping->path);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void note_mapping(struct jvm_detection *detected, const struct proc_mapping *mapping, pid_t inner_pid)
{
    const char *name = basename(mapping->path);
    if (strcmp(name, "libjvm.so") == 0)
        note_file(&detected->libjvm, mapping);
    /* Monitoring tools map the counters of other JVMs too, but only for reading. */
    if (mapping->writable && strstr(mapping->path, "/hsperfdata_") && strtol(name, NULL, 10) == inner_pid)
        note_file(&detected->hsperfdata, mapping);
    detected->code_cache |= mapping->writable && mapping->executable;
    detected->launcher |= strcmp(name, "libjli.so") == 0;
    detected->openj9 |= starts_with(name, "libj9vm");
    detected->musl |= starts_with(name, MUSL_LOADER);
    detected->jdk_agent |= strcmp(name, "libinstrument.so") == 0 || strcmp(name, "libjdwp.so") == 0;
    detected->mapping_count++;
    detected->agent |= mapping->executable && is_agent_name(name, strlen(name));
}

/* The system's libraries have a version after .so, which spares opening them. */
static bool may_be_renamed_agent(const struct proc_mapping *mapping)
{
    const char *name = basename(mapping->path);
    return mapping->executable && mapping->path[0] == '/' && !strstr(name, ".so.") &&
           !is_agent_name(name, strlen(name));
}

static bool is_agent(const struct process *process, const struct proc_mapping *mapping)
{
    char head[AGENT_HEAD_SIZE];
    int fd =
        mapped_file_open(process, mapping->start, mapping->end, mapping->deleted ? NULL : mapping->path, 0);
    ssize_t size = fd < 0 ? 0 : read(fd, head, sizeof(head));
    close_fd(&fd);
    return size > 0 && is_agent_head(head, (size_t)size);
}

struct agent_search {
    const struct process *process;
    const struct proc_mapping *libraries; /* an stb array */
};

/* Gives the name of the agent's file as a text. */
static int search_for_agent(void *context)
{
    const struct agent_search *search = context;
    for (size_t i = arrlenu(search->libraries); i-- > 0;)
        if (is_agent(search->process, &search->libraries[i]))
            return guarded_text(basename(search->libraries[i].path));
    return -ENOENT;
}

static void note_renamed_agent(struct jvm_detection *detected, struct agent_search search)
{
    char *name;
    struct guarded_request request = { search.process, "agent", search_for_agent, &search };
    if (files_read(guarded_open(&request), PATH_MAX, &name, NULL) < 0)
        return;
    detected->agent = true;
    snprintf(detected->renamed_agent, sizeof(detected->renamed_agent), "%s", name);
    free(name);
}

int detection_read(struct jvm_detection *detected, const struct process *process)
{
    char *maps, *rest;
    int rc = process_read(process, "maps", &maps, NULL);
    if (rc < 0)
        return rc;
    *detected = (struct jvm_detection){ 0 };
    struct proc_mapping mapping, *libraries = NULL;
    for (char *line = strtok_r(maps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!proc_parse_mapping(line, &mapping))
            continue;
        note_mapping(detected, &mapping, process->status.inner_pid);
        if (may_be_renamed_agent(&mapping))
            arrput(libraries, mapping);
    }
    if (detected->libjvm.start && libraries)
        note_renamed_agent(detected, (struct agent_search){ process, libraries });
    arrfree(libraries);
    free(maps);
    return 0;
}

/* Mounts have numbers that no two namespaces share, and paths that start at the process's root. */
static bool has_our_mounts(const struct process *process)
{
    char *theirs, *ours = NULL;
    bool same = process_read(process, "mountinfo", &theirs, NULL) == 0 &&
                files_read(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), SIZE_MAX, &ours, NULL) == 0 &&
                strcmp(ours, theirs) == 0;
    free(theirs);
    free(ours);
    return same;
}

/* A killed JVM leaves its counters behind, for the next process with its pid. */
static void read_if_current(const struct process *process, const char *path, struct hsperfdata *counters)
{
    struct stat status;
    int fd = files_open_entry(AT_FDCWD, path);
    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_uid != process->status.uid))
        close_fd(&fd);
    if (files_read(fd, HSPERFDATA_MAX, &counters->bytes, &counters->size) == 0 &&
        (uint64_t)hsperfdata_number(counters, "sun.rt.createVmBeginTime") * MILLISECOND + SECOND >
            clock_read(CLOCK_REALTIME) - process_age(process))
        return;
    free(counters->bytes);
    *counters = (struct hsperfdata){ 0 };
}

static void find_counters(const struct process *process, struct hsperfdata *counters)
{
    DIR *tmp = opendir("/tmp");
    if (!tmp)
        return;
    for (struct dirent *entry; !counters->bytes && (entry = readdir(tmp));)
        if (starts_with(entry->d_name, "hsperfdata_"))
            read_if_current(process, TEXT("/tmp/%s/%d", entry->d_name, process->status.inner_pid), counters);
    closedir(tmp);
}

/* The shell names its loader near its start, and a JDK is likely to use the same. */
static bool is_musl_system(void)
{
    char shell[1024];
    int fd = open("/bin/sh", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, shell, sizeof(shell));
    close_fd(&fd);
    return size > 0 && memmem(shell, (size_t)size, MUSL_LOADER, strlen(MUSL_LOADER));
}

bool detection_read_hidden(struct jvm_detection *detected, const struct process *process,
                           struct hsperfdata *counters)
{
    if (!process_is_ours(process) || process->status.threads < 2 || !has_our_mounts(process))
        return false;
    find_counters(process, counters);
    *detected = (struct jvm_detection){ .is_hidden = true, .musl = is_musl_system() };
    /* A JVM in another pid namespace with the same /tmp can leave recent counters under this pid. So they
     * are proof only for JDK 8, which may not name its threads. */
    const char *version = hsperfdata_text(counters, "java.property.java.version");
    return (version && starts_with(version, "1.")) || process_has_thread(process, "VM Thread");
}
