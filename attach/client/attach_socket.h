/* Reaches a JVM's attach socket, and has the JVM open it first if need be. This is the only place that
 * signals a JVM. */
#pragma once

#include "attach/hotspot/jvm.h"

/* Returns a non-blocking connection whose peer is this JVM. Refuses what hazard_of_attach foresees. */
int attach_socket_connect(struct jvm *jvm, struct error *err);

/* The pid at the other end of a UNIX socket, or 0 if it is outside our pid namespace. */
pid_t socket_peer(int fd);
