/* An allocator with a cap. It counts what malloc really spends, so that the cap holds for small objects. */
#pragma once

#include <stddef.h>

struct allocator {
    void *(*allocate)(struct allocator *allocator, size_t size);
    void (*release)(void *memory, size_t size);
};

struct budget {
    size_t used;
    size_t limit;
    struct allocator *allocator; /* NULL for malloc */
};

/* Returns NULL at the cap, or when malloc fails. A budget of NULL has no cap. */
void *budget_alloc(struct budget *budget, size_t size);

/* size is the one given to budget_alloc. Accepts NULL. */
void budget_free(struct budget *budget, void *memory, size_t size);
