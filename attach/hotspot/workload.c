#include "attach/hotspot/workload.h"

#include <string.h>

#include "attach/hotspot/settings.h"

/* The JVM's array of well-known classes has VirtualThread a few places after Thread, which is exported. */
#define THREAD_CLASS "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]"
#define CLASSES_AFTER_THREAD 16

size_t workload_count_methods(struct jvm *jvm)
{
    return (size_t)hsperfdata_number(&jvm->counters, "sun.ci.totalCompiles");
}

static uint64_t find_virtual_thread_class(struct jvm *jvm)
{
    static const char wanted[] = "java/lang/VirtualThread";
    int64_t first = vm_field(jvm->structs, THREAD_CLASS), name = vm_field(jvm->structs, "Klass::_name"),
            length = vm_field(jvm->structs, "Symbol::_length"),
            body = vm_field(jvm->structs, "Symbol::_body");
    for (int64_t i = 0; first != VM_MISSING && i < CLASSES_AFTER_THREAD; i++) {
        uint64_t class = jvm_read_number(jvm->memory, (uint64_t)first, 8 * i, 8),
                 symbol = jvm_read_number(jvm->memory, class, name, 8);
        char text[sizeof(wanted) - 1];
        if (jvm_read_number(jvm->memory, symbol, length, 2) == sizeof(text) &&
            jvm_read(jvm->memory, symbol + (uint64_t)body, text, sizeof(text)) &&
            memcmp(text, wanted, sizeof(text)) == 0)
            return class;
    }
    return 0;
}

bool workload_has_virtual_threads(struct jvm *jvm)
{
    if (jvm_version(jvm).feature < FIRST_JDK_WITH_VIRTUAL_THREADS)
        return false;
    uint64_t class = jvm_structs(jvm) ? find_virtual_thread_class(jvm) : 0;
    /* JDK 24 starts VirtualThread-unblocker with the first one, and JDK 21 an unparker once one has slept. */
    if (!class)
        return process_has_thread(&jvm->process, "VirtualThread-u");
    return (int64_t)jvm_read_number(jvm->memory, class, vm_field(jvm->structs, "InstanceKlass::_init_state"),
                                    1) ==
           vm_constant(jvm->structs, "InstanceKlass::fully_initialized", VM_MISSING);
}
