/* Large tables of which little is ever touched. Only the pages in use may take memory from the JVM. */
#pragma once

#include <stddef.h>

/* Returns zeroed memory for munmap to free, or NULL. It calls the kernel directly, and so is safe under the
 * loader's lock. */
void *sparse_memory_map(size_t size);
