/* Loads the agent as a JVM does, but binds every symbol at once. Usage: load_agent LIBRARY OPTIONS
 * There is no JVM, so OPTIONS must be a list that the agent rejects. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    void *library = dlopen(words[1], RTLD_NOW);
    int (*on_load)(void *vm, char *options, void *reserved) = NULL;
    if (library)
        *(void **)&on_load = dlsym(library, "Agent_OnLoad");
    if (!on_load) {
        puts(dlerror());
        return 1;
    }
    return on_load(NULL, words[2], NULL);
}
