/* Capabilities, events and callbacks. */
#include "agent/jvmti/environment.h"

#include <errno.h>

#include "agent/events.h"
#include "agent/keeper.h"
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
        events_stub_generated(name && *name ? name : "[unnamed stub]", (uintptr_t)start, (uint32_t)size);
}

static void JNICALL on_data_dump(jvmtiEnv *jvmti)
{
    keeper_write_configured();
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

static int errno_of(jvmtiError error)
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

static jvmtiError prepare(void)
{
    static const jvmtiCapabilities capabilities = {
        .can_generate_compiled_method_load_events = 1,
        .can_get_source_file_name = 1,
        .can_get_line_numbers = 1,
    };
    static const jvmtiEventCallbacks callbacks = {
        .CompiledMethodLoad = on_method_load,
        .CompiledMethodUnload = on_method_unload,
        .DynamicCodeGenerated = on_dynamic_code,
        .DataDumpRequest = on_data_dump,
        .VMInit = on_vm_init,
        .VMDeath = on_vm_death,
    };
    jvmtiError error = (*agent_jvmti)->AddCapabilities(agent_jvmti, &capabilities);
    return error ? error : (*agent_jvmti)->SetEventCallbacks(agent_jvmti, &callbacks, sizeof(callbacks));
}

static jvmtiError set_event(jvmtiEvent event, bool on)
{
    return (*agent_jvmti)
        ->SetEventNotificationMode(agent_jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL);
}

int vm_listen(bool code, bool unloads)
{
    static const jvmtiEvent code_events[] = { JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
                                              JVMTI_EVENT_COMPILED_METHOD_LOAD, JVMTI_EVENT_DATA_DUMP_REQUEST,
                                              JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH };
    static bool prepared, hears_code, hears_unloads;
    if (code == hears_code && unloads == hears_unloads)
        return 0;
    int rc = get_environment();
    if (rc < 0)
        return rc;
    jvmtiError error = prepared ? JVMTI_ERROR_NONE : prepare();
    if (error)
        return errno_of(error);
    prepared = true;
    hears_code = code;
    hears_unloads = unloads;
    error = set_event(JVMTI_EVENT_COMPILED_METHOD_UNLOAD, unloads);
    for (size_t i = 0; !error && i < sizeof(code_events) / sizeof(*code_events); i++)
        error = set_event(code_events[i], code);
    return errno_of(error);
}

/* Blobs come first: their list is a snapshot, and a method may have taken a freed blob's place since. */
int vm_replay(void)
{
    jvmtiError error = (*agent_jvmti)->GenerateEvents(agent_jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    if (!error)
        error = (*agent_jvmti)->GenerateEvents(agent_jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    return errno_of(error);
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
