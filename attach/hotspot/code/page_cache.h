/* Reads a JVM's memory by the page, and keeps the pages until it is told to forget them. Names are made of
 * many small pieces that lie close together. */
#pragma once

#include "attach/hotspot/jvm_memory.h"

struct page_cache;

/* memory must outlive the result. */
struct page_cache *page_cache_create(const struct jvm_memory *memory);
const struct jvm_memory *page_cache_memory(const struct page_cache *cache);
void page_cache_forget(struct page_cache *cache);
void page_cache_free(struct page_cache *cache);

bool page_cache_holds(struct page_cache *cache, uint64_t address);

/* Reads the pages of these addresses in one system call, or the first PREFETCH_PAGES_MAX of those that are
 * missing. This only saves time: later reads give the same with or without it. */
#define PREFETCH_PAGES_MAX 32
void page_cache_prefetch(struct page_cache *cache, const uint64_t *addresses, size_t count);

/* Leaves most of its memory untouched from now on. */
void page_cache_use_small_caches(struct page_cache *cache);
