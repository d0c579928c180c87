#include "attach/client/hazards.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>

#include "agent/shared/allocation_wire.h"
#include "agent/shared/known_crashes.h"
#include "agent/shared/native_memory_wire.h"
#include "attach/client/agent_call.h"
#include "attach/hotspot/settings.h"
#include "attach/hotspot/workload.h"
#include "attach/os/mapped_file.h"
#include "attach/os/resource_limits.h"

#define USUAL_STACK_SIZE ((uint64_t)2 << 20) /* on aarch64; half of it on x86-64 */

/* A replay holds up safepoints for some 2 microseconds a method. */
#define REPLAY_METHODS_MAX 100000

/* The agent's table, and what the JVM allocates for a replay. */
#define BYTES_FOR_EACH_METHOD 1024

int hazard_of_waiting(struct jvm *jvm, struct error *err)
{
    if (process_refresh(&jvm->process) < 0)
        return fail(err, -ESRCH, TEXT("JVM %d has ended", jvm->pid), NULL);
    if (jvm->process.status.state == 'T' || jvm->process.status.state == 't')
        return fail(err, HAZARD_ASLEEP, TEXT("JVM %d is stopped", jvm->pid),
                    TEXT("resume it (kill -CONT %d, or leave the debugger) and retry", jvm->pid));
    if (process_is_frozen(&jvm->process))
        return fail(err, HAZARD_ASLEEP, TEXT("JVM %d is in a frozen cgroup", jvm->pid),
                    "thaw it (docker unpause) and retry");
    int dir = jvm_socket_directory(jvm);
    if (dir == -ENODATA)
        return fail(
            err, HAZARD_ATTACH_OFF,
            TEXT("cannot tell whether JVM %d heeds its -XX:AltTempDir, as it has no hsperfdata and its "
                 "memory is not readable",
                 jvm->pid),
            MEMORY_REMEDY);
    if (dir < 0)
        return fail(
            err, HAZARD_NO_TMP,
            TEXT("JVM %d has no %s for its attach socket (%s)", jvm->pid, jvm->socket_path, strerror(-dir)),
            "give it a writable one");
    return 0;
}

/* JDK-8225193 taught the JVM to replace a deleted socket. Those before it print a thread dump. */
static bool cannot_reopen(struct jvm *jvm)
{
    struct jvm_version version = jvm_version(jvm);
    bool too_old = version.feature > 0 && version.feature < 14 &&
                   !(version.feature == 11 && version.update > 4) &&
                   !(version.feature == 8 && version.update >= 262);
    return too_old && process_has_thread(&jvm->process, "Attach Listener");
}

static uint64_t thread_stack_size(struct jvm *jvm)
{
    uint64_t kibibytes =
        resource_limits_cap_memory(&jvm->process) ? jvm_number_flag(jvm, "ThreadStackSize") : 0;
    return kibibytes ? kibibytes << 10 : USUAL_STACK_SIZE;
}

static int no_room_for(const struct jvm *jvm, const char *what, struct error *err)
{
    return fail(err, HAZARD_NO_ROOM, TEXT("JVM %d has no room for %s (%s)", jvm->pid, what, err->cause),
                err->remedy);
}

static int check_room_for_thread(struct jvm *jvm, struct error *err)
{
    if (resource_limits_check_thread(&jvm->process, err) == 0 &&
        resource_limits_check_memory(&jvm->process, thread_stack_size(jvm), jvm->detected.mapping_count,
                                     err) == 0)
        return 0;
    return no_room_for(jvm, "another thread", err);
}

int hazard_of_request(struct jvm *jvm, struct error *err)
{
    return resource_limits_check_memory(&jvm->process, 0, jvm->detected.mapping_count, err) == 0
               ? 0
               : no_room_for(jvm, "a request", err);
}

static bool is_read_only(int dir)
{
    struct statvfs volume;
    return fstatvfs(dir, &volume) == 0 && (volume.f_flag & ST_RDONLY);
}

int hazard_of_map_file(struct jvm *jvm, struct error *err)
{
    if (jvm->tmp >= 0 && !is_read_only(jvm->tmp))
        return 0;
    return fail(err, HAZARD_NO_TMP, TEXT("JVM %d has no writable /tmp for its agent's map", jvm->pid),
                "mount a writable /tmp, or use `perf-java map -o FILE`");
}

int hazard_of_signal(struct jvm *jvm, struct error *err)
{
    int disabled = jvm_attach_disabled(jvm);
    if (disabled == FLAG_UNKNOWN)
        return fail(err, HAZARD_ATTACH_OFF,
                    TEXT("cannot tell whether JVM %d allows attaching, as it has no hsperfdata and neither "
                         "its memory nor all of its options are readable",
                         jvm->pid),
                    jvm->detected.libjvm.deleted ? DELETED_FILE_REMEDY : MEMORY_REMEDY);
    if (disabled)
        return fail(err, HAZARD_ATTACH_OFF, TEXT("JVM %d runs with -XX:+DisableAttachMechanism", jvm->pid),
                    "restart it without that flag");
    /* The launcher catches no signals, but a program that embeds a JVM under -Xrs may catch this one. */
    if (!jvm->process.status.catches_sigquit ||
        (!jvm->detected.launcher && !process_has_thread(&jvm->process, "Signal Dispatch") &&
         jvm_flag(jvm, "ReduceSignalUsage", false)))
        return fail(
            err, HAZARD_NO_SIGNAL,
            TEXT("JVM %d has no attach socket and does not catch SIGQUIT (-Xrs), so it cannot open one",
                 jvm->pid),
            TEXT("restart it, and keep cleaners away from %s/.java_pid*", jvm->socket_path));
    if (cannot_reopen(jvm))
        return fail(
            err, HAZARD_ATTACH_OFF,
            TEXT("the attach socket of JVM %d was deleted, and its JDK is too old to open another", jvm->pid),
            "restart it");
    if (is_read_only(jvm->socket_dir))
        return fail(err, HAZARD_NO_TMP,
                    TEXT("the %s of JVM %d is read-only, so it cannot open its attach socket",
                         jvm->socket_path, jvm->pid),
                    TEXT("mount a writable %s", jvm->socket_path));
    return check_room_for_thread(jvm, err);
}

int hazard_of_attach(struct jvm *jvm, struct error *err)
{
    struct stat status;
    int rc = hazard_of_waiting(jvm, err);
    bool listening =
        rc == 0 &&
        fstatat(jvm->socket_dir, TEXT(".java_pid%d", jvm->inner_pid), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISSOCK(status.st_mode);
    return rc < 0 ? rc : listening ? hazard_of_request(jvm, err) : hazard_of_signal(jvm, err);
}

/* It writes and sends on threads of its own, and must not take the application's last. */
static int check_room_for_agent(struct jvm *jvm, struct error *err)
{
    size_t methods =
        !jvm->detected.agent && resource_limits_cap_memory(&jvm->process) ? workload_count_methods(jvm) : 0;
    if (resource_limits_check_memory(&jvm->process, methods * BYTES_FOR_EACH_METHOD,
                                     jvm->detected.mapping_count, err) < 0)
        return no_room_for(jvm, "the agent", err);
    return check_room_for_thread(jvm, err);
}

int hazard_of_loading(struct jvm *jvm, struct error *err)
{
    if (!jvm->detected.agent && jvm_is_foreign(jvm))
        return fail(err, HAZARD_NO_AGENT,
                    TEXT("JVM %d is built for another ELF class or machine than this agent", jvm->pid),
                    "use a perf-java that is built for it");
    if (jvm_refuses_agents(jvm))
        return fail(err, HAZARD_NO_AGENT, TEXT("JVM %d runs with -XX:-EnableDynamicAgentLoading", jvm->pid),
                    "start the JVM with -XX:+EnableDynamicAgentLoading");
    return check_room_for_agent(jvm, err);
}

int hazard_of_old_jdk(struct jvm *jvm, struct error *err)
{
    return jvm_has_known_crashes(jvm) ? fail(err, HAZARD_OLD_JDK, KNOWN_CRASH, KNOWN_CRASH_REMEDY) : 0;
}

/* One that was stopped, or has only served a recording, needs a replay like a new one. */
static bool has_agent_with_table(struct jvm *jvm)
{
    struct agent_call call = { .options = "status" };
    struct error ignored;
    return jvm->detected.agent && agent_call(jvm, &call, &ignored) == 0 && call.status.memory > 0;
}

static int check_replay(struct jvm *jvm, struct error *err)
{
    size_t methods = workload_count_methods(jvm);
    if (methods <= REPLAY_METHODS_MAX)
        return 0;
    return fail(
        err, HAZARD_LONG_REPLAY,
        TEXT("JVM %d would pause while it tells the agent of its %zu compiled methods", jvm->pid, methods),
        "where the agent is needed, start the JVM with -agentpath:/path/to/libperfmap.so");
}

int hazard_of_replay(struct jvm *jvm, struct error *err)
{
    return check_replay(jvm, err) == 0 || has_agent_with_table(jvm) ? 0 : HAZARD_LONG_REPLAY;
}

/* An agent that has only hooked the allocator has no environment. One that cannot be asked serves no request
 * either, so the answer does not matter then. */
static bool has_spared_virtual_threads(struct jvm *jvm)
{
    struct agent_call call = { .options = "status" };
    struct error ignored;
    if (jvm_version(jvm).feature < FIRST_JDK_WITH_VIRTUAL_THREADS || jvm_has_other_agent(jvm))
        return false;
    return !jvm->detected.agent ||
           (hazard_of_attach(jvm, &ignored) == 0 && hazard_of_loading(jvm, &ignored) == 0 &&
            agent_call(jvm, &call, &ignored) == 0 && call.status.is_without_jvmti);
}

/* HotSpot has virtual threads report each switch from the moment that any agent asks for JVMTI, for good. */
int hazard_to_virtual_threads(struct jvm *jvm, struct error *err)
{
    if (!workload_has_virtual_threads(jvm) || !has_spared_virtual_threads(jvm))
        return 0;
    return fail(err, HAZARD_VIRTUAL_THREADS,
                TEXT("JVM %d uses virtual threads, which any agent slows for good", jvm->pid),
                "where the agent is worth that, give --agent");
}

int hazard_of_agent(struct jvm *jvm, bool force, struct error *err)
{
    int rc = hazard_of_attach(jvm, err);
    if (rc == 0)
        rc = hazard_of_loading(jvm, err);
    if (rc == 0 && !force)
        rc = hazard_of_old_jdk(jvm, err);
    if (rc == 0)
        rc = hazard_of_replay(jvm, err);
    return rc < 0 ? rc : hazard_to_virtual_threads(jvm, err);
}

int hazard_of_history(struct jvm *jvm, bool force, struct error *err)
{
    int rc = hazard_of_agent(jvm, force, err);
    if (rc == 0 && has_spared_virtual_threads(jvm))
        return fail(err, HAZARD_VIRTUAL_THREADS,
                    TEXT("JVM %d may start virtual threads, which any agent slows for good", jvm->pid), NULL);
    return rc < 0 ? rc : check_replay(jvm, err);
}

/* The agent maps size bytes for this event. */
static int hazard_of_sampler(struct jvm *jvm, const char *event, size_t size, struct error *err)
{
    int rc = hazard_of_attach(jvm, err);
    if (rc == 0)
        rc = hazard_of_loading(jvm, err);
    if (rc == 0 && resource_limits_check_memory(&jvm->process, size, jvm->detected.mapping_count, err) < 0)
        rc = no_room_for(jvm, "the agent", err);
    return rc < 0 && rc != -ESRCH
               ? fail(err, rc, TEXT("-e %s needs the agent, but %s", event, err->cause), err->remedy)
               : rc;
}

int hazard_of_allocations(struct jvm *jvm, const char *events, struct error *err)
{
    long feature = jvm_version(jvm).feature;
    if (feature > 0 && feature < FIRST_JDK_WITH_SAMPLING)
        return fail(err, HAZARD_NO_AGENT, TEXT("JVM %d " NO_ALLOCATION_EVENTS, jvm->pid),
                    NO_ALLOCATION_EVENTS_REMEDY);
    return hazard_of_sampler(jvm, events, SAMPLER_SIZE_MAX, err);
}

int hazard_of_hooks(struct jvm *jvm, struct error *err)
{
    return hazard_of_sampler(jvm, "nativemem", NATIVE_SAMPLER_SIZE_MAX, err);
}
