/* A private directory that a JVM can reach, holding the agent and the socket on which the agent answers. It
 * exists only while it is needed. */
#pragma once

#include "attach/hotspot/jvm.h"

struct agent_directory {
    int parent, dir;
    int listener;
    char name[40];
    char library[160], socket[108]; /* paths as the JVM sees them */
};

/* For a running JVM, whose lock the caller holds. HAZARD_NO_AGENT if no place will do. */
int agent_directory_create(struct agent_directory *directory, struct jvm *jvm, struct error *err);

/* For JVMs that a command is going to start, as any user. */
int agent_directory_create_shared(struct agent_directory *directory, struct error *err);

enum agent_directory_keep { KEEP_NOTHING, KEEP_DIRECTORY, KEEP_LIBRARY };

/* A second call does nothing. */
void agent_directory_remove(struct agent_directory *directory, enum agent_directory_keep keep);
