#include "agent/live_canaries.h"

#include <string.h>

#include "agent/vm.h"

static void forget_oldest(struct live_canaries *canaries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vm_weak_delete(canaries->waiting[i].weak);
    canaries->count -= count;
    memmove(canaries->waiting, canaries->waiting + count, canaries->count * sizeof(*canaries->waiting));
}

/* A cycle that is still to end has most likely begun lately, so the older canaries may lie further apart. */
static void forget_every_second(struct live_canaries *canaries)
{
    canaries->count /= 2;
    for (size_t i = 0; i < canaries->count; i++) {
        vm_weak_delete(canaries->waiting[2 * i].weak);
        canaries->waiting[i] = canaries->waiting[2 * i + 1];
    }
}

bool live_canaries_tend(struct live_canaries *canaries, uint64_t last_id)
{
    size_t over = canaries->count;
    while (over > 0 && !vm_weak_is_cleared(canaries->waiting[over - 1].weak))
        over--;
    if (over > 0) {
        canaries->tried_id = canaries->waiting[over - 1].last_id;
        forget_oldest(canaries, over);
    }
    if (canaries->count == CANARIES_MAX)
        forget_every_second(canaries);
    uint64_t covered = canaries->count ? canaries->waiting[canaries->count - 1].last_id : canaries->tried_id;
    void *weak = last_id > covered ? vm_weak_new_garbage() : NULL;
    if (weak)
        canaries->waiting[canaries->count++] = (struct canary){ weak, last_id };
    return over > 0;
}

void live_canaries_release(struct live_canaries *canaries)
{
    forget_oldest(canaries, canaries->count);
}
