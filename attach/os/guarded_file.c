#include "attach/os/guarded_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"

#define TEXT_COPY_MAX ((size_t)8 << 20)
#define LATE_RESULT_TIME (5 * SECOND)

struct late_request {
    char *key;
    struct helper helper;
    uint64_t asked;
};

static struct late_request *late; /* an stb array */

union descriptor_message {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static void send_result(int channel, int result)
{
    union descriptor_message control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
    memcpy(CMSG_DATA(&control.head), &result, sizeof(result));
    struct msghdr message = { .msg_iov = &(struct iovec){ &result, sizeof(result) },
                              .msg_iovlen = 1,
                              .msg_control = result < 0 ? NULL : &control,
                              .msg_controllen = result < 0 ? 0 : sizeof(control) };
    sendmsg(channel, &message, MSG_NOSIGNAL);
}

static int receive_result(int channel)
{
    int result;
    union descriptor_message control = { 0 };
    struct msghdr message = { .msg_iov = &(struct iovec){ &result, sizeof(result) },
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control) };
    if (recvmsg(channel, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) != sizeof(result))
        return -EIO;
    if (result >= 0 && message.msg_controllen < CMSG_LEN(sizeof(int)))
        return -EMFILE;
    if (result >= 0)
        memcpy(&result, CMSG_DATA(&control.head), sizeof(result));
    return result;
}

static int copy_of(int fd, int (*copy)(int fd, int to))
{
    int to = memfd_create("copy", MFD_CLOEXEC), rc = to < 0 ? -errno : copy(fd, to);
    return rc < 0 ? rc : lseek(to, 0, SEEK_SET) < 0 ? -errno : to;
}

static void serve(void *context, int channel)
{
    const struct guarded_request *request = context;
    arrclear(late); /* these are the parent's */
    int fd = request->open(request->context);
    send_result(channel, fd >= 0 && request->copy ? copy_of(fd, request->copy) : fd);
}

static void forget(size_t index)
{
    close(late[index].helper.channel);
    free(late[index].key);
    arrdel(late, index);
}

int guarded_open(const struct guarded_request *request)
{
    if (!helpers_are_used())
        return request->open(request->context);
    const struct process *process = request->process;
    char *key = must_format("%d %llu %s", process->status.pid, (unsigned long long)process->start_time,
                            request->what);
    size_t index = 0;
    while (index < arrlenu(late) && strcmp(late[index].key, key) != 0)
        index++;
    struct helper helper;
    if (index < arrlenu(late)) {
        free(key);
    } else if (helper_start(&helper, serve, (void *)request,
                            (struct kept_fds){ { process->proc, request->root } }) == 0) {
        arrput(late, ((struct late_request){ key, helper }));
    } else {
        free(key);
        return request->open(request->context);
    }
    late[index].asked = clock_now();
    if (!helper_wait(&late[index].helper, request->patience))
        return -ETIMEDOUT;
    int result = receive_result(late[index].helper.channel);
    forget(index);
    return result;
}

int guarded_copy_text(int fd, int to)
{
    char bytes[65536];
    ssize_t got;
    int rc = 0;
    for (size_t size = 0; rc == 0 && size < TEXT_COPY_MAX && (got = read(fd, bytes, sizeof(bytes))) != 0;
         size += (size_t)got)
        rc = got < 0 ? -errno : write_all(to, bytes, (size_t)got);
    return rc;
}

int guarded_text(const char *text)
{
    int fd = memfd_create("text", MFD_CLOEXEC);
    if (fd >= 0 && pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text))
        return fd;
    close_fd(&fd);
    return -ENOMEM;
}

void guarded_files_tend(void)
{
    for (size_t i = arrlenu(late); i-- > 0;) {
        if (clock_now() < late[i].asked + LATE_RESULT_TIME)
            continue;
        helper_kill(&late[i].helper);
        if (helper_wait_for_end(&late[i].helper, 0))
            forget(i);
    }
    helpers_reap();
}
