#include "attach/client/attach_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/client/hazards.h"

/* A JVM this young may still be about to catch SIGQUIT, or under -Xrs to open its socket. */
#define SETTLING_TIME (3 * SECOND)

struct file_name {
    char text[32];
};

static struct file_name name_for(const struct jvm *jvm, const char *prefix, const char *suffix)
{
    struct file_name name;
    snprintf(name.text, sizeof(name.text), "%s%d%s", prefix, jvm->inner_pid, suffix);
    return name;
}

pid_t socket_peer(int fd)
{
    struct ucred peer = { 0 };
    socklen_t size = sizeof(peer);
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid;
}

/* Another user's socket cannot be this JVM's, but is tried too, to learn whether anyone still uses it. */
static int connect_located(struct jvm *jvm, int located, uid_t owner)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    memcpy(address.sun_path, files_fd_path(located, NULL).text, sizeof(address.sun_path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool as_jvm = owner == jvm->process.status.uid;
    int rc = fd < 0 ? -errno : as_jvm ? process_assume_identity(&jvm->process) : 0;
    if (rc == 0) {
        rc = connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -errno : 0;
        if (as_jvm)
            process_resume_identity();
    }
    if (rc < 0)
        close_fd(&fd);
    return rc < 0 ? rc : fd;
}

/* -ENOENT if there is nothing at the path that listens. */
static int try_connect(struct jvm *jvm, struct error *err)
{
    struct file_name name = name_for(jvm, ".java_pid", "");
    int located = openat(jvm->socket_dir, name.text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    int fd = -ENOENT, rc = 0;
    uint64_t pause = 0;
    if (located >= 0 && fstat(located, &status) == 0 && S_ISSOCK(status.st_mode))
        while ((fd = connect_located(jvm, located, status.st_uid)) == -EAGAIN &&
               (rc = back_off(&pause, -1, jvm->deadline)) == 0)
            continue;
    close_fd(&located);
    if (rc < 0)
        return jvm_wait_failed(jvm, rc, "accept a connection", err);
    if (fd == -ENOENT || fd == -ECONNREFUSED)
        return -ENOENT;
    if (fd < 0)
        return fail(err, fd,
                    TEXT("cannot connect to JVM %d as its user, uid %u (%s)", jvm->pid,
                         jvm->process.status.uid, strerror(-fd)),
                    ACCESS_REMEDY);
    pid_t peer = socket_peer(fd);
    if (peer == jvm->pid)
        return fd;
    close(fd);
    return fail(err, -EADDRINUSE,
                TEXT("the socket %s/%s of JVM %d belongs to another process (pid %d)", jvm->socket_path,
                     name.text, jvm->pid, peer),
                "remove the socket and retry");
}

static int clear_path(struct jvm *jvm, int dir, const char *where, struct file_name name, struct error *err)
{
    int rc = files_remove(dir, name.text);
    return rc == 0 ? 0
                   : fail(err, rc,
                          TEXT("%s in the %s of JVM %d is in the way and cannot be removed (%s)", name.text,
                               where, jvm->pid, strerror(-rc)),
                          "remove it and retry");
}

/* The JVM looks in its working directory, and only if there is nothing, in that of its socket. */
struct trigger {
    struct file_name name;
    int cwd;
    bool is_in_cwd;
};

static int directory_of(const struct jvm *jvm, const struct trigger *trigger)
{
    return trigger->is_in_cwd ? trigger->cwd : jvm->socket_dir;
}

static bool is_valid_trigger(const struct jvm *jvm, int dir, const struct trigger *trigger,
                             struct stat *status)
{
    return fstatat(dir, trigger->name.text, status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status->st_mode) &&
           status->st_uid == jvm->process.status.uid;
}

/* The JVM takes anything at its socket's path for its socket, and looks no further than a trigger in its
 * working directory, even one that it then rejects. Both would end in a thread dump. */
static int clear_paths(struct jvm *jvm, struct trigger *trigger, struct error *err)
{
    struct stat status;
    bool in_the_way = fstatat(trigger->cwd, trigger->name.text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                      !is_valid_trigger(jvm, trigger->cwd, trigger, &status);
    int rc = in_the_way ? clear_path(jvm, trigger->cwd, "working directory", trigger->name, err) : 0;
    if (rc == 0)
        rc = clear_path(jvm, jvm->socket_dir, jvm->socket_path, name_for(jvm, ".java_pid", ""), err);
    if (rc == 0)
        rc = clear_path(jvm, jvm->socket_dir, jvm->socket_path, name_for(jvm, ".java_pid", ".tmp"), err);
    /* In a sticky directory, another user's file stays. */
    trigger->is_in_cwd =
        rc == 0 && clear_path(jvm, jvm->socket_dir, jvm->socket_path, trigger->name, err) < 0;
    return rc;
}

/* With the JVM's identity. */
static int create_file(const struct jvm *jvm, const struct trigger *trigger)
{
    int dir = directory_of(jvm, trigger);
    struct stat status;
    struct statvfs tmp;
    if (mknodat(dir, trigger->name.text, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
        return -errno;
    if (!is_valid_trigger(jvm, dir, trigger, &status))
        return -EPERM; /* a file system that changes owners: the JVM would reject the file */
    if (fstatvfs(jvm->socket_dir, &tmp) == 0 && tmp.f_files > 0 && tmp.f_ffree == 0)
        return -ENOSPC; /* for the socket */
    return 0;
}

static int create_trigger(struct jvm *jvm, const struct trigger *trigger, struct error *err)
{
    int rc = process_assume_identity(&jvm->process);
    bool is_its_user = rc == 0;
    if (is_its_user) {
        rc = create_file(jvm, trigger);
        process_resume_identity();
    }
    if (rc == 0)
        return 0;
    unlinkat(directory_of(jvm, trigger), trigger->name.text, 0);
    if (trigger->is_in_cwd && is_its_user)
        return fail(err, rc, TEXT("%s, and its working directory takes no other", err->cause),
                    "have its owner or root remove it");
    return fail(err, rc,
                TEXT("cannot create %s/%s as uid %u for JVM %d (%s)", jvm->socket_path, trigger->name.text,
                     jvm->process.status.uid, jvm->pid, strerror(-rc)),
                is_its_user ? TEXT("give it a %s with room, where that user can own files", jvm->socket_path)
                            : ACCESS_REMEDY);
}

/* dnotify, because closing an inotify descriptor takes longer than all the rest of an attach. */
struct directory_watch {
    int dir, signals;
    sigset_t mask_before;
};

static void watch_start(struct directory_watch *watch, int dir)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGURG);
    sigprocmask(SIG_BLOCK, &mask, &watch->mask_before);
    watch->signals = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
    watch->dir = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fcntl(watch->dir, F_SETSIG, SIGURG) == 0)
        fcntl(watch->dir, F_NOTIFY, DN_CREATE | DN_RENAME | DN_MULTISHOT);
}

static void watch_end(struct directory_watch *watch)
{
    close_fd(&watch->dir);
    close_fd(&watch->signals);
    sigprocmask(SIG_SETMASK, &watch->mask_before, NULL);
}

static int signal_and_connect(struct jvm *jvm, const struct trigger *trigger, struct error *err)
{
    struct directory_watch watch;
    watch_start(&watch, jvm->socket_dir);
    int rc = process_signal(&jvm->process, SIGQUIT), fd = -ENOENT;
    uint64_t pause = 0;
    while (rc == 0 && (fd = try_connect(jvm, err)) == -ENOENT) {
        struct signalfd_siginfo event;
        if (read(watch.signals, &event, sizeof(event)) < 0 &&
            (rc = back_off(&pause, watch.signals, jvm->deadline)) == 0)
            rc = process_refresh(&jvm->process);
    }
    watch_end(&watch);
    /* A JVM that has yet to act on the signal would print a thread dump if the trigger were gone by then. */
    if (rc != -ETIMEDOUT && rc != -EINTR)
        unlinkat(directory_of(jvm, trigger), trigger->name.text, 0);
    if (rc == -EPERM)
        return fail(err, rc,
                    TEXT("no permission to signal JVM %d of uid %u", jvm->pid, jvm->process.status.uid),
                    ACCESS_REMEDY);
    return rc < 0 ? jvm_wait_failed(jvm, rc, "open its attach socket", err) : fd;
}

/* Another tool, or a command of ours that timed out, has signalled already, and the socket is on its way. */
static bool is_being_opened(const struct jvm *jvm, const struct trigger *trigger)
{
    struct stat status;
    if (!is_valid_trigger(jvm, trigger->cwd, trigger, &status) &&
        !is_valid_trigger(jvm, jvm->socket_dir, trigger, &status))
        return false;
    time_t age = time(NULL) - status.st_mtime;
    return jvm->process.status.sigquit_pending || (age >= 0 && age < 2);
}

static int open_socket(struct jvm *jvm, struct trigger *trigger, struct error *err)
{
    uint64_t pause = 0;
    int rc;
    do {
        int fd = try_connect(jvm, err);
        if (fd != -ENOENT)
            return fd;
        rc = hazard_of_waiting(jvm, err);
        if (rc == 0)
            rc = hazard_of_signal(jvm, err);
        if (rc == 0 && is_being_opened(jvm, trigger))
            rc = fail(err, -EINPROGRESS,
                      TEXT("JVM %d has not yet acted on an earlier request to attach", jvm->pid),
                      "retry with a longer --timeout");
    } while ((rc == -EINPROGRESS || (rc == HAZARD_NO_SIGNAL && process_age(&jvm->process) < SETTLING_TIME)) &&
             back_off(&pause, -1, jvm->deadline) == 0);
    if (rc == 0)
        rc = clear_paths(jvm, trigger, err);
    if (rc == 0)
        rc = create_trigger(jvm, trigger, err);
    return rc < 0 ? rc : signal_and_connect(jvm, trigger, err);
}

int attach_socket_connect(struct jvm *jvm, struct error *err)
{
    int fd = hazard_of_waiting(jvm, err);
    if (fd < 0 || (fd = hazard_of_request(jvm, err)) < 0 || (fd = try_connect(jvm, err)) != -ENOENT)
        return fd;
    /* A second SIGQUIT, from a second command, would find the socket open and print a thread dump. */
    bool locked_before = jvm->lock >= 0;
    struct trigger trigger = { name_for(jvm, ".attach_pid", ""),
                               openat(jvm->process.proc, "cwd", O_PATH | O_CLOEXEC) };
    fd = jvm_lock(jvm, err);
    if (fd == 0)
        fd = open_socket(jvm, &trigger, err);
    close_fd(&trigger.cwd);
    if (!locked_before)
        jvm_unlock(jvm);
    return fd;
}
