/* The readers of virtual threads. An input is a list of changes to the memory of a JVM that has some. */
#include "attach/base/collections.h"
#include "tests/fuzz/support.h"
#include "tests/unit/fake_virtual.h"

#define MEMORY 32768
#define STEPS_MAX 200
#define THREADS 6

/* Short enough for a value to be an address, most of the time. */
struct change {
    uint16_t word;
    int16_t value;
};

static size_t read_scan(struct virtual_scan *scan)
{
    size_t total = 0;
    enum scan_step step = SCAN_GOES_ON;
    for (int i = 0; i < STEPS_MAX && step == SCAN_GOES_ON; i++) {
        struct virtual_thread *found;
        size_t count;
        step = virtual_scan_step(scan, &found, &count);
        for (size_t j = 0; j < count; j++) {
            require(found[j].weight >= 1 && is_printable(found[j].name, strlen(found[j].name)));
            for (size_t k = 0; k < arrlenu(found[j].chunks); k++) {
                const struct stack_chunk *chunk = &found[j].chunks[k];
                require(chunk->bottom - chunk->start <= chunk->size &&
                        chunk->sp - chunk->start < chunk->size);
            }
        }
        total += count;
    }
    virtual_scan_free(scan);
    return total;
}

/* Returns the number of threads that are listed. */
static size_t read_input(const uint8_t *data, size_t size)
{
    struct fake_virtual fake;
    fake_virtual_open(&fake, MEMORY, 2);
    uint64_t scope = fake_virtual_scope(&fake, fake_virtual_start(&fake, fake.root_set, THREADS), 2),
             executor = fake_virtual_executor(&fake, 9, 2);
    for (uint32_t id = 1; id < THREADS; id++)
        fake_virtual_start(&fake, id <= 2 ? scope : executor, id);
    fake_virtual_resize(&fake, executor, 1);
    struct change change;
    for (size_t at = 0; at + sizeof(change) <= size; at += sizeof(change)) {
        memcpy(&change, data + at, sizeof(change));
        *fake_virtual_word(&fake, 8 * (change.word % (fake.used / 8))) = (uint64_t)change.value;
    }
    size_t count = read_scan(virtual_scan_all(fake.threads));
    read_scan(virtual_scan_sample(fake.threads, 2));
    read_scan(virtual_scan_for(fake.threads, 1, THREADS));
    fake_virtual_close(&fake);
    return count;
}

void make_seeds(void)
{
    const struct change none = { 0 };
    require(read_input((const uint8_t *)&none, sizeof(none)) == THREADS);
    add_seed(&none, sizeof(none));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_input(data, size);
    return 0;
}
