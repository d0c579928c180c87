/* The counters in /tmp/hsperfdata_USER/PID. */
#include "attach/hotspot/hsperfdata.h"

#include "tests/fuzz/support.h"

#define TEXT_NAME "sun.rt.javaCommand"
#define NUMBER_NAME "sun.rt.createVmBeginTime"

void make_seeds(void)
{
    const struct {
        uint8_t magic_and_version[8];
        uint32_t unused[4], first_entry, entry_count;
        struct {
            uint32_t size, name_offset, vector_size, type, data_offset;
            char name[28], value[16];
        } entries[2];
    } file = { { 0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1 },
               { 0 },
               32,
               2,
               { { 64, 20, 16, 'B', 48, TEXT_NAME, "shop.Main" },
                 { 64, 20, 0, 'J', 48, NUMBER_NAME, "\x07" } } };
    struct hsperfdata counters = { (char *)&file, sizeof(file) };
    require(hsperfdata_text(&counters, TEXT_NAME) && hsperfdata_number(&counters, NUMBER_NAME) == 7);
    add_seed(&file, sizeof(file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hsperfdata counters = { (char *)data, size };
    const char *text = hsperfdata_text(&counters, TEXT_NAME);
    require(!text || lies_within(text, strlen(text) + 1, data, size));
    int64_t number = hsperfdata_number(&counters, NUMBER_NAME);
    require(number == 0 || memmem(data, size, &number, sizeof(number)));
    return 0;
}
