#include "agent/shared/hash_set.h"

#include <errno.h>
#include <string.h>

#define FIRST_BITS 6

static size_t bucket_bytes(unsigned bits)
{
    return sizeof(struct hash_link *) << bits;
}

static struct hash_link **bucket_of(const struct hash_set *set, const struct hash_link *item)
{
    return &set->buckets[hash_slot(set->hash_of(item), set->bits)];
}

static void push(struct hash_set *set, struct hash_link *item)
{
    struct hash_link **bucket = bucket_of(set, item);
    item->next = *bucket;
    *bucket = item;
}

/* Without memory the chains just get longer. Growing fourfold halves the rehashing in a first dump. */
static void grow(struct hash_set *set, struct budget *budget)
{
    struct hash_set old = *set;
    unsigned bits = old.buckets ? old.bits + 2 : FIRST_BITS;
    struct hash_link **buckets = budget_alloc(budget, bucket_bytes(bits));
    if (!buckets)
        return;
    set->buckets = memset(buckets, 0, bucket_bytes(bits));
    set->bits = bits;
    for (size_t i = 0; old.buckets && i < (size_t)1 << old.bits; i++) {
        for (struct hash_link *item = old.buckets[i], *next; item; item = next) {
            next = item->next;
            push(set, item);
        }
    }
    budget_free(budget, old.buckets, bucket_bytes(old.bits));
}

struct hash_link *hash_set_chain(const struct hash_set *set, uint64_t hash)
{
    return set->buckets ? set->buckets[hash_slot(hash, set->bits)] : NULL;
}

int hash_set_add(struct hash_set *set, struct budget *budget, struct hash_link *item)
{
    if (!set->buckets || set->count >= (size_t)2 << set->bits)
        grow(set, budget);
    if (!set->buckets)
        return -ENOMEM;
    push(set, item);
    set->count++;
    return 0;
}

void hash_set_remove(struct hash_set *set, struct budget *budget, struct hash_link *item)
{
    struct hash_link **link = bucket_of(set, item);
    while (*link != item)
        link = &(*link)->next;
    *link = item->next;
    if (--set->count == 0) {
        budget_free(budget, set->buckets, bucket_bytes(set->bits));
        set->buckets = NULL;
    }
}
