/* The readers of threads and their objects. An input is a JVM's memory, and the forms that it is read in. */
#include "tests/fuzz/support.h"
#include "tests/unit/fake_threads.h"

#define COLLECTOR_COUNT (COLLECTOR_GENERATIONAL_Z + 1)

struct input {
    uint8_t is_modern, collector, has_compact_headers;
    struct thread_memory memory;
};

/* Returns the number of threads that have both a name and a state. */
static int read_input(const struct input *input)
{
    static struct fake_threads fake;
    fake_threads_fill(&fake, true);
    fake.memory = input->memory;
    struct java_threads *threads =
        fake_threads_open(&fake, input->is_modern % 2, input->collector % COLLECTOR_COUNT);
    if (!threads)
        return 0;
    threads->layout.has_compact_headers = threads->layout.has_narrow_classes = input->has_compact_headers % 2;
    struct thread_states states;
    thread_states_init(&states, threads);
    int count = 0;
    for (size_t i = 0; i < hmlenu(threads->list.by_id); i++) {
        struct listed_thread thread = threads->list.by_id[i];
        struct java_thread_name name;
        struct thread_state state;
        bool has_name = java_threads_name(threads, thread.key, &name),
             has_state = thread_states_read(&states, thread.value, &state);
        require(!has_name || (*name.text && is_printable(name.text, strlen(name.text)) &&
                              java_threads_keeps_name(threads, name.source)));
        require(!has_state || (state.name && is_printable(state.lock_class, strlen(state.lock_class))));
        count += has_name && has_state;
    }
    thread_states_free(&states);
    java_threads_free(threads);
    return count;
}

void make_seeds(void)
{
    static struct fake_threads fake;
    for (int form = 0; form < 2 * COLLECTOR_COUNT; form++) {
        fake_threads_fill(&fake, form % 2);
        struct input input = { (uint8_t)(form % 2), (uint8_t)(form / 2), false, fake.memory };
        require(input.collector == COLLECTOR_GENERATIONAL_Z || read_input(&input) == 2);
        add_seed(&input, sizeof(input));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = { 0 };
    memcpy(&input, data, size < sizeof(input) ? size : sizeof(input));
    read_input(&input);
    return 0;
}
