#include "tests/unit/fake_vm.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/allocation_samples.h"
#include "agent/events.h"
#include "agent/vm.h"
#include "tests/unit/support.h"

atomic_uint fake_method_count, fake_replays;
atomic_bool fake_listening;
atomic_int fake_join_result, fake_joined, fake_sampling_result;
_Atomic uint64_t fake_sampling_interval, fake_polled_bytes;

int vm_prepare(void)
{
    return 0;
}

bool vm_has_environment(void)
{
    return true;
}

int vm_listen(bool code, bool unloads)
{
    (void)unloads;
    fake_listening = code;
    return 0;
}

int vm_replay(void)
{
    fake_replays++;
    events_stub_generated("Interpreter", 0x1000, 0x100);
    for (uint64_t id = 1; id <= fake_method_count; id++)
        events_method_loaded(id, fake_address(id), FAKE_SIZE, NULL);
    return 0;
}

bool vm_has_known_crashes(void)
{
    return true;
}

int vm_describe_method(uint64_t method_id, bool with_details, struct method_text *text)
{
    unsigned id = (unsigned)method_id;
    *text = (struct method_text){ must_format("Lp%u/C%u;", id, id), must_format("m%u", id) };
    if (with_details) {
        text->signature = must_format("()V");
        text->source_file = must_format("C%u.java", id);
        text->first_line = (int)(id % 1000);
    }
    return 0;
}

int vm_line_table(uint64_t method_id, struct vm_line **lines)
{
    *lines = malloc(sizeof(**lines));
    if (*lines)
        **lines = (struct vm_line){ 0, (int32_t)(method_id % 1000) };
    return *lines != NULL;
}

int vm_read_inlining(const void *compile_info, uint64_t method_id, uint64_t start, uint32_t size,
                     bool with_calls, struct inlining *tree)
{
    (void)compile_info, (void)start, (void)with_calls;
    int rc = inlining_init(tree, method_id, size, 2, 3);
    if (rc == 0)
        rc = inlining_add(tree, size / 4 - 1, &method_id, 1, (int32_t[]){ 0 });
    return rc < 0 ? rc
                  : inlining_add(tree, size / 2 - 1, (uint64_t[]){ method_id + FAKE_CALLEE, method_id }, 2,
                                 (int32_t[2]){ 0 });
}

void vm_free_method(struct method_text *text)
{
    free(text->class_signature);
    free(text->name);
    free(text->signature);
    free(text->source_file);
}

void vm_free(void *memory)
{
    free(memory);
}

int vm_join(const char *name)
{
    (void)name;
    int rc = fake_join_result;
    fake_joined += rc == 0;
    return rc;
}

void vm_leave(void)
{
    fake_joined--;
}

int vm_start_sampling(uint64_t interval)
{
    int rc = fake_sampling_result;
    if (rc == 0)
        fake_sampling_interval = interval;
    return rc;
}

void vm_stop_sampling(void)
{
    fake_sampling_interval = 0;
}

int vm_feature_version(void)
{
    return 17;
}

void vm_change_interval(uint64_t interval)
{
    uint64_t before = fake_sampling_interval;
    if (before)
        atomic_compare_exchange_strong(&fake_sampling_interval, &before, interval);
}

uint64_t vm_allocated_bytes(const struct vm_allocation *event)
{
    return event->allocated;
}

uint32_t vm_sampler_seed(const struct vm_allocation *event)
{
    return (uint32_t)(uintptr_t)event;
}

int vm_poll_threads(void (*take)(const struct vm_thread *thread, int32_t tid, uint64_t allocated))
{
    if (!fake_polled_bytes)
        return -ENOTSUP;
    take(&(struct vm_thread){ .name = "pooled" }, 1, fake_polled_bytes);
    return 0;
}

int vm_stack_of(const struct vm_allocation *event, struct vm_frame *frames, int room)
{
    int depth = event->depth < room ? event->depth : room;
    if (event->meanwhile)
        event->meanwhile();
    for (int i = 0; i < depth; i++)
        frames[i] = (struct vm_frame){ event->leaf + (uint64_t)i, 0 };
    return depth;
}

void vm_thread_of(const struct vm_allocation *event, struct vm_thread *thread)
{
    thread->is_carrier = thread->is_virtual = event->is_virtual;
    snprintf(thread->name, sizeof(thread->name), "%s", event->thread);
}

bool vm_is_carrier(const struct vm_allocation *event)
{
    return event->is_virtual;
}

char *vm_class_of(const struct vm_allocation *event)
{
    return must_format("%s", event->signature);
}

struct vm_collector fake_collector = { .moves_survivors = true, .kept_from = UINT64_MAX };
struct vm_old_collections fake_old_collections;
atomic_int fake_weak_references;
struct fake_object fake_canaries[FAKE_CANARIES_MAX];
atomic_uint fake_canary_count;

struct vm_collector vm_collector(void)
{
    return fake_collector;
}

struct vm_old_collections vm_old_collections(void)
{
    return fake_old_collections;
}

void vm_await_end_of_pause(void)
{
}

void *vm_weak_new(const struct vm_allocation *event)
{
    static struct fake_object immortal = { 1 };
    fake_weak_references++;
    return event->object ? event->object : &immortal;
}

void *vm_weak_new_garbage(void)
{
    if (fake_canary_count == FAKE_CANARIES_MAX)
        return NULL;
    struct fake_object *canary = &fake_canaries[fake_canary_count];
    canary->address = 1;
    fake_canary_count++;
    return vm_weak_new(&(struct vm_allocation){ .object = canary });
}

uint64_t vm_weak_address(void *weak)
{
    return ((struct fake_object *)weak)->address;
}

bool vm_weak_is_cleared(void *weak)
{
    return !vm_weak_address(weak);
}

void vm_weak_delete(void *weak)
{
    fake_weak_references -= weak != NULL;
}

void fake_allocate(struct vm_allocation allocation)
{
    allocation_samples_take(&allocation, allocation.size);
}

int fake_reply_listener(void)
{
    struct sockaddr_un address = { AF_UNIX, "reply" };
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    ck_assert(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 64) == 0);
    return fd;
}
