#include "attach/base/index_table.h"

#include "attach/base/collections.h"

#define SLOTS_MIN 256

static void place(struct index_table *table, struct index_slot slot)
{
    uint32_t at = slot.hash;
    while (table->slots[at & table->mask].number)
        at++;
    table->slots[at & table->mask] = slot;
}

static void grow(struct index_table *table)
{
    struct index_slot *old = table->slots;
    size_t old_size = old ? (size_t)table->mask + 1 : 0, size = old ? 2 * old_size : SLOTS_MIN;
    table->slots = must_calloc(size, sizeof(*old));
    table->mask = (uint32_t)(size - 1);
    for (size_t i = 0; i < old_size; i++)
        if (old[i].number)
            place(table, old[i]);
    free(old);
}

void index_table_add(struct index_table *table, uint32_t hash, uint32_t index)
{
    if (table->count >= table->mask / 2)
        grow(table);
    place(table, (struct index_slot){ hash, index + 1 });
    table->count++;
}

void index_table_free(struct index_table *table)
{
    free(table->slots);
    *table = (struct index_table){ 0 };
}
