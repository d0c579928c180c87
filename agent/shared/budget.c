#include "agent/shared/budget.h"

#include <stdlib.h>

/* glibc's malloc adds one word and rounds up to 16 bytes. */
static size_t cost_of(size_t size)
{
    return (size + sizeof(size_t) + 15) & ~(size_t)15;
}

void *budget_alloc(struct budget *budget, size_t size)
{
    if (!budget)
        return malloc(size);
    if (budget->used > budget->limit || cost_of(size) > budget->limit - budget->used)
        return NULL;
    void *memory = budget->allocator ? budget->allocator->allocate(budget->allocator, size) : malloc(size);
    if (memory)
        budget->used += cost_of(size);
    return memory;
}

void budget_free(struct budget *budget, void *memory, size_t size)
{
    if (memory && budget)
        budget->used -= cost_of(size);
    if (memory && budget && budget->allocator)
        budget->allocator->release(memory, size);
    else
        free(memory);
}
