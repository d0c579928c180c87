/* Puts the hooks in, and takes them out. No machine code is changed. There are two kinds of patches:
 *
 * The allocator's dynamic symbols are pointed at the hooks. Whatever the loader resolves from then on gets a
 * hook: lazy binding, dlsym, and a new library before its constructors run. So dlopen needs no hook.
 *
 * In each library's static data, every word that holds the address of one of those functions is pointed at
 * that function's hook. This covers the GOT, and function pointers in variables.
 *
 * For one thread at a time. These wait for a dlopen that is in progress. */
#pragma once

#include <stdbool.h>

/* May be repeated. Returns -EBUSY if something else has redirected the symbols, -ENOTSUP if there is no
 * allocator that can be hooked, -ETIMEDOUT if the loader never rests, or why a page could not be read or
 * written. Some hooks may be in even then. */
int patching_install(void);

/* Whether a library has been loaded since. It might bring an allocator of its own. */
bool patching_has_new_libraries(void);

int patching_remove(void);
