/* A process that has been confirmed to be a running HotSpot JVM. Opening one sends it nothing. */
#pragma once

#include "attach/hotspot/detection.h"
#include "attach/hotspot/vm_layout.h"

/* It follows a cause that names the JVM's user. Root in a container has only some of these. */
#define ACCESS_REMEDY                                                                                        \
    "run as that user or as root (in a container, with CAP_SYS_PTRACE, CAP_SETUID, CAP_SETGID, CAP_KILL "    \
    "and CAP_DAC_OVERRIDE)"

struct jvm {
    struct process process;
    pid_t pid, inner_pid;
    bool has_own_ids;  /* it is in another pid namespace */
    int root, tmp;     /* O_PATH; a negative errno if it does not answer, or the JVM has no /tmp */
    char *socket_path; /* these two are set by jvm_socket_directory */
    int socket_dir;
    int lock;
    uint64_t deadline; /* for all that waits on this JVM */
    struct jvm_detection detected;
    struct hsperfdata counters;
    struct jvm_memory *memory; /* these two are NULL until jvm_structs */
    struct vm_structs *structs;
    int libjvm_copy; /* a helper's, for further readers after jvm_structs; or its failure; or 0 */
};

/* Waits for a JVM that is still starting. Call jvm_close in any case. */
int jvm_open(struct jvm *jvm, pid_t pid, uint64_t deadline, struct error *err);

/* Takes the JVM as it is: 0 if it runs, -EAGAIN if it is starting, -ENOTSUP for OpenJ9, -ENOEXEC if it is no
 * JVM, -EACCES or -ESRCH. Call jvm_close in any case. */
int jvm_peek(struct jvm *jvm, pid_t pid, struct error *err);

void jvm_close(struct jvm *jvm);

/* The id by which the JVM knows the thread that we see as tid; 0 if that cannot be read. */
pid_t jvm_inner_tid(const struct jvm *jvm, pid_t tid);

/* Keeps other perf-java commands from signalling this JVM or sharing the agent's directory, until jvm_unlock.
 */
int jvm_lock(struct jvm *jvm, struct error *err);
void jvm_unlock(struct jvm *jvm);

/* Where helpers are used, this is a copy with only the headers and the symbols, or -ETIMEDOUT. */
int jvm_open_libjvm(const struct jvm *jvm);

/* Once a recorder has taken the JVM in: frees the megabytes of that copy, and has reads of its memory no
 * longer wait for a file until the deadline. */
void jvm_end_setup(struct jvm *jvm);

/* Opens a regular file by the path that the JVM would use, with the JVM's rights. */
int jvm_open_file(const struct jvm *jvm, const char *path);

/* Likewise, but with O_PATH, and for a file of any type. That breaks no lease, so it spares a search of all
 * the JVM's descriptors for one. */
int jvm_locate_file(const struct jvm *jvm, const char *path);

/* Reads such a file of up to a few MiB, as files_read does. A helper does that, where they are used. */
int jvm_read_file(const struct jvm *jvm, const char *path, size_t limit, char **text);

/* Loads the tables on first use. NULL without permission to read the memory, or if there are no tables. */
struct vm_structs *jvm_structs(struct jvm *jvm);

#define MEMORY_REMEDY "run as root (in a container, with CAP_SYS_PTRACE and CAP_DAC_OVERRIDE)"

/* Fails if the memory cannot be read, or has a layout that we do not know. */
int jvm_layout(struct jvm *jvm, struct vm_layout *layout, struct error *err);

/* Words for rc, the result of a wait on the JVM. what completes "JVM 1 did not ...". */
int jvm_wait_failed(struct jvm *jvm, int rc, const char *what, struct error *err);
