/* What an agent sends under -e alloc and -e live. */
#include "attach/events/memory/allocations.h"
#include "attach/store/history/writer.h"

#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "attach/client/agent_records.h"
#include "attach/events/memory/allocations.h"
#include "tests/fuzz/support.h"

void make_seeds(void)
{
    const struct {
        struct wire_head site_head;
        struct wire_site site;
        char site_texts[32];
        struct wire_head head;
        struct wire_allocation allocation;
        uint64_t sites[2];
        char texts[16];
        struct wire_head lost_head;
        uint64_t lost;
        struct wire_head reading_head;
        struct wire_reading reading;
        char thread[8];
    } seed = { { .size = 48, .type = WIRE_SITE, .time = 100 * SECOND },
               { 5, 12 },
               "La/Cart;\0add\0Carts.java\0([IJD)V",
               { .size = sizeof(struct wire_allocation) + 32, .type = WIRE_ALLOCATION },
               { { 4096, 1, .is_new = true }, 64, 1000, 2, .is_truncated = true },
               { 5, 6 },
               "[[La/Item;\0main",
               { .size = 8, .type = WIRE_LOST },
               3,
               { .size = 24, .type = WIRE_READING },
               { 1 << 30, 1, READ_AT_END },
               "req-123" };
    add_seed(&seed, sizeof(seed));
}

static void check_names(const char *bytes, size_t size)
{
    for (const char *at = bytes; at < bytes + size;) {
        const struct wire_head *record = (const struct wire_head *)at;
        const struct wire_load *load = load_of(record);
        require(load && is_printable(load_names(load), strlen(load_names(load))));
        at += wire_record_size(record->size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inbox inbox = { -1, copy_bytes(data, size), .end = size };
    struct allocations allocations = { .balances.interval = size % 2 ? INTERVAL_MIN : INTERVAL_MAX };
    char *written;
    size_t written_size;
    struct history_writer history = { open_memstream(&written, &written_size), .limit = UINT64_MAX };
    struct invented_names invented = { history_sink(&history) };
    for (struct wire_head *record; agent_take_record(&inbox, &record) > 0;) {
        struct raw_sample sample;
        struct wire_head *alone = (struct wire_head *)copy_bytes(record, sizeof(*record) + record->size);
        if (allocations_take(&allocations, &invented, alone, &sample) > 0) {
            require((sample.weight > 0 || ((struct wire_allocation *)(alone + 1))->is_only_live) &&
                    sample.chain_size >= 2 && strlen(sample.thread.name) <= JAVA_TEXT_MAX);
            require(is_printable(sample.thread.name, strlen(sample.thread.name)));
            for (size_t i = 1; i < sample.chain_size; i++)
                require(sample.chain[i] >= INVENTED_START);
        }
        while (allocations_next_unsampled(&allocations, &invented, &sample))
            require(sample.weight > 0 && is_printable(sample.thread.name, strlen(sample.thread.name)));
        free(alone);
    }
    allocations_free(&allocations);
    invented_names_clear(&invented);
    history_writer_close(&history);
    check_names(written, written_size);
    free(written);
    free(inbox.bytes);
    return 0;
}
