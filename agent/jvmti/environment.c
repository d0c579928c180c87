/* Capabilities, events and callbacks. */
#include "agent/jvmti/environment.h"

#include <errno.h>

#include "agent/events.h"
#include "agent/jvmti/allocations.h"
#include "agent/map_thread.h"
#include "agent/requests.h"
#include "agent/shared/known_crashes.h"
#include "agent/vm.h"

JavaVM *agent_vm;
jvmtiEnv *agent_jvmti;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): JVMTI fixes these signatures

static void JNICALL on_method_load(jvmtiEnv *jvmti, jmethodID method, jint size, const void *start,
                                   jint map_length, const jvmtiAddrLocationMap *map, const void *compile_info)
{
    if (size > 0)
        events_method_loaded((uintptr_t)method, (uintptr_t)start, (uint32_t)size, compile_info);
    requests_drop_idle_events();
}

static void JNICALL on_method_unload(jvmtiEnv *jvmti, jmethodID method, const void *start)
{
    events_method_unloaded((uintptr_t)start);
}

static void JNICALL on_dynamic_code(jvmtiEnv *jvmti, const char *name, const void *start, jint size)
{
    if (size > 0)
        events_stub_generated(name ? name : "[unnamed stub]", (uintptr_t)start, (uint32_t)size);
}

static void JNICALL on_data_dump(jvmtiEnv *jvmti)
{
    map_thread_write_configured();
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    requests_vm_started();
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    requests_vm_ending();
}

// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

int environment_errno(jvmtiError error)
{
    if (error != JVMTI_ERROR_WRONG_PHASE)
        return error == JVMTI_ERROR_NONE ? 0 : -ENOTSUP;
    jvmtiPhase phase = JVMTI_PHASE_DEAD;
    (*agent_jvmti)->GetPhase(agent_jvmti, &phase);
    return phase == JVMTI_PHASE_DEAD ? -ESHUTDOWN : -EAGAIN;
}

/* JDK 9 and later take attach requests a little before they hand out environments. */
static int get_environment(void)
{
    jint result =
        agent_jvmti ? JNI_OK : (*agent_vm)->GetEnv(agent_vm, (void **)&agent_jvmti, JVMTI_VERSION_1_0);
    return result == JNI_OK ? 0 : result == JNI_EDETACHED ? -EAGAIN : -ENOTSUP;
}

bool vm_has_environment(void)
{
    return agent_jvmti != NULL;
}

jvmtiError environment_set_event(jvmtiEvent event, bool on)
{
    return (*agent_jvmti)
        ->SetEventNotificationMode(agent_jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL);
}

/* A JVM takes as many callbacks as it knows. */
static jvmtiError set_callbacks(void)
{
    union {
        jvmtiEventCallbacks named;
        allocation_callback *numbered[EVENT_SAMPLED_OBJECT_ALLOC - JVMTI_MIN_EVENT_TYPE_VAL + 1];
    } callbacks;
    memset(&callbacks, 0, sizeof(callbacks));
    callbacks.named.CompiledMethodLoad = on_method_load;
    callbacks.named.CompiledMethodUnload = on_method_unload;
    callbacks.named.DynamicCodeGenerated = on_dynamic_code;
    callbacks.named.DataDumpRequest = on_data_dump;
    callbacks.named.VMInit = on_vm_init;
    callbacks.named.VMDeath = on_vm_death;
    callbacks.named.ThreadStart = on_thread_start;
    callbacks.named.ThreadEnd = on_thread_end;
    callbacks.numbered[EVENT_SAMPLED_OBJECT_ALLOC - JVMTI_MIN_EVENT_TYPE_VAL] = on_sampled_allocation;
    return (*agent_jvmti)->SetEventCallbacks(agent_jvmti, &callbacks.named, sizeof(callbacks));
}

int vm_prepare(void)
{
    static const jvmtiCapabilities capabilities = {
        .can_generate_compiled_method_load_events = 1,
        .can_get_source_file_name = 1,
        .can_get_line_numbers = 1,
        .can_get_constant_pool = 1,
    };
    static bool prepared;
    int rc = get_environment();
    if (rc < 0 || prepared)
        return rc;
    /* It has the JVM keep the SMAP of Kotlin's classes. HotSpot grants it only at start-up. */
    (*agent_jvmti)->AddCapabilities(agent_jvmti, &(jvmtiCapabilities){ .can_get_source_debug_extension = 1 });
    jvmtiError error;
    prepared = !(error = (*agent_jvmti)->AddCapabilities(agent_jvmti, &capabilities)) &&
               !(error = set_callbacks()) && !(error = environment_set_event(JVMTI_EVENT_VM_INIT, true)) &&
               !(error = environment_set_event(JVMTI_EVENT_VM_DEATH, true));
    return environment_errno(error);
}

int vm_listen(bool code, bool unloads)
{
    static const jvmtiEvent code_events[] = { JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
                                              JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                              JVMTI_EVENT_DATA_DUMP_REQUEST };
    static bool hears_code, hears_unloads;
    if (code == hears_code && unloads == hears_unloads)
        return 0;
    int rc = vm_prepare();
    if (rc < 0)
        return rc;
    hears_code = code;
    hears_unloads = unloads;
    jvmtiError error = environment_set_event(JVMTI_EVENT_COMPILED_METHOD_UNLOAD, unloads);
    for (size_t i = 0; !error && i < sizeof(code_events) / sizeof(*code_events); i++)
        error = environment_set_event(code_events[i], code);
    return environment_errno(error);
}

/* Blobs come first: their list is a snapshot, and a method may have taken a freed blob's place since. */
int vm_replay(void)
{
    jvmtiError error = (*agent_jvmti)->GenerateEvents(agent_jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    if (!error)
        error = (*agent_jvmti)->GenerateEvents(agent_jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    return environment_errno(error);
}

bool vm_has_known_crashes(void)
{
    char *version = NULL;
    bool crashes = get_environment() == 0 &&
                   !(*agent_jvmti)->GetSystemProperty(agent_jvmti, "java.vm.version", &version) &&
                   has_known_crashes(version);
    vm_free(version);
    return crashes;
}
