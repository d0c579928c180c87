/* What the JVM calls when it loads the library. */
#include "agent/copies.h"
#include "agent/jvmti/environment.h"
#include "agent/shared/wire.h"

/* A failure here would stop the JVM from starting. It has been reported, and the JVM runs on without a map.
 */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    agent_vm = vm;
    copies_serve(options, true);
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    /* JDK 21 and later warn on every load of a library until one has returned 0. */
    static bool listed;
    (void)reserved;
    agent_vm = vm;
    int result = copies_serve(options, false);
    if (result == AGENT_ANSWERED && !listed)
        result = JNI_OK;
    listed |= result == JNI_OK;
    return result;
}
