#include "attach/store/segments/segment_packing.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "attach/base/files.h"
#include "attach/store/history/packing.h"
#include "attach/store/recording.h"
#include "attach/store/segments/segment_repair.h"
#include "tests/unit/support.h"

#define HISTORY "perf.data.java/17684.history"

/* A copy of a real recording, whose files get compressed. */
static struct store *store;

static off_t size_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_size;
}

static void copy_file(const char *path)
{
    char *bytes;
    size_t size;
    const char *source = TEXT("%s/tests/recordings/v1/%s", source_directory, path);
    ck_assert_int_eq(files_read(open(source, O_RDONLY), SIZE_MAX, &bytes, &size), 0);
    write_file(path, bytes, size);
    free(bytes);
}

static void copy_recording(void)
{
    mkdir("perf.data.java", 0700);
    copy_file("perf.data");
    copy_file(HISTORY);
    store = store_open("perf.data", false);
}

static struct loaded {
    size_t codes;
    enum wire_end end;
} load(void)
{
    struct recording recording;
    struct error err;
    ck_assert_int_eq(recording_load(&recording, store, &err), 0);
    struct loaded loaded = { arrlenu(recording.histories->codes), recording.histories->end };
    recording_close(&recording);
    return loaded;
}

TEST(a_compressed_history_reads_as_before_and_neither_repair_nor_compressing_again_changes_it)
{
    copy_recording();
    struct loaded before = load();
    off_t plain = size_of(HISTORY);
    segment_pack_names(store);
    off_t packed = size_of(HISTORY);
    ck_assert_int_lt(packed, plain / 2);
    write_file(HISTORY ".1f.tmp", "", 0);
    write_file("perf.data.java/" NAMES_FILE ".1f.tmp", "", 0);
    segment_repair_names(store, 1);
    segment_pack_names(store);
    ck_assert_int_eq(size_of(HISTORY), packed);
    ck_assert_int_eq(count_entries("perf.data.java"), 2);
    ck_assert(before.codes > 0 && load().codes == before.codes && load().end == before.end);
}

TEST(a_history_stays_as_it_is_if_there_is_no_room_for_the_compressed_one)
{
    copy_recording();
    off_t plain = size_of(HISTORY);
    writes_until_failure = 0;
    segment_pack_names(store);
    ck_assert(size_of(HISTORY) == plain && count_entries("perf.data.java") == 1);
}

TEST(a_damaged_compressed_history_counts_as_cut_and_names_nothing)
{
    copy_recording();
    segment_pack_names(store);
    int fd = open(HISTORY, O_WRONLY);
    ck_assert_int_eq(pwrite(fd, "damage", 6, size_of(HISTORY) / 2), 6);
    close(fd);
    ck_assert(load().codes == 0 && load().end == END_CUT);
}

TEST(a_history_that_unpacks_to_far_too_much_is_neither_written_nor_read)
{
    static char zeros[1 << 20];
    char *packed = NULL;
    ck_assert(!history_pack(zeros, sizeof(zeros), &packed));
    struct {
        struct history_head head;
        struct wire_head record;
        char frame[256];
    } file = { .record.type = 64 };
    for (size_t size = 256; size <= sizeof(zeros); size *= 4096) {
        file.record.size = (uint32_t)ZSTD_compress(file.frame, sizeof(file.frame), zeros, size, 1);
        file.record.checksum = history_checksum(&file.record);
        ck_assert_uint_eq(history_unpacked_size((const char *)&file, sizeof(file)),
                          size == 256 ? sizeof(file.head) + size : 0);
    }
}
