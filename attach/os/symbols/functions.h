/* The functions of one native file, or of the kernel, by address. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL };

struct function {
    uint64_t start;
    uint32_t size;
    uint32_t name : 30, binding : 2; /* name is an offset in names */
};

/* All zero is an empty table. Both are stb arrays. */
struct functions {
    struct function *each;
    char *names;
};

/* name has name_size bytes. A size of 0 reaches to the next function, up to a page. */
void functions_add(struct functions *functions, uint64_t start, uint64_t size, const char *name,
                   size_t name_size, enum binding binding);

/* Call it after the last add. Of several names for one function, it keeps the one that perf would. */
void functions_sort(struct functions *functions);

/* The name at address or NULL, which holds for [*start, *end). */
const char *functions_find(const struct functions *functions, uint64_t address, uint64_t *start,
                           uint64_t *end);

void functions_free(struct functions *functions);
