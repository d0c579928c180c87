/* A private directory that a JVM can reach, holding the agent and the socket on which the agent answers. It
 * exists only while it is needed. */
#pragma once

#include "attach/hotspot/jvm.h"

struct workspace {
    int parent, dir;
    int listener;
    char name[40];
    char library[160], socket[108]; /* paths as the JVM sees them */
};

/* For a running JVM, whose lock the caller holds. -ENOEXEC if no place will do. */
int workspace_create(struct workspace *space, struct jvm *jvm, struct error *err);

/* For JVMs that a command is going to start, as any user. */
int workspace_create_shared(struct workspace *space, struct error *err);

enum workspace_keep { KEEP_NOTHING, KEEP_DIRECTORY, KEEP_LIBRARY };
void workspace_remove(struct workspace *space, enum workspace_keep keep);
