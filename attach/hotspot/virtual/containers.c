#include "attach/hotspot/virtual/containers.h"

#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"

#define JDK_CLASSES_MAX 100000
#define SCOPES_MAX 1024 /* of one thread */

static int64_t static_field(const struct containers *containers, uint64_t class, const char *name)
{
    return java_classes_static_field(containers->threads->memory, &containers->threads->layout, class, name);
}

/* The boot loader's list has the newest class first. Redefinition adds a copy of a class, so the oldest one
 * counts. */
void containers_update(struct containers *containers)
{
    const struct jvm_memory *memory = containers->threads->memory;
    const struct thread_layout *layout = &containers->threads->layout;
    if (containers->class && containers->has_scopes)
        return;
    uint64_t loader =
                 jvm_read_number(memory, containers->threads->thread_class, layout->class_loader_data, 8),
             newest = jvm_read_number(memory, loader, layout->first_class, 8), found = 0, class = newest;
    for (int i = 0; i < JDK_CLASSES_MAX && class && class != containers->newest_class; i++) {
        const char *name = java_classes_name(memory, layout, class);
        containers->has_scopes |= strcmp(name, "jdk/internal/misc/ThreadFlock") == 0;
        if (strcmp(name, "jdk/internal/vm/ThreadContainers") == 0)
            found = class;
        class = jvm_read_number(memory, class, layout->next_class, 8);
    }
    containers->newest_class = newest;
    if (found && !containers->class) {
        containers->class = found;
        containers->registry = static_field(containers, found, "CONTAINER_REGISTRY");
        containers->root = static_field(containers, found, "ROOT_CONTAINER");
    }
}

static uint64_t read_static(const struct jdk_objects *objects, uint64_t class, int64_t offset)
{
    return class ? java_heap_field(objects->heap, java_heap_mirror(objects->heap, class), offset) : 0;
}

static bool add_set(const struct jdk_objects *objects, uint64_t object, struct concurrent_set **sets)
{
    struct concurrent_set set;
    if (!concurrent_set_open(objects, object, &set))
        return false;
    if (set.table.length > 0)
        arrput(*sets, set);
    return true;
}

static bool add_root(struct containers *containers, const struct jdk_objects *objects,
                     struct concurrent_set **sets)
{
    if (!containers->root_class) {
        uint64_t class =
            java_heap_class_of(objects->heap, read_static(objects, containers->class, containers->root));
        containers->root_threads = static_field(containers, class, "VTHREADS");
        containers->root_count = static_field(containers, class, "VTHREAD_COUNT");
        if (containers->root_threads == VM_MISSING && containers->root_count == VM_MISSING)
            return false;
        containers->root_class = class;
    }
    return containers->root_threads == VM_MISSING ||
           add_set(objects, read_static(objects, containers->root_class, containers->root_threads), sets);
}

static bool add_container(const struct jdk_objects *objects, uint64_t container, struct concurrent_set **sets)
{
    if (jdk_has(objects, container, POOL_THREADS)) {
        uint64_t set = jdk_follow(objects, container, POOL_THREADS);
        return !set || add_set(objects, set, sets);
    }
    uint64_t flock = jdk_follow(objects, container, CONTAINER_FLOCK);
    return !container || add_set(objects,
                                 flock ? jdk_follow(objects, flock, FLOCK_THREADS)
                                       : jdk_follow(objects, container, EXECUTOR_THREADS),
                                 sets);
}

/* The bindings of scoped values are on the same stack of scopes. */
static bool add_scopes(const struct jdk_objects *objects, uint64_t scope, struct concurrent_set **sets)
{
    for (int i = 0; scope; scope = jdk_follow(objects, scope, SCOPE_PREVIOUS))
        if (++i > SCOPES_MAX ||
            (jdk_has(objects, scope, CONTAINER_FLOCK) && !add_container(objects, scope, sets)))
            return false;
    return true;
}

static bool add_platform_scopes(const struct containers *containers, const struct jdk_objects *objects,
                                uint64_t thread, struct concurrent_set **sets)
{
    const struct java_threads *threads = containers->threads;
    if (!java_threads_object(threads, thread))
        return true; /* it has ended */
    const struct java_heap *heap = objects->heap;
    uint64_t object = java_heap_root(heap, java_heap_handle(heap, thread, threads->layout.thread_object));
    return add_scopes(
        objects,
        java_heap_field(heap, object,
                        jdk_fields_offset(objects->fields, threads->thread_class, THREAD_SCOPES)),
        sets);
}

static bool follow_hash(const struct jdk_objects *objects, uint32_t hash, bool is_registry,
                        struct concurrent_set **sets)
{
    struct set_member *members = NULL;
    bool is_whole = true;
    for (size_t i = 0; i < arrlenu(*sets); i++)
        is_whole &= concurrent_set_find(objects, (*sets)[i], WHOLE_HASH, hash, &members);
    arrclear(*sets);
    for (size_t i = 0; i < arrlenu(members) && is_whole; i++) {
        uint64_t member = jdk_follow(objects, members[i].node, NODE_KEY);
        if (is_registry)
            is_whole = add_container(objects, jdk_follow(objects, member, REFERENCE_TARGET), sets);
        else if (jdk_has(objects, member, VIRTUAL_STATE))
            is_whole = add_scopes(objects, jdk_follow(objects, member, THREAD_SCOPES), sets);
        is_whole &= arrlenu(*sets) <= SCOPES_MAX;
    }
    arrfree(members);
    return is_whole;
}

bool containers_follow(struct containers *containers, const struct jdk_objects *objects,
                       const struct route *route, struct concurrent_set **sets)
{
    arrclear(*sets);
    bool is_whole =
        route->origin == FROM_ROOT ? add_root(containers, objects, sets)
        : route->origin == FROM_REGISTRY
            ? add_set(objects, read_static(objects, containers->class, containers->registry), sets)
            : add_platform_scopes(containers, objects, route->java_thread, sets);
    for (uint32_t i = 0; i < route->length; i++)
        is_whole &= follow_hash(objects, route->hashes[i], i == 0 && route->origin == FROM_REGISTRY, sets);
    return is_whole;
}

uint64_t containers_count_untracked(const struct containers *containers, const struct jdk_objects *objects)
{
    int64_t count = jdk_striped_sum(
        objects, read_static(objects, containers->root_class, containers->root_count), ADDER_COUNT);
    return count > 0 ? (uint64_t)count : 0;
}
