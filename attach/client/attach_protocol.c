#include "attach/client/attach_protocol.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/client/attach_socket.h"

#define COMMAND_MAX 16

static void append(char **bytes, const char *text)
{
    append_bytes(bytes, text, strlen(text) + 1);
}

static const char *argument(const struct attach_request *request, size_t i)
{
    return request->arguments[i] ? request->arguments[i] : "";
}

static size_t payload_size(const struct attach_request *request)
{
    size_t size = strlen(request->command) + 1;
    for (size_t i = 0; i < COUNT_OF(request->arguments); i++)
        size += strlen(argument(request, i)) + 1;
    return size;
}

static int send_request(struct jvm *jvm, int fd, const struct attach_request *request, bool version2,
                        struct error *err)
{
    char *bytes = NULL, size[24];
    snprintf(size, sizeof(size), "%zu", payload_size(request));
    append(&bytes, version2 ? "2" : "1");
    if (version2)
        append(&bytes, size);
    append(&bytes, request->command);
    for (size_t i = 0; i < COUNT_OF(request->arguments); i++)
        append(&bytes, argument(request, i));

    int rc = 0;
    for (size_t at = 0; rc >= 0 && at < arrlenu(bytes);) {
        ssize_t sent = send(fd, bytes + at, arrlenu(bytes) - at, MSG_NOSIGNAL);
        if (sent >= 0)
            at += (size_t)sent;
        else
            rc = errno != EAGAIN
                     ? -errno
                     : wait_for(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, jvm->deadline);
    }
    arrfree(bytes);
    return rc < 0 ? jvm_wait_failed(jvm, rc, "take the request", err) : 0;
}

static size_t longest_argument(const struct attach_request *request)
{
    size_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(request->arguments); i++)
        if (strlen(argument(request, i)) > longest)
            longest = strlen(argument(request, i));
    return longest;
}

int attach_send(struct jvm *jvm, int fd, const struct attach_request *request, struct error *err)
{
    if (longest_argument(request) > ATTACH_V1_ARGUMENT_MAX)
        return fail(err, -E2BIG,
                    TEXT("an argument has %zu bytes, and JVM %d takes at most %d", longest_argument(request),
                         jvm->pid, ATTACH_V1_ARGUMENT_MAX),
                    "shorten it");
    return send_request(jvm, fd, request, false, err);
}

static bool parse_number_line(const char *text, long *number, const char **rest)
{
    char *end;
    errno = 0;
    *number = strtol(text, &end, 10);
    *rest = end + (*end == '\n');
    return end > text && *end == '\n' && errno == 0;
}

bool attach_parse_reply(struct attach_reply *reply, size_t size)
{
    bool valid = parse_number_line(reply->bytes, &reply->status, &reply->text);
    reply->size = size - (size_t)(reply->text - reply->bytes);
    return valid;
}

int attach_receive(struct jvm *jvm, int fd, struct attach_reply *reply, struct error *err)
{
    size_t size = 0, capacity = 4096;
    *reply = (struct attach_reply){ .bytes = must_realloc(NULL, capacity + 1) };
    for (ssize_t got = -1; got != 0;) {
        if (size > ATTACH_REPLY_MAX)
            return fail(err, -EFBIG,
                        TEXT("the reply of JVM %d is longer than the limit of %zu MiB", jvm->pid,
                             ATTACH_REPLY_MAX >> 20),
                        "ask for less");
        if (size == capacity) {
            capacity = capacity < ATTACH_REPLY_MAX ? 2 * capacity : capacity + 1;
            reply->bytes = must_realloc(reply->bytes, capacity + 1);
        }
        int rc = wait_readable(fd, jvm->deadline);
        if (rc > 0 && (got = read(fd, reply->bytes + size, capacity - size)) < 0 && errno != EAGAIN)
            rc = -errno;
        if (rc < 0)
            return jvm_wait_failed(jvm, rc, "answer", err);
        size += got > 0 ? (size_t)got : 0;
    }
    reply->bytes[size] = '\0';
    if (size == 0 && jvm->process.status.gid != getegid() && geteuid() != 0)
        return fail(
            err, -EACCES, TEXT("JVM %d hung up", jvm->pid),
            TEXT("JDK 8 demands its own group too, so run with gid %u or as root", jvm->process.status.gid));
    if (size == 0 || process_refresh(&jvm->process) < 0)
        return jvm_wait_failed(jvm, -ECONNRESET, "answer", err);
    if (!attach_parse_reply(reply, size))
        return fail(
            err, -EPROTO,
            TEXT("JVM %d sent a reply that is not in the attach protocol: %.80s", jvm->pid, reply->bytes),
            NULL);
    return 0;
}

static int exchange(struct jvm *jvm, const struct attach_request *request, bool version2,
                    struct attach_reply *reply, struct error *err)
{
    *reply = (struct attach_reply){ 0 };
    int fd = attach_socket_connect(jvm, err);
    if (fd < 0)
        return fd;
    int rc = version2 ? send_request(jvm, fd, request, true, err) : attach_send(jvm, fd, request, err);
    if (rc == 0 && request->sent)
        request->sent(jvm);
    if (rc == 0)
        rc = attach_receive(jvm, fd, reply, err);
    close(fd);
    return rc;
}

/* Returns 1, 0 or a negative errno. */
static int offers_version2(struct jvm *jvm, struct error *err)
{
    struct attach_reply reply;
    int rc = exchange(jvm, &(struct attach_request){ .command = "getversion" }, false, &reply, err);
    if (rc == 0)
        rc = reply.status == 0 && reply.text && strtol(reply.text, NULL, 10) >= 2;
    free(reply.bytes);
    return rc;
}

int attach_call(struct jvm *jvm, const struct attach_request *request, struct attach_reply *reply,
                struct error *err)
{
    *reply = (struct attach_reply){ 0 };
    if (strlen(request->command) > COMMAND_MAX)
        return fail(err, -EINVAL, TEXT("'%s' is no attach command", request->command),
                    "see `perf-java attach --help`");
    if (payload_size(request) > ATTACH_V2_REQUEST_MAX)
        return fail(err, -E2BIG, "the request is longer than any JVM takes (256 KiB)", "shorten it");
    int version2 = longest_argument(request) > ATTACH_V1_ARGUMENT_MAX ? offers_version2(jvm, err) : 0;
    return version2 < 0 ? version2 : exchange(jvm, request, version2, reply, err);
}

/* JDK 8 sends the bare number. JDK 21 and later send a status of 0 even if the library was not loaded. */
bool attach_load_result(const struct attach_reply *reply, long *result)
{
    static const char label[] = "return code: ";
    const char *rest,
        *at = strncmp(reply->text, label, strlen(label)) ? reply->text : reply->text + strlen(label);
    return reply->status == 0 && parse_number_line(at, result, &rest);
}

static bool asks(const struct attach_request *request, const char *command, const char *jcmd)
{
    const char *line = argument(request, 0);
    size_t size = strcspn(line, " ");
    return strcmp(request->command, command) == 0 ||
           (strcmp(request->command, "jcmd") == 0 && size == strlen(jcmd) && strncmp(line, jcmd, size) == 0 &&
            !strstr(line, " -h"));
}

bool attach_succeeded(const struct attach_request *request, const struct attach_reply *reply)
{
    long result;
    if (reply->status != 0)
        return false;
    if (asks(request, "load", "JVMTI.agent_load"))
        return attach_load_result(reply, &result) && result == 0;
    if (asks(request, "dumpheap", "GC.heap_dump"))
        return strstr(reply->text, "Heap dump file created") != NULL;
    if (asks(request, "setflag", "VM.set_flag"))
        return reply->text[strspn(reply->text, "\n")] == '\0';
    if (strcmp(request->command, "printflag") == 0)
        return strncmp(reply->text, "-XX:", 4) == 0;
    return true;
}
