#include "attach/hotspot/jvm.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/os/file_pages.h"
#include "attach/os/guarded_file.h"
#include "attach/os/leases.h"
#include "attach/os/mapped_file.h"
#include "attach/os/symbols/elf_copy.h"
#include "attach/os/threads.h"

/* A process this young may be a shell that is about to become java. */
#define EXEC_GRACE (2 * SECOND)

/* Without hsperfdata nothing announces the end of start-up, which normally takes a tenth of this. */
#define STARTUP_GRACE (SECOND / 2)

static void forget_files(struct jvm *jvm)
{
    close_fd(&jvm->root);
    close_fd(&jvm->tmp);
    if (jvm->socket_path)
        close_fd(&jvm->socket_dir);
    free(jvm->socket_path);
    jvm->socket_path = NULL;
    free(jvm->counters.bytes);
    jvm->counters = (struct hsperfdata){ 0 };
}

static int open_root(void *context)
{
    const struct jvm *jvm = context;
    int root = openat(jvm->process.proc, jvm->detected.is_hidden ? "/" : "root", O_PATH | O_CLOEXEC);
    return root < 0 ? -errno : root;
}

static int locate_tmp(void *context)
{
    return files_locate(((const struct jvm *)context)->root, "/tmp");
}

static int open_mapped(const struct jvm *jvm, const struct mapped_file *file)
{
    return mapped_file_open(&jvm->process, file->start, file->end, file->deleted ? NULL : file->path, 0);
}

static int open_counters(void *context)
{
    const struct jvm *jvm = context;
    return open_mapped(jvm, &jvm->detected.hsperfdata);
}

static int open_libjvm(void *context)
{
    const struct jvm *jvm = context;
    return open_mapped(jvm, &jvm->detected.libjvm);
}

/* A JVM can be recorded without any of these, so one that does not answer is no failure. */
static int open_files(struct jvm *jvm)
{
    const struct process *process = &jvm->process;
    jvm->root = guarded_open(&(struct guarded_request){ process, "root", open_root, jvm });
    if (jvm->root < 0 && jvm->root != -ETIMEDOUT)
        return jvm->root;
    jvm->tmp = jvm->root < 0
                   ? jvm->root
                   : guarded_open(&(struct guarded_request){ process, "tmp", locate_tmp, jvm, jvm->root });
    struct guarded_request counters = { process, "counters", open_counters, jvm, .copy = guarded_copy_text };
    if (jvm->detected.hsperfdata.start)
        files_read(guarded_open(&counters), HSPERFDATA_MAX, &jvm->counters.bytes, &jvm->counters.size);
    return 0;
}

/* A program can load libjvm.so and never start a JVM, and a JVM's forked child has all its mappings. */
static bool is_running(const struct jvm *jvm)
{
    if (!(jvm->detected.code_cache || jvm->detected.is_hidden) || jvm->process.status.threads < 4)
        return false;
    if (hsperfdata_text(&jvm->counters, "java.property.java.vm.name"))
        return hsperfdata_number(&jvm->counters, "sun.rt.vmInitDoneTime") != 0;
    return process_age(&jvm->process) > STARTUP_GRACE &&
           (jvm->detected.launcher || process_has_thread(&jvm->process, "VM Thread"));
}

/* The kernel compares groups too. */
static int explain_no_access(const struct jvm *jvm, struct error *err)
{
    const struct proc_status *status = &jvm->process.status;
    if (process_is_ours(&jvm->process))
        return fail(err, -EACCES, TEXT("no permission to inspect process %d: " HIDDEN_CAUSE, jvm->pid),
                    MEMORY_REMEDY);
    bool lacks_group = status->uid == geteuid() && status->gid != getegid() && geteuid() != 0;
    return fail(err, -EACCES, TEXT("no permission to inspect process %d of uid %u", jvm->pid, status->uid),
                lacks_group ? TEXT("run with its group too, gid %u, or as root", status->gid)
                            : ACCESS_REMEDY);
}

static int inspect(struct jvm *jvm, struct error *err)
{
    int rc = process_refresh(&jvm->process);
    jvm->pid = jvm->process.status.pid;
    jvm->inner_pid = jvm->process.status.inner_pid;
    forget_files(jvm);
    if (rc == 0)
        rc = detection_read(&jvm->detected, &jvm->process);
    if (rc == -EACCES && detection_read_hidden(&jvm->detected, &jvm->process, &jvm->counters))
        rc = 0;
    bool has_libjvm = jvm->detected.libjvm.start || jvm->detected.is_hidden;
    if (rc == 0 && (has_libjvm || jvm->detected.openj9))
        rc = open_files(jvm);
    if (rc == -EACCES || rc == -EPERM)
        return explain_no_access(jvm, err);
    if (rc < 0)
        return fail(err, -ESRCH, TEXT("process %d has ended", jvm->pid), NULL);
    if (jvm->detected.openj9)
        return fail(err, -ENOTSUP, TEXT("process %d is an OpenJ9 JVM, which is unsupported", jvm->pid),
                    "start it with -Xjit:perfTool for a map");
    if (!has_libjvm && !jvm->detected.launcher)
        return fail(err, -ENOEXEC, TEXT("process %d is not a JVM (it has no libjvm.so)", jvm->pid),
                    "`perf-java list` shows the running JVMs");
    jvm->has_own_ids = jvm->pid != jvm->inner_pid || !process_shares_namespace(&jvm->process, "pid");
    if (!has_libjvm || !is_running(jvm))
        return fail(err, -EAGAIN, TEXT("process %d has not finished starting a JVM", jvm->pid),
                    "try again when it has");
    return 0;
}

pid_t jvm_inner_tid(const struct jvm *jvm, pid_t tid)
{
    struct proc_status status;
    if (!jvm->has_own_ids)
        return tid;
    return threads_read_status(&jvm->process, tid, &status) ? status.inner_tid : 0;
}

int jvm_peek(struct jvm *jvm, pid_t pid, struct error *err)
{
    *jvm = (struct jvm){ .root = -1, .tmp = -1, .lock = -1 };
    int rc = process_open(&jvm->process, pid, err);
    return rc < 0 ? rc : inspect(jvm, err);
}

int jvm_open(struct jvm *jvm, pid_t pid, uint64_t deadline, struct error *err)
{
    int rc = jvm_peek(jvm, pid, err);
    jvm->deadline = deadline;
    uint64_t pause = 0;
    while (
        (rc == -EAGAIN || ((rc == -ENOEXEC || rc == -EACCES) && process_age(&jvm->process) < EXEC_GRACE)) &&
        back_off(&pause, jvm->process.pidfd, deadline) == 0)
        rc = inspect(jvm, err);
    return rc;
}

/* The lock is on /proc/PID/fd: it leaves no file behind, and only the JVM's user and root can open it. Where
 * the kernel has given that to root, one that is open to all has to do. */
static int open_lock(const struct jvm *jvm)
{
    struct stat status;
    bool is_its_own =
        fstatat(jvm->process.proc, "fd", &status, 0) < 0 || status.st_uid == jvm->process.status.uid;
    return openat(jvm->process.proc, is_its_own ? "fd" : "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int jvm_lock(struct jvm *jvm, struct error *err)
{
    if (jvm->lock >= 0)
        return 0;
    jvm->lock = open_lock(jvm);
    if (jvm->lock < 0 && errno == EACCES && process_assume_identity(&jvm->process) == 0) {
        jvm->lock = open_lock(jvm);
        process_resume_identity();
    }
    if (jvm->lock < 0)
        return errno == EACCES || errno == EPERM ? explain_no_access(jvm, err)
                                                 : fail_errno(err, "open /proc/%d/fd", jvm->pid);
    int rc = wait_for_lock(jvm->lock, jvm->deadline);
    if (rc != -ETIMEDOUT && rc != -EINTR)
        return 0;
    jvm_unlock(jvm);
    return jvm_wait_failed(jvm, rc, "finish with another perf-java command", err);
}

void jvm_unlock(struct jvm *jvm)
{
    close_fd(&jvm->lock);
}

/* 0, for the usual one, if there is no time left. */
static uint64_t patience_until(uint64_t deadline)
{
    uint64_t now = deadline ? clock_now() : 0;
    return deadline > now ? deadline - now : 0;
}

int jvm_open_libjvm(const struct jvm *jvm)
{
    if (jvm->libjvm_copy < 0)
        return jvm->libjvm_copy;
    if (jvm->libjvm_copy)
        return files_open_located(fcntl(jvm->libjvm_copy, F_DUPFD_CLOEXEC, 0));
    return guarded_open(&(struct guarded_request){ &jvm->process, "libjvm", open_libjvm, (void *)jvm,
                                                   .patience = patience_until(jvm->deadline),
                                                   .copy = elf_copy_symbols });
}

/* The JVM's memory, but for the pages of its files that do not answer. */
struct guarded_memory {
    struct jvm_memory port;
    struct jvm_memory *plain;
    struct file_pages *pages;
    uint64_t deadline;
    bool has_timed_out;
};

static bool read_guarded(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct guarded_memory *memory = (struct guarded_memory *)port;
    if (!memory->pages || file_pages_prepare(memory->pages, address, size, patience_until(memory->deadline)))
        return jvm_read(memory->plain, address, out, size);
    memory->has_timed_out = true;
    return false;
}

static void read_many_guarded(const struct jvm_memory *port, struct jvm_range *ranges, size_t count)
{
    struct guarded_memory *memory = (struct guarded_memory *)port;
    uint64_t patience = patience_until(memory->deadline);
    size_t ready = memory->pages ? 0 : count;
    while (ready < count &&
           file_pages_prepare(memory->pages, ranges[ready].address, ranges[ready].size, patience))
        ready++;
    jvm_read_many(memory->plain, ranges, ready);
    for (size_t i = ready; i < count; i++)
        ranges[i].is_read = read_guarded(port, ranges[i].address, ranges[i].out, ranges[i].size);
}

static struct guarded_memory *guard_of(const struct jvm *jvm)
{
    return (struct guarded_memory *)jvm->memory;
}

static void open_memory(struct jvm *jvm)
{
    struct guarded_memory *memory = must_calloc(1, sizeof(*memory));
    *memory = (struct guarded_memory){ { read_guarded, read_many_guarded },
                                       jvm_memory_open(&jvm->process),
                                       file_pages_open(&jvm->process),
                                       jvm->deadline };
    jvm->memory = &memory->port;
}

void jvm_end_setup(struct jvm *jvm)
{
    if (jvm->libjvm_copy > 0)
        close(jvm->libjvm_copy);
    jvm->libjvm_copy = 0;
    if (jvm->memory) {
        guard_of(jvm)->deadline = 0;
        guard_of(jvm)->has_timed_out = false;
    }
}

void jvm_close(struct jvm *jvm)
{
    jvm_unlock(jvm);
    forget_files(jvm);
    jvm_end_setup(jvm);
    vm_structs_free(jvm->structs);
    jvm->structs = NULL;
    if (jvm->memory) {
        jvm_memory_close(guard_of(jvm)->plain);
        file_pages_close(guard_of(jvm)->pages);
    }
    free(jvm->memory);
    jvm->memory = NULL;
    process_close(&jvm->process);
}

struct vm_structs *jvm_structs(struct jvm *jvm)
{
    if (!jvm->memory) {
        open_memory(jvm);
        if (helpers_are_used())
            jvm->libjvm_copy = jvm_open_libjvm(jvm);
        jvm->structs = vm_structs_load(jvm->memory, jvm_open_libjvm(jvm), jvm->detected.libjvm.start);
    }
    return jvm->structs;
}

int jvm_layout(struct jvm *jvm, struct vm_layout *layout, struct error *err)
{
    if (jvm->detected.is_hidden)
        return fail(err, -EACCES, TEXT("the memory of JVM %d cannot be read (" HIDDEN_CAUSE ")", jvm->pid),
                    MEMORY_REMEDY);
    const char *missing = jvm_structs(jvm) ? vm_layout_load(layout, jvm->structs) : NULL;
    if (jvm->libjvm_copy == -ETIMEDOUT || guard_of(jvm)->has_timed_out) /* the tables may have gaps */
        return fail(err, -ETIMEDOUT, TEXT("the libjvm.so of JVM %d does not answer", jvm->pid),
                    HUNG_MOUNT_REMEDY);
    if (!jvm->structs) {
        int libjvm = jvm_open_libjvm(jvm);
        bool has_libjvm = libjvm >= 0 || libjvm == -ENOEXEC;
        close_fd(&libjvm);
        return has_libjvm
                   ? fail(err, -EACCES, TEXT("the memory of JVM %d cannot be read", jvm->pid), MEMORY_REMEDY)
                   : fail(err, -EACCES, TEXT("the libjvm.so of JVM %d cannot be read", jvm->pid),
                          DELETED_FILE_REMEDY);
    }
    return missing ? fail(err, -ENOTSUP,
                          TEXT("the layout of JVM %d is unknown (it does not export %s)", jvm->pid, missing),
                          NULL)
                   : 0;
}

static int open_unless_leased(const struct process *process, int located)
{
    if (located < 0 || !process_holds_write_lease(process, located))
        return files_open_located(located);
    close(located);
    return -EWOULDBLOCK;
}

static int find_file(const struct jvm *jvm, const char *path, bool opens)
{
    char cwd[PATH_MAX] = "";
    if (path[0] != '/' && readlinkat(jvm->process.proc, "cwd", cwd, sizeof(cwd) - 1) < 0)
        return -errno;
    char *whole = must_format("%s/%s", process_inner_path(&jvm->process, cwd), path);
    int fd = process_assume_identity(&jvm->process);
    if (fd == 0) {
        fd = files_locate(jvm->root, whole);
        if (opens)
            fd = open_unless_leased(&jvm->process, fd);
        process_resume_identity();
    }
    free(whole);
    return fd;
}

int jvm_open_file(const struct jvm *jvm, const char *path)
{
    return find_file(jvm, path, true);
}

int jvm_locate_file(const struct jvm *jvm, const char *path)
{
    return find_file(jvm, path, false);
}

struct named_file {
    const struct jvm *jvm;
    const char *path;
};

static int open_named_file(void *context)
{
    const struct named_file *file = context;
    return jvm_open_file(file->jvm, file->path);
}

int jvm_read_file(const struct jvm *jvm, const char *path, size_t limit, char **text)
{
    struct guarded_request request = { &jvm->process,   TEXT("file %s", path),
                                       open_named_file, &(struct named_file){ jvm, path },
                                       jvm->root,       .copy = guarded_copy_text };
    return files_read(guarded_open(&request), limit, text, NULL);
}

int jvm_wait_failed(struct jvm *jvm, int rc, const char *what, struct error *err)
{
    if (rc == -EINTR)
        return fail(err, rc, TEXT("interrupted while waiting for JVM %d", jvm->pid), NULL);
    /* A dying process closes its sockets a moment before it counts as ended. */
    if (rc != -ETIMEDOUT)
        wait_readable(jvm->process.pidfd, clock_now() + 200 * MILLISECOND);
    if (process_refresh(&jvm->process) < 0)
        return fail(err, -ESRCH, TEXT("JVM %d ended before it could %s", jvm->pid, what), NULL);
    if (rc == -ETIMEDOUT)
        return fail(err, rc, TEXT("JVM %d did not %s in time", jvm->pid, what),
                    "if it is paused or very busy, retry with a longer --timeout");
    return fail(err, rc, TEXT("JVM %d did not %s (%s)", jvm->pid, what, strerror(-rc)), "try again");
}
