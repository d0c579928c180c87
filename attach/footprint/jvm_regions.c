#include "attach/footprint/jvm_regions.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/hotspot/code/code_cache.h"
#include "attach/os/symbols/elf_file.h"
#include "attach/os/threads.h"

#define NODES_MAX 65536
#define NODE_WORDS 6
#define NODE_SIZE_MAX ((uint64_t)4 << 30)

/* The JVM's memory is not trusted, and regions must stay whole pages. */
static void add_range(struct address_range **ranges, uint64_t start, uint64_t end)
{
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    if (start && start < end && end <= INT64_MAX)
        arrput(*ranges, ((struct address_range){ start - start % page_size, roundup(end, page_size) }));
}

/* ZGC's heap is known by the name of its file. */
static struct address_range *heap_ranges(struct jvm *jvm, const struct java_threads *threads)
{
    struct address_range *ranges = NULL;
    uint64_t reserved = threads->heap.address + (uint64_t)vm_field(jvm->structs, "CollectedHeap::_reserved"),
             start = jvm_read_number(jvm->memory, reserved, vm_field(jvm->structs, "MemRegion::_start"), 8),
             words =
                 jvm_read_number(jvm->memory, reserved, vm_field(jvm->structs, "MemRegion::_word_size"), 8);
    if (threads->layout.collector < COLLECTOR_Z)
        add_range(&ranges, start, start + 8 * words);
    return ranges;
}

static struct address_range *code_ranges(const struct java_threads *threads)
{
    struct address_range *ranges = NULL;
    struct code_cache cache = { threads->memory, &threads->layout.vm };
    code_cache_locate(&cache);
    for (const struct code_heap *heap = cache.heaps; heap < cache.heaps + cache.heap_count; heap++) {
        add_range(&ranges, heap->start, heap->end);
        add_range(&ranges, heap->segment_map,
                  heap->segment_map + ((heap->end - heap->start) >> heap->segment_bits));
    }
    return ranges;
}

/* The collector's and native libraries' threads are in no list of the JVM. glibc keeps each thread's list of
 * robust mutexes at the top of its stack, and the kernel tells where. A guard lies below the stack. */
static void add_native_stack(struct address_range **ranges, struct region *regions, pid_t tid)
{
    void *list = NULL;
    size_t size;
    if (syscall(SYS_get_robust_list, tid, &list, &size) < 0)
        return;
    const struct region *stack = regions_find(regions, (uintptr_t)list),
                        *guard = stack ? regions_find(regions, stack->start - 1) : NULL;
    if (guard && !guard->is_accessible)
        add_range(ranges, stack->start, (uintptr_t)list + size);
}

static struct address_range *stack_ranges(struct region *regions, const struct jvm *jvm,
                                          const struct java_threads *threads)
{
    struct address_range *ranges = NULL;
    uint64_t *listed = NULL;
    thread_list_read_all(&threads->list, NULL, &listed);
    for (size_t i = 0; i < arrlenu(listed); i++) {
        /* The fields of a thread that has just ended can hold anything. */
        struct thread_stack stack = thread_list_stack(&threads->list, listed[i]);
        const struct region *top = regions_find(regions, stack.high - 1);
        if (top)
            add_range(&ranges, MAX(stack.low, top->start), stack.high);
    }
    pid_t *ids = threads_ids(&jvm->process, 0);
    for (size_t i = 0; i < arrlenu(ids); i++)
        if (ids[i] != jvm->pid)
            add_native_stack(&ranges, regions, ids[i]);
    arrfree(ids);
    arrfree(listed);
    return ranges;
}

/* The layout of a VirtualSpaceNode is not exported. It begins with the link, and from JDK 11 to 15 a flag.
 * Then come the start and the size of its space. Older releases have that pair twice, with the size first in
 * words. */
static void add_nodes(struct address_range **ranges, const struct jvm_memory *memory, uint64_t node,
                      bool has_flag)
{
    uint64_t words[NODE_WORDS];
    for (int i = 0; i < NODES_MAX && node && jvm_read(memory, node, words, sizeof(words)); i++) {
        const uint64_t *space = &words[1 + has_flag];
        uint64_t size = space[2] == space[0] ? space[3] : space[1];
        if (space[0] % 4096 == 0 && size % 4096 == 0 && size <= NODE_SIZE_MAX)
            add_range(ranges, space[0], space[0] + size);
        node = words[0];
    }
}

/* From JDK 16, a context has a name and then its list, and the list a vtable, a name and its first node. */
static struct address_range *metaspace_ranges(const struct jvm *jvm, const struct vm_layout *layout)
{
    enum { FIRST_CONTEXT = 2 };
    static const char *const symbols[] = { "_ZN9Metaspace11_space_listE", "_ZN9Metaspace17_class_space_listE",
                                           "_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE",
                                           "_ZN9metaspace16MetaspaceContext20_class_space_contextE" };
    struct address_range *ranges = NULL;
    uint64_t offsets[COUNT_OF(symbols)] = { 0 };
    struct elf_file file;
    if (elf_file_open(&file, jvm_open_libjvm(jvm)) == 0)
        elf_file_find_symbols(&file, symbols, offsets, COUNT_OF(symbols));
    elf_file_close(&file);
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        const struct jvm_memory *memory = jvm->memory;
        uint64_t at =
            offsets[i] ? jvm_read_number(memory, jvm->detected.libjvm.start, (int64_t)offsets[i], 8) : 0;
        if (at && i < FIRST_CONTEXT)
            add_nodes(&ranges, memory, jvm_read_number(memory, at, 0, 8), layout->heap_address == VM_MISSING);
        else if (at)
            add_nodes(&ranges, memory, jvm_read_number(memory, jvm_read_number(memory, at, 8, 8), 16, 8),
                      false);
    }
    return ranges;
}

void jvm_regions_claim(struct region **regions, struct jvm *jvm, const struct java_threads *threads)
{
    regions_claim(regions, heap_ranges(jvm, threads), PART_HEAP);
    regions_claim(regions, code_ranges(threads), PART_CODE);
    regions_claim(regions, metaspace_ranges(jvm, &threads->layout.vm), PART_METASPACE);
    regions_claim(regions, stack_ranges(*regions, jvm, threads), PART_STACKS);
}

void jvm_regions_claim_classes(struct region *regions, const struct java_threads *threads,
                               const uint64_t *classes)
{
    for (size_t i = 0; i < arrlenu(classes); i++) {
        const uint64_t addresses[] = { classes[i], jvm_read_number(threads->memory, classes[i],
                                                                   threads->layout.class_pool, 8) };
        for (size_t j = 0; j < COUNT_OF(addresses); j++) {
            struct region *region = regions_find(regions, addresses[j]);
            if (region && region_is_unexplained(region))
                region->part = PART_METASPACE;
        }
    }
}
