/* A library that allocates, and frees in each of the ways that a library can.
 * It is built without optimisation, once with lazy binding and once with full RELRO and no PLT. */
#include <stdlib.h>

void *plugin_allocate(size_t size);
void plugin_free(void *block);
void plugin_free_by_table(void *block);
void plugin_free_by_variable(void *block);

#define CONSTRUCTOR_SIZE 3000001

void *plugin_first_block;
void (*const plugin_table[])(void *) = { free };
static void (*volatile stored_free)(void *);

__attribute__((constructor)) static void start(void)
{
    plugin_first_block = malloc(CONSTRUCTOR_SIZE);
    stored_free = plugin_table[0];
}

__attribute__((destructor)) static void end(void)
{
    free(plugin_first_block);
}

void *plugin_allocate(size_t size)
{
    return malloc(size);
}

void plugin_free(void *block)
{
    free(block);
}

void plugin_free_by_table(void *block)
{
    plugin_table[0](block);
}

void plugin_free_by_variable(void *block)
{
    stored_free(block);
}
