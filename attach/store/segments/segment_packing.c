#include "attach/store/segments/segment_packing.h"

#include <fcntl.h>

#include "agent/shared/atomic_file.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/store/history/packing.h"

/* The recorder takes no samples from the rings meanwhile, and this much takes about a tenth of a second. */
#define BYTES_MAX ((size_t)24 << 20)

/* The old file may be on the disk already, so the new one is sent there at once. Otherwise a crash of the
 * machine in the next half minute could cost all of the segment's names. */
static int write_packed(const void *packed, int fd)
{
    int rc = write_all(fd, packed, arrlenu((const char *)packed));
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return rc;
}

/* Returns the size that it had, or 0 if it has more than limit or cannot be read. */
static size_t pack_file(const struct store *store, const char *name, size_t limit)
{
    char *bytes, *packed = NULL;
    size_t size;
    if (files_read(files_open_entry(store->parts, name), limit, &bytes, &size) < 0)
        return 0;
    if (history_pack(bytes, size, &packed))
        store_replace_file(store, name, write_packed, packed);
    arrfree(packed);
    free(bytes);
    return size;
}

void segment_pack_names(const struct store *store)
{
    char **names = files_list(store->parts);
    size_t left = BYTES_MAX;
    for (size_t i = 0; i < arrlenu(names); i++)
        if (store_is_framed_file(names[i]))
            left -= pack_file(store, names[i], left);
    free_strings(names);
}
