/* What the agent needs from the JVM. agent/jvmti implements it; the unit tests have a stand-in.
 * No lock on the table is held during any of these calls. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/names.h"

struct vm_line {
    int64_t first_bci;
    int32_t line;
};

/* Sets which events arrive. A callback may still be running after its event was turned off.
 * Returns -EAGAIN while the JVM is starting, and -ESHUTDOWN when it has ended. */
int vm_listen(bool code, bool unloads);

/* Announces all blobs, then all compiled methods, on the calling thread. */
int vm_replay(void);

bool vm_has_known_crashes(void);

/* These three work only inside an event. Release text with vm_free_method, even after a failure. */
int vm_describe_method(uint64_t method_id, bool with_details, struct method_text *text);
/* Returns the number of lines, 0 if there are none. Release them with vm_free. */
int vm_line_table(uint64_t method_id, struct vm_line **lines);
/* Call inlining_free in any case. */
int vm_read_inlining(const void *compile_info, uint64_t method_id, uint64_t start, uint32_t size,
                     struct inlining *tree);

void vm_free_method(struct method_text *text);
void vm_free(void *memory);
