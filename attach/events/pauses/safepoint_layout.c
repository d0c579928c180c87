#include "attach/events/pauses/safepoint_layout.h"

#include "attach/base/collections.h"
#include "attach/hotspot/settings.h"
#include "attach/hotspot/threads/outer_ids.h"
#include "attach/os/symbols/elf_file.h"
#include "attach/os/threads.h"

/* Later ones add to sun.rt.safepointTime only the time after a safepoint was reached. */
#define LAST_JDK_WITH_WHOLE_TOTAL 12

struct safepoint_symbols safepoint_symbols_find(const struct jvm *jvm)
{
    static const char *const names[] = {
        "_ZN20SafepointSynchronize6_stateE",
        "_ZN8VMThread10_vm_threadE",
        "_ZN12VM_Operation6_namesE",
        "_ZN10PerfString10set_stringEPKc",
        "_ZN16SafepointTracing13_current_typeE",
        "_ZN16SafepointTracing27_last_safepoint_end_time_nsE",
        "_ZN14RuntimeService22record_safepoint_beginEv",
        "_ZN9EventMarkC1EPKcz",
    };
    uint64_t at[COUNT_OF(names)] = { 0 };
    struct elf_file file;
    if (elf_file_open(&file, jvm_open_libjvm(jvm)) == 0)
        elf_file_find_symbols(&file, names, at, COUNT_OF(names));
    elf_file_close(&file);
    for (size_t i = 0; i < COUNT_OF(at); i++)
        at[i] += at[i] ? jvm->detected.libjvm.start : 0;
    return (struct safepoint_symbols){ at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7] };
}

static bool collects_in_pauses(const struct hsperfdata *copy)
{
    const char *name = hsperfdata_text(copy, "sun.gc.collector.0.name");
    return name && *name != 'Z' && !strstr(name, "Shenandoah");
}

struct safepoint_counters safepoint_counters_find(struct jvm *jvm, const struct vm_layout *vm)
{
    struct live_counters live = live_counters_read(jvm->memory, vm);
    struct safepoint_counters found = { .reach_time = live_counters_number(&live, "sun.rt.safepointSyncTime"),
                                        .total_time = live_counters_number(&live, "sun.rt.safepointTime"),
                                        .cause = live_counters_text(&live, "sun.gc.cause"),
                                        .last_cause = live_counters_text(&live, "sun.gc.lastCause") };
    found.count = found.reach_time && found.total_time ? live_counters_number(&live, "sun.rt.safepoints") : 0;
    found.total_lacks_reach = found.count && jvm_version(jvm).feature > LAST_JDK_WITH_WHOLE_TOTAL;
    if (collects_in_pauses(&live.copy)) {
        found.collections[0] = live_counters_number(&live, "sun.gc.collector.0.invocations");
        found.collections[1] = live_counters_number(&live, "sun.gc.collector.1.invocations");
    }
    free(live.copy.bytes);
    return found;
}

/* The id comes from the JVM's memory, so it counts only if the JVM has such a thread. */
pid_t safepoint_vm_thread(struct jvm *jvm, const struct safepoint_symbols *symbols)
{
    int64_t field = vm_field(jvm->structs, "Thread::_osthread");
    if (field == VM_MISSING)
        field = vm_field(jvm->structs, "JavaThread::_osthread");
    uint64_t thread = jvm_read_number(jvm->memory, symbols->vm_thread, 0, 8),
             os_thread = thread ? jvm_read_number(jvm->memory, thread, field, 8) : 0;
    if (!os_thread)
        return 0;
    pid_t inner =
        (pid_t)jvm_read_number(jvm->memory, os_thread, vm_field(jvm->structs, "OSThread::_thread_id"), 4);
    struct outer_ids ids = { 0 };
    pid_t tid = inner > 0 ? outer_ids_find(&ids, jvm, inner, thread, true) : 0;
    outer_ids_free(&ids);
    struct thread found;
    return tid > 0 && threads_read(&jvm->process, tid, &found) ? tid : 0;
}
