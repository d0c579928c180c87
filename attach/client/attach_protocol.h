/* Requests and replies of the HotSpot attach protocol. */
#pragma once

#include "attach/hotspot/jvm.h"

#define ATTACH_V1_ARGUMENT_MAX 1024
#define ATTACH_V2_REQUEST_MAX ((size_t)256 * 1024)
#define ATTACH_REPLY_MAX ((size_t)256 << 20)

struct attach_request {
    const char *command;
    const char *arguments[3];      /* NULL if unused */
    void (*sent)(struct jvm *jvm); /* if not NULL, attach_call runs it before it waits for the reply */
};

struct attach_reply {
    long status;
    const char *text; /* after the status line; ends in an extra NUL */
    size_t size;
    char *bytes; /* the caller frees this, in any case */
};

/* Sends a request on a connection from attach_socket_connect, in version 1 of the protocol. */
int attach_send(struct jvm *jvm, int fd, const struct attach_request *request, struct error *err);
int attach_receive(struct jvm *jvm, int fd, struct attach_reply *reply, struct error *err);

/* A whole exchange. Uses version 2 for long arguments. A status other than 0 is not a failure here. */
int attach_call(struct jvm *jvm, const struct attach_request *request, struct attach_reply *reply,
                struct error *err);

/* Fills in reply from reply->bytes, which holds size bytes and a NUL. */
bool attach_parse_reply(struct attach_reply *reply, size_t size);

/* Whether a reply to `load` says that the library's Agent_OnAttach ran, and what it returned. */
bool attach_load_result(const struct attach_reply *reply, long *result);

/* Whether the request did what it was asked. Several commands report failure with a status of 0. */
bool attach_succeeded(const struct attach_request *request, const struct attach_reply *reply);
