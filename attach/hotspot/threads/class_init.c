#include "attach/hotspot/threads/class_init.h"

#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"

/* Of a JavaThread, and of the JVM's frames below the last Java frame. */
#define SEARCH_WORDS 1024

/* A java.lang.Class has its own fields, the lock among them, within this many bytes. */
#define MIRROR_SIZE 208

#define SMALLEST_ADDRESS 0x100000

struct search {
    const struct java_threads *threads;
    uint64_t thread;
    uint64_t lock; /* the object that it waits on; 0 if that need not be checked */
};

static bool can_be_class(const struct search *search, uint64_t word)
{
    const struct java_heap *heap = &search->threads->heap;
    if (word % 8 != 0 || word < SMALLEST_ADDRESS)
        return false;
    /* Later JDKs can keep an abstract class outside the range of compressed pointers. */
    return search->lock || !heap->layout->has_narrow_classes ||
           (word - heap->class_base) >> heap->class_shift <= UINT32_MAX;
}

static bool has_lock(const struct search *search, uint64_t class)
{
    const struct java_heap *heap = &search->threads->heap;
    const struct thread_layout *layout = heap->layout;
    /* JDK 11 is the first with a handle here, though it has none for threads. */
    uint64_t slot = class + (uint64_t)layout->class_mirror,
             mirror = java_heap_root(
                 heap, layout->vm.has_class_slot ? jvm_read_number(heap->memory, slot, 0, 8) : slot);
    for (int64_t offset = 8; mirror && offset < MIRROR_SIZE; offset += layout->has_narrow_references ? 4 : 8)
        if (java_heap_field(heap, mirror, offset) == search->lock)
            return true;
    return false;
}

static bool is_awaited(const struct search *search, uint64_t class)
{
    const struct java_threads *threads = search->threads;
    const struct thread_layout *layout = &threads->layout;
    if (!can_be_class(search, class) ||
        (int64_t)jvm_read_number(threads->memory, class, layout->init_state, 1) != layout->being_initialised)
        return false;
    uint64_t owner = jvm_read_number(threads->memory, class, layout->init_thread, 8);
    return owner && owner != search->thread && thread_list_id_of(&threads->list, owner) > 0 &&
           *java_classes_name(threads->memory, layout, class) && (!search->lock || has_lock(search, class));
}

static uint64_t search_words(const struct search *search, uint64_t start, size_t count)
{
    uint64_t words[SEARCH_WORDS];
    if (!jvm_read(search->threads->memory, start, words, count * 8))
        return 0;
    while (count-- > 0)
        if (words[count] - start >= sizeof(words) && is_awaited(search, words[count]))
            return words[count];
    return 0;
}

static bool can_wait_for_class(const struct thread_layout *layout, struct vm_wait wait)
{
    return wait.kind == (layout->has_init_monitors ? VM_WAIT_CONDITION : VM_WAIT_OBJECT) &&
           layout->init_thread > 0 && layout->init_state > 0 && layout->class_mirror > 0 &&
           layout->thread_size > 0;
}

/* A JavaThread points to a class that another thread initialises only while it waits for that. */
uint64_t class_init_find_noted(const struct java_threads *threads, uint64_t thread, struct vm_wait wait)
{
    return can_wait_for_class(&threads->layout, wait)
               ? search_words(&(struct search){ threads, thread }, thread,
                              MIN((size_t)threads->layout.thread_size / 8, SEARCH_WORDS))
               : 0;
}

/* The stack also has words that earlier calls have left, so there only the class's lock is proof. */
uint64_t class_init_find_on_stack(const struct java_threads *threads, uint64_t thread, struct vm_wait wait,
                                  uint64_t guess)
{
    const struct thread_layout *layout = &threads->layout;
    if (!can_wait_for_class(layout, wait))
        return 0;
    const struct search search = { threads, thread, vm_wait_object(threads, wait.monitor) };
    uint64_t lock_class = java_heap_class_of(&threads->heap, search.lock);
    if (!lock_class || strcmp(java_classes_name(threads->memory, layout, lock_class), "[I") != 0)
        return 0;
    if (is_awaited(&search, guess))
        return guess;
    uint64_t sp = jvm_read_number(threads->memory, thread, layout->anchor + layout->vm.anchor_sp, 8);
    return search_words(&search, sp - 8 * (uint64_t)SEARCH_WORDS, SEARCH_WORDS);
}

uint64_t *class_init_find_all(const struct java_threads *threads)
{
    uint64_t *classes = NULL;
    for (size_t i = 0; i < hmlenu(threads->list.by_id); i++) {
        uint64_t class = search_words(&(struct search){ threads }, threads->list.by_id[i].value,
                                      MIN((size_t)threads->layout.thread_size / 8, SEARCH_WORDS));
        if (class)
            arrput(classes, class);
    }
    return classes;
}

bool class_init_has_lock(const struct java_threads *threads, uint64_t class, uint64_t lock)
{
    return is_awaited(&(struct search){ threads, 0, lock }, class);
}
