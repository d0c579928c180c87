#include "attach/hotspot/threads/thread_list.h"

#include "attach/base/collections.h"

#define THREADS_MAX (1 << 20)
#define LISTING_ATTEMPTS 3
#define ENDED_THREADS_KEPT 4096

pid_t thread_list_id_of(const struct thread_list *list, uint64_t thread)
{
    uint64_t os_thread = jvm_read_number(list->memory, thread, list->layout->os_thread, 8);
    return os_thread ? (pid_t)jvm_read_number(list->memory, os_thread, list->layout->os_thread_id, 4) : 0;
}

static size_t read_count(const struct thread_list *list)
{
    return jvm_read_number(list->memory, 0, list->layout->thread_count_address, 4);
}

/* Threads come newest first, so this returns false at the first one that is known. */
static bool add_if_new(struct thread_list *list, uint64_t thread, struct listed_thread **found)
{
    pid_t id = thread_list_id_of(list, thread);
    if (id > 0 && hmget(list->by_id, id) == thread)
        return false;
    if (id > 0)
        arrput(*found, ((struct listed_thread){ id, thread }));
    return true;
}

/* JDK 8 and 11 link them. The link of one that has just been freed can end the chain early. */
static bool follow_links(struct thread_list *list, struct listed_thread **found)
{
    size_t before = read_count(list), count = 0;
    if (before > THREADS_MAX)
        return false;
    for (uint64_t thread = jvm_read_number(list->memory, 0, list->layout->first_thread_address, 8); thread;
         thread = jvm_read_number(list->memory, thread, list->layout->next_thread, 8)) {
        if (!add_if_new(list, thread, found))
            return true;
        if (++count > 2 * before + 64)
            return false;
    }
    return count >= before || count >= read_count(list);
}

/* Later ones replace a whole array whenever a thread starts or ends. */
static bool copy_array(const struct thread_list *list, uint64_t **threads)
{
    const struct thread_layout *layout = list->layout;
    uint64_t holder = jvm_read_number(list->memory, 0, layout->list_address, 8),
             array = jvm_read_number(list->memory, holder, layout->list_threads, 8);
    size_t count = jvm_read_number(list->memory, holder, layout->list_length, 4);
    return count <= THREADS_MAX &&
           (count == 0 || jvm_read(list->memory, array, arraddnptr(*threads, count), 8 * count)) &&
           jvm_read_number(list->memory, 0, layout->list_address, 8) == holder;
}

static bool read_array(struct thread_list *list, struct listed_thread **found)
{
    uint64_t *threads = NULL;
    bool is_whole = copy_array(list, &threads);
    for (size_t i = arrlenu(threads); is_whole && i > 0 && add_if_new(list, threads[i - 1], found);)
        i--;
    arrfree(threads);
    return is_whole;
}

/* The links of the threads that were there before are read in one go. */
static void copy_links(const struct thread_list *list, const uint64_t *before, size_t limit,
                       uint64_t **threads)
{
    size_t known = arrlenu(before);
    uint64_t *links = must_calloc(known + 1, sizeof(*links));
    struct jvm_range *ranges = must_calloc(known + 1, sizeof(*ranges));
    struct {
        uint64_t key, value;
    } *link_of = NULL;
    for (size_t i = 0; i < known; i++)
        ranges[i] = (struct jvm_range){ before[i] + (uint64_t)list->layout->next_thread, &links[i], 8 };
    ranges[known] = (struct jvm_range){ (uint64_t)list->layout->first_thread_address, &links[known], 8 };
    jvm_read_many(list->memory, ranges, known + 1);
    for (size_t i = 0; i < known; i++)
        if (ranges[i].is_read)
            hmput(link_of, before[i], links[i]);
    for (uint64_t thread = links[known]; thread && arrlenu(*threads) < limit;) {
        ptrdiff_t found = hmgeti(link_of, thread);
        arrput(*threads, thread);
        thread = found < 0 ? jvm_read_number(list->memory, thread, list->layout->next_thread, 8)
                           : link_of[found].value;
    }
    hmfree(link_of);
    free(ranges);
    free(links);
}

bool thread_list_read_all(const struct thread_list *list, const uint64_t *before, uint64_t **threads)
{
    for (int attempt = 0; attempt < LISTING_ATTEMPTS; attempt++) {
        arrclear(*threads);
        if (list->layout->list_address != VM_MISSING) {
            if (copy_array(list, threads) && arrlen(*threads) > 0)
                return true;
            continue;
        }
        size_t count = read_count(list);
        if (count == 0 || count > THREADS_MAX)
            return false;
        copy_links(list, before, count + 1, threads);
        if (arrlenu(*threads) == count)
            return true;
    }
    return false;
}

bool thread_list_update(struct thread_list *list)
{
    if (hmlenu(list->by_id) > 2 * read_count(list) + ENDED_THREADS_KEPT)
        hmfree(list->by_id);
    struct listed_thread *found = NULL;
    bool is_whole =
        list->layout->list_address == VM_MISSING ? follow_links(list, &found) : read_array(list, &found);
    for (size_t i = arrlenu(found); is_whole && i-- > 0;)
        hmputs(list->by_id, found[i]);
    arrfree(found);
    return is_whole;
}

uint64_t thread_list_find(struct thread_list *list, pid_t id)
{
    uint64_t thread = hmget(list->by_id, id);
    return thread && thread_list_id_of(list, thread) == id ? thread : 0;
}

uint64_t thread_list_look_up(struct thread_list *list, pid_t id)
{
    uint64_t thread = thread_list_find(list, id);
    return thread || !thread_list_update(list) ? thread : thread_list_find(list, id);
}

struct thread_stack thread_list_stack(const struct thread_list *list, uint64_t thread)
{
    uint64_t high = jvm_read_number(list->memory, thread, list->layout->stack_base, 8),
             size = jvm_read_number(list->memory, thread, list->layout->stack_size, 8);
    return (struct thread_stack){ size < high ? high - size : high, high };
}

void thread_list_free(struct thread_list *list)
{
    hmfree(list->by_id);
}
