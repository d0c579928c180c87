#include "attach/client/agent_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/client/embedded_agent.h"
#include "attach/client/hazards.h"

static const char *const places[] = { "/tmp", "/var/tmp", "/dev/shm", "/run", "." };

static unsigned long long random_number(void)
{
    unsigned long long number = clock_now();
    return getrandom(&number, sizeof(number), GRND_NONBLOCK) < 0 ? clock_now() : number;
}

/* The name is predictable, so that the JVM finds its loaded copy by path. Hence the checks. */
static int open_directory(struct agent_directory *directory, mode_t mode)
{
    struct statvfs volume;
    if (fstatvfs(directory->parent, &volume) == 0 && (volume.f_flag & ST_NOEXEC))
        return -ENOEXEC;
    bool created = mkdirat(directory->parent, directory->name, 0700) == 0;
    if (!created && errno != EEXIST)
        return -errno;
    int dir = openat(directory->parent, directory->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (dir >= 0 && fstat(dir, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077) &&
        fchmod(dir, mode) == 0) {
        directory->dir = dir;
        return 0;
    }
    close_fd(&dir);
    if (created)
        unlinkat(directory->parent, directory->name, AT_REMOVEDIR);
    return -EEXIST;
}

static int place_library(const struct agent_directory *directory)
{
    size_t size = (size_t)(embedded_agent_end - embedded_agent), found_size;
    char *found;
    bool present =
        files_read(files_open_entry(directory->dir, embedded_agent_name), size, &found, &found_size) == 0 &&
        found_size == size && memcmp(found, embedded_agent, size) == 0;
    free(found);
    if (present)
        return 0;
    struct atomic_file file;
    int rc = atomic_file_open(&file, directory->dir, embedded_agent_name, 0555);
    if (rc < 0)
        return rc;
    return atomic_file_finish(&file,
                              fchmod(file.fd, 0555) < 0 ? -errno : write_all(file.fd, embedded_agent, size));
}

/* A request that timed out may still be queued in the JVM. It must not reach a later command's socket. */
static int open_socket(struct agent_directory *directory, const char *place)
{
    char name[24];
    snprintf(name, sizeof(name), "reply-%016llx", random_number());
    snprintf(directory->socket, sizeof(directory->socket), "%s/%s/%s", place, directory->name, name);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    memcpy(address.sun_path, files_fd_path(directory->dir, name).text, sizeof(address.sun_path));
    directory->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0); /* the directory and a check of the peer guard it */
    bool ready = directory->listener >= 0 &&
                 bind(directory->listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                 listen(directory->listener, 64) == 0;
    umask(mask);
    return ready ? 0 : -errno;
}

/* Takes over parent. A failure is added to the list in failures, which holds TEXT_SIZE bytes. */
static bool try_place(struct agent_directory *directory, int parent, const char *place, mode_t mode,
                      char *failures)
{
    directory->parent = parent;
    directory->dir = directory->listener = -1;
    snprintf(directory->library, sizeof(directory->library), "%s/%s/%s", place, directory->name,
             embedded_agent_name);
    int rc = parent < 0 ? parent : open_directory(directory, mode);
    if (rc == 0)
        rc = place_library(directory);
    if (rc == 0)
        rc = open_socket(directory, place);
    if (rc == 0)
        return true;
    agent_directory_remove(directory, KEEP_NOTHING);
    const char *reason = rc == -ENOEXEC  ? "mounted noexec"
                         : rc == -EEXIST ? "someone else's file is in the way"
                                         : strerror(-rc);
    text_format(failures, "%s", TEXT("%s%s%s: %s", failures, *failures ? ", " : "", place, reason));
    return false;
}

static int no_place(const char *failures, struct error *err)
{
    return fail(err, HAZARD_NO_AGENT,
                TEXT("there is no writable directory that allows execution for the agent (%s)", failures),
                "mount a writable /tmp without noexec");
}

int agent_directory_create(struct agent_directory *directory, struct jvm *jvm, struct error *err)
{
    snprintf(directory->name, sizeof(directory->name), ".perf-java-%u-%d", jvm->process.status.uid,
             jvm->inner_pid);
    char failures[TEXT_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        int parent = places[i][0] == '/' ? files_locate(jvm->root, places[i])
                                         : openat(jvm->process.proc, "cwd", O_PATH | O_CLOEXEC);
        int rc = process_assume_identity(&jvm->process);
        if (rc < 0) {
            close_fd(&parent);
            return fail(err, rc,
                        TEXT("cannot act as uid %u, the user of JVM %d", jvm->process.status.uid, jvm->pid),
                        ACCESS_REMEDY);
        }
        bool created = try_place(directory, parent, places[i], 0700, failures);
        process_resume_identity();
        if (created)
            return 0;
    }
    return no_place(failures, err);
}

int agent_directory_create_shared(struct agent_directory *directory, struct error *err)
{
    snprintf(directory->name, sizeof(directory->name), ".perf-java-%016llx", random_number());
    char failures[TEXT_SIZE] = "";
    for (size_t i = 0; places[i][0] == '/'; i++) {
        int parent = open(places[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (try_place(directory, parent < 0 ? -errno : parent, places[i], 0711, failures))
            return 0;
    }
    return no_place(failures, err);
}

/* Also sweeps up after a command that was killed. */
static void empty_directory(int dir, bool keep_libraries)
{
    DIR *entries = opendir(files_fd_path(dir, NULL).text);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (entry->d_name[0] != '.' && !(keep_libraries && extension && strcmp(extension, ".so") == 0))
            unlinkat(dir, entry->d_name, 0);
    }
    closedir(entries);
}

void agent_directory_remove(struct agent_directory *directory, enum agent_directory_keep keep)
{
    if (directory->dir >= 0) {
        empty_directory(directory->dir, keep == KEEP_LIBRARY);
        if (keep == KEEP_NOTHING)
            unlinkat(directory->parent, directory->name, AT_REMOVEDIR);
    }
    close_fd(&directory->listener);
    close_fd(&directory->dir);
    close_fd(&directory->parent);
}
