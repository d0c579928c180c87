/* What a JVM is and how it is set up, found out without attaching. */
#pragma once

#include "attach/hotspot/jvm.h"

#define FLAG_UNKNOWN (-1)

/* A boolean -XX flag: from the JVM's memory where we may read it, else from its options. FLAG_UNKNOWN if
 * neither is wholly readable. */
int jvm_flag(struct jvm *jvm, const char *name, bool default_value);

/* A 64-bit -XX flag, from the JVM's memory; 0 if that cannot be read. */
uint64_t jvm_number_flag(struct jvm *jvm, const char *name);

/* -XX:-EnableDynamicAgentLoading */
bool jvm_refuses_agents(struct jvm *jvm);

/* Whether it was started with any agent, or has since loaded one of the JDK's. Ours does not count if that
 * was only for `nativemem`, which asks for no JVMTI. */
bool jvm_has_other_agent(const struct jvm *jvm);

/* Where it looks for a trigger and opens its attach socket: /tmp, or from JDK 28 its -XX:AltTempDir. Sets
 * socket_path and socket_dir, and returns the latter; -ENODATA if that cannot be told. */
int jvm_socket_directory(struct jvm *jvm);

/* 0, 1 or FLAG_UNKNOWN. */
int jvm_attach_disabled(struct jvm *jvm);

struct jvm_version {
    char text[64];        /* 1.8.0_472 or 17.0.15; empty if unknown */
    long feature, update; /* 8 and 472, or 17 and 15; 0 if unknown */
};

struct jvm_version jvm_version(struct jvm *jvm);

/* Whether its JDK can crash while it reports code to an agent. */
bool jvm_has_known_crashes(struct jvm *jvm);

/* The main class, jar or module, or "". The caller frees it. */
char *jvm_main(const struct jvm *jvm);

/* The option list of our agent if -agentpath or -agentlib loaded it, else NULL. The caller frees it. */
char *jvm_startup_agent_options(const struct jvm *jvm);

/* Whether libjvm.so is built for another ELF class or machine than this program. */
bool jvm_is_foreign(const struct jvm *jvm);
