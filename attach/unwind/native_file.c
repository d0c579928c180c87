#include "attach/unwind/native_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/client/embedded_agent.h"
#include "attach/os/mapped_file.h"
#include "attach/os/symbols/elf_copy.h"
#include "attach/os/symbols/elf_functions.h"

#define LOOK_INTERVAL (50 * MILLISECOND)
#define MESSAGE_SIZE_MAX (PATH_MAX + 128)

/* The first byte of each message. The helper sends KEY, waits for COPY, and answers with COPIED once the
 * unwind data is there. Its end says that the symbols are there too. */
enum message { KEY = 'k', COPY = 'c', COPIED = 'd' };

/* A short-lived process is gone before its samples are read. Its file may be one of ours as well. */
static int open_own_twin(const struct file_place *place)
{
    struct stat status;
    int fd = files_open_located(open(place->path, O_PATH | O_CLOEXEC));
    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_ino != place->inode))
        close_fd(&fd);
    return fd;
}

/* We delete the agent's file once it is loaded. Its name holds the hash of its bytes, which we have too. */
static int open_embedded_agent(void)
{
    int fd = memfd_create("agent", MFD_CLOEXEC);
    ssize_t size = embedded_agent_end - embedded_agent;
    if (fd >= 0 && pwrite(fd, embedded_agent, (size_t)size, 0) != size)
        close_fd(&fd);
    return fd;
}

static int open_mapped(const struct file_place *place)
{
    struct process owner;
    struct error ignored;
    int fd = process_open(&owner, place->pid, &ignored);
    if (fd == 0)
        fd = mapped_file_open(&owner, place->start, place->end, place->path, place->inode);
    process_close(&owner);
    if (fd < 0 && strstr(place->path, embedded_agent_name))
        return open_embedded_agent();
    return fd < 0 && place->inode ? open_own_twin(place) : fd;
}

static int open_debug_file(const struct elf_file *file, pid_t pid, const char *path)
{
    int root = open(TEXT("/proc/%d/root", pid), O_PATH | O_CLOEXEC);
    int fd = file->elf ? elf_debug_file_open(file, root, path) : -1;
    close_fd(&root);
    return fd;
}

/* Each container shows the same library under a device of its own, and its symbols take megabytes. */
static char *key_of(const struct elf_file *file, const char *path)
{
    struct stat status = { 0 };
    struct build_id id = elf_file_build_id(file);
    fstat(file->fd, &status);
    return id.size
               ? must_format("%s %lx %s", build_id_text(&id).digits, (unsigned long)status.st_size, path)
               : must_format("%lx:%lx %s", (unsigned long)status.st_dev, (unsigned long)status.st_ino, path);
}

static void send_message(int channel, enum message kind, const char *text)
{
    char *message = must_format("%c%s", kind, text);
    send(channel, message, strlen(message), MSG_NOSIGNAL);
    free(message);
}

struct copy_job {
    const struct file_place *place;
    const struct native_file *file;
};

static void make_copies(void *context, int channel)
{
    const struct copy_job *job = context;
    struct elf_file original;
    char order;
    elf_file_open(&original, open_mapped(job->place));
    char *key = key_of(&original, job->place->path);
    send_message(channel, KEY, key);
    free(key);
    if (recv(channel, &order, 1, 0) != 1 || original.fd < 0)
        return;
    elf_copy_unwind_data(original.fd, job->file->unwind_copy);
    send_message(channel, COPIED, "");
    elf_copy_symbols(original.fd, job->file->symbols_copy);
    int debug = open_debug_file(&original, job->place->pid, job->place->path);
    if (debug >= 0)
        elf_copy_symbols(debug, job->file->debug_copy);
}

static void close_copies(struct native_file *file)
{
    close_fd(&file->unwind_copy);
    close_fd(&file->symbols_copy);
    close_fd(&file->debug_copy);
}

static bool start_helper(struct native_file *file, const struct file_place *place)
{
    if (!helpers_are_used())
        return false;
    file->unwind_copy = memfd_create("unwind data", MFD_CLOEXEC);
    file->symbols_copy = memfd_create("symbols", MFD_CLOEXEC);
    file->debug_copy = memfd_create("debug symbols", MFD_CLOEXEC);
    struct kept_fds copies = { { file->unwind_copy, file->symbols_copy, file->debug_copy } };
    file->is_awaited =
        file->unwind_copy >= 0 && file->symbols_copy >= 0 && file->debug_copy >= 0 &&
        helper_start(&file->helper, make_copies, &(struct copy_job){ place, file }, copies) == 0;
    if (!file->is_awaited)
        close_copies(file);
    return file->is_awaited;
}

static char *await_key(struct native_file *file)
{
    char message[MESSAGE_SIZE_MAX];
    ssize_t size = helper_wait(&file->helper, 0)
                       ? recv(file->helper.channel, message, sizeof(message), MSG_DONTWAIT)
                       : 0;
    return size > 0 ? must_strndup(message + 1, (size_t)size - 1) : NULL;
}

struct native_file *native_file_open(const struct file_place *place, char **key)
{
    struct native_file *file = must_calloc(1, sizeof(*file));
    *file = (struct native_file){ must_format("%s", place->path),
                                  { -1 },
                                  .inode = place->inode,
                                  .helper.channel = -1,
                                  .unwind_copy = -1,
                                  .symbols_copy = -1,
                                  .debug_copy = -1 };
    if (strcmp(place->path, VDSO) == 0)
        elf_file_open_vdso(&file->file);
    else if (place->path[0] != '/' || !start_helper(file, place))
        elf_file_open(&file->file, open_mapped(place));
    *key = file->is_awaited ? await_key(file) : key_of(&file->file, file->path);
    return file;
}

static void read_unwind_data(struct native_file *file)
{
    file->is_read = file->file.fd >= 0;
    file->id = elf_file_build_id(&file->file);
    file->cfi = file->file.elf ? dwarf_getcfi_elf(file->file.elf) : NULL;
}

/* Returns false if none is waiting. A helper that ends without a word could not open the file. */
static bool take_message(struct native_file *file)
{
    char kind = 0;
    if (recv(file->helper.channel, &kind, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN)
        return false;
    file->is_awaited = kind == KEY;
    if (kind == COPIED) {
        elf_file_open(&file->file, file->unwind_copy);
        file->unwind_copy = -1;
        read_unwind_data(file);
        elf_file_close_descriptor(&file->file);
    }
    return true;
}

void native_file_load(struct native_file *file)
{
    if (!file->is_awaited) {
        read_unwind_data(file);
        return;
    }
    send_message(file->helper.channel, COPY, "");
    while (file->is_awaited && helper_wait(&file->helper, 0) && take_message(file))
        continue;
}

void native_file_look_again(struct native_file *file)
{
    uint64_t now = clock_now();
    if (now < file->next_look)
        return;
    file->next_look = now + LOOK_INTERVAL;
    while (file->is_awaited && take_message(file))
        continue;
}

void native_file_free(struct native_file *file)
{
    if (file->is_awaited)
        helper_kill(&file->helper);
    close_fd(&file->helper.channel);
    close_copies(file);
    if (file->cfi)
        dwarf_cfi_end(file->cfi);
    elf_file_close(&file->file);
    free(file->path);
    free(file);
}

struct symbol_source native_file_take_symbols(struct native_file *file, pid_t pid)
{
    struct symbol_source source = { file->symbols_copy, file->debug_copy, file->helper };
    file->symbols_copy = file->debug_copy = -1;
    if (file->helper.channel >= 0) {
        source.helper.channel = fcntl(file->helper.channel, F_DUPFD_CLOEXEC, 0);
    } else if (file->file.fd >= 0) {
        source.file = fcntl(file->file.fd, F_DUPFD_CLOEXEC, 0);
        source.debug_file = open_debug_file(&file->file, pid, file->path);
    }
    return source;
}
