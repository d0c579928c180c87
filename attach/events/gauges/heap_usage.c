#include "attach/events/gauges/heap_usage.h"

#include "attach/base/collections.h"
#include "attach/base/error.h"

/* The tables give an offset for a field and an address for a static, and a name can turn from one into the
 * other between releases. */
#define OFFSET_MAX 65536

/* ZGC keeps the copies of a value that each NUMA node has this far apart. */
#define Z_NODE_STRIDE 4096
#define Z_NODES_MAX 1024

struct search {
    struct jvm *jvm;
    uint64_t heap;
    struct heap_term *terms;
    bool has_failed;
};

static bool has(const struct search *search, const char *name)
{
    return vm_field(search->jvm->structs, name) != VM_MISSING;
}

static const char *either(const struct search *search, const char *name, const char *older_name)
{
    return has(search, name) ? name : older_name;
}

/* These two give 0 if object is, or if the JVM has no such field. */
static uint64_t field_of(const struct search *search, uint64_t object, const char *name)
{
    int64_t field = vm_field(search->jvm->structs, name);
    return !object || field == VM_MISSING ? 0
           : field > OFFSET_MAX           ? (uint64_t)field
                                          : object + (uint64_t)field;
}

static uint64_t follow(const struct search *search, uint64_t object, const char *name)
{
    uint64_t address = field_of(search, object, name);
    return address ? jvm_read_number(search->jvm->memory, address, 0, 8) : 0;
}

static void add_term(struct search *search, uint64_t address, bool is_subtracted)
{
    arrput(search->terms, ((struct heap_term){ address, is_subtracted }));
    search->has_failed |= !address;
}

static void add_field(struct search *search, uint64_t object, const char *name)
{
    add_term(search, field_of(search, object, name), false);
}

/* The two survivor spaces swap their roles, and the idle one is empty. So both are counted. */
static void add_spaces(struct search *search, const char *young_type, uint64_t young, uint64_t old_space,
                       const char *top, const char *bottom)
{
    const uint64_t spaces[] = { follow(search, young, TEXT("%s::_eden_space", young_type)),
                                follow(search, young, TEXT("%s::_from_space", young_type)),
                                follow(search, young, TEXT("%s::_to_space", young_type)), old_space };
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        add_field(search, spaces[i], top);
        add_term(search, field_of(search, spaces[i], bottom), true);
    }
}

static const char *contiguous_bottom(const struct search *search)
{
    return either(search, "ContiguousSpace::_bottom", "Space::_bottom");
}

static void find_serial(struct search *search)
{
    uint64_t pair = field_of(search, search->heap, "GenCollectedHeap::_gens"); /* JDK 8 has an array */
    const char *type = has(search, "SerialHeap::_young_gen") ? "SerialHeap" : "GenCollectedHeap";
    uint64_t young = pair ? jvm_read_number(search->jvm->memory, pair, 0, 8)
                          : follow(search, search->heap, TEXT("%s::_young_gen", type)),
             old = pair ? jvm_read_number(search->jvm->memory, pair, 8, 8)
                        : follow(search, search->heap, TEXT("%s::_old_gen", type));
    const char *old_space =
        either(search, "TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space");
    add_spaces(search, "DefNewGeneration", young, follow(search, old, old_space), "ContiguousSpace::_top",
               contiguous_bottom(search));
}

static void find_parallel(struct search *search)
{
    uint64_t old = follow(search, search->heap, "ParallelScavengeHeap::_old_gen");
    add_spaces(search, "PSYoungGen", follow(search, search->heap, "ParallelScavengeHeap::_young_gen"),
               follow(search, old, "PSOldGen::_object_space"), "MutableSpace::_top",
               either(search, "MutableSpace::_bottom", "ImmutableSpace::_bottom"));
}

static void find_epsilon(struct search *search)
{
    uint64_t space = follow(search, search->heap, "EpsilonHeap::_space");
    add_field(search, space, "ContiguousSpace::_top");
    add_term(search, field_of(search, space, contiguous_bottom(search)), true);
}

/* This leaves out the region that is being filled. */
static void find_g1(struct search *search)
{
    if (has(search, "G1CollectedHeap::_summary_bytes_used"))
        add_field(search, search->heap, "G1CollectedHeap::_summary_bytes_used");
    else
        add_field(search, follow(search, search->heap, "G1CollectedHeap::_allocator"),
                  "G1Allocator::_summary_bytes_used");
}

static void find_shenandoah(struct search *search)
{
    if (has(search, "ShenandoahFreeSet::_total_global_used"))
        add_field(search, follow(search, search->heap, "ShenandoahHeap::_free_set"),
                  "ShenandoahFreeSet::_total_global_used");
    else if (has(search, "ShenandoahGeneration::_used"))
        add_field(search, follow(search, search->heap, "ShenandoahHeap::_global_generation"),
                  "ShenandoahGeneration::_used");
    else
        add_field(search, search->heap, "ShenandoahHeap::_used");
}

/* JDK 21 has both kinds of ZGC, and there the older one's names begin with X. */
static void find_z(struct search *search)
{
    char kind = vm_flag(search->jvm->structs, "ZGenerational") == 0 ? 'X' : 'Z';
    uint64_t allocator =
        field_of(search, field_of(search, search->heap, TEXT("%cCollectedHeap::_heap", kind)),
                 TEXT("%cHeap::_page_allocator", kind));
    if (has(search, TEXT("%cPageAllocator::_used", kind))) {
        add_field(search, allocator, TEXT("%cPageAllocator::_used", kind));
        return;
    }
    uint64_t first = follow(search, field_of(search, allocator, "ZPageAllocator::_partitions"),
                            "ZPerNUMAZPartition::_addr");
    uint32_t nodes = (uint32_t)follow(search, first, "ZNUMA::_count");
    search->has_failed |= nodes > Z_NODES_MAX;
    for (uint64_t i = 0; i < nodes && !search->has_failed; i++)
        add_field(search, first + i * Z_NODE_STRIDE, "ZPartition::_used");
}

/* Eden, the two survivor spaces, and the old generation. */
static void find_in_counters(struct search *search, const struct live_counters *counters)
{
    static const char *const spaces[] = { "0.space.0", "0.space.1", "0.space.2", "1.space.0" };
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        add_term(search, live_counters_number(counters, TEXT("sun.gc.generation.%s.used", spaces[i])), false);
}

static bool uses(const struct search *search, const char *flag)
{
    return vm_flag(search->jvm->structs, flag) == 1;
}

/* CMS's free lists, and an eden that is split among NUMA nodes, have no single top. */
struct heap_term *heap_usage_terms(struct jvm *jvm, uint64_t heap, const struct live_counters *counters)
{
    struct search search = { jvm, heap };
    if (uses(&search, "UseG1GC"))
        find_g1(&search);
    else if (uses(&search, "UseZGC"))
        find_z(&search);
    else if (uses(&search, "UseShenandoahGC"))
        find_shenandoah(&search);
    else if (uses(&search, "UseEpsilonGC"))
        find_epsilon(&search);
    else if (uses(&search, "UseConcMarkSweepGC") ||
             (uses(&search, "UseParallelGC") && uses(&search, "UseNUMA")))
        find_in_counters(&search, counters);
    else if (uses(&search, "UseParallelGC"))
        find_parallel(&search);
    else if (uses(&search, "UseSerialGC") || has(&search, "GenCollectedHeap::_gens")) /* JDK 8 sets no flag */
        find_serial(&search);
    if (search.has_failed)
        arrfree(search.terms);
    return search.terms;
}
