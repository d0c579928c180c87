/* A recording's file of pauses and gauges. */
#include "attach/store/timeline_file.h"
#include "tests/fuzz/support.h"

void make_seeds(void)
{
    char *bytes;
    size_t size;
    struct history_writer writer = { open_memstream(&bytes, &size), .limit = UINT64_MAX };
    struct gauge_reading reading = gauge_reading_unknown(7, 100, 200);
    reading.pools[reading.pool_count++] = (struct pool_allocation){ "pool-*", "pool-1", 900 };
    fwrite(&(struct history_head){ TIMELINE_MAGIC, TIMELINE_VERSION }, sizeof(struct history_head), 1,
           writer.file);
    timeline_write_reading(&writer, &reading);
    timeline_write_pause(&writer, &(struct jvm_pause){ 7, 110, 120, 130, "Cleanup", "cause",
                                                       .late = { 8, "late", 115, (uint64_t[]){ 1, 2 }, 2 } });
    timeline_finish(&writer);
    add_seed(bytes, size);
    free(bytes);
}

static void require_text(const char *text, const char *bytes, size_t size)
{
    require(lies_within(text, strlen(text) + 1, bytes, size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = copy_bytes(data, size);
    struct timeline timeline;
    mend_checksums(bytes, size);
    timeline_parse(&timeline, bytes, size);
    for (size_t i = 0; i < arrlenu(timeline.pauses); i++) {
        const struct jvm_pause *pause = &timeline.pauses[i];
        require(pause->asked <= pause->reached && pause->reached <= pause->ended && pause->count > 0);
        require(lies_within(pause->late.chain, pause->late.chain_size * sizeof(uint64_t), bytes, size));
        require_text(pause->operation, bytes, size);
        require_text(pause->cause, bytes, size);
        require_text(pause->late.name, bytes, size);
    }
    for (size_t i = 0; i < arrlenu(timeline.readings); i++) {
        const struct gauge_reading *reading = &timeline.readings[i];
        require(reading->since <= reading->time && reading->pool_count <= READING_POOLS_MAX);
        for (size_t j = 0; j < reading->pool_count; j++) {
            require_text(reading->pools[j].pool, bytes, size);
            require_text(reading->pools[j].thread, bytes, size);
        }
    }
    timeline_free(&timeline);
    free(bytes);
    return 0;
}
