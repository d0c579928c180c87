#include "agent/map_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "agent/shared/clock.h"
#include "agent/table.h"

static atomic_bool is_cancelled;
static _Atomic uint64_t last_progress;

void map_file_prepare(void)
{
    is_cancelled = false;
    last_progress = clock_now();
}

static int write_lines(void *context, const char *bytes, size_t size)
{
    int rc = is_cancelled ? -ECANCELED : map_sink_fd(context, bytes, size);
    last_progress = clock_now();
    return rc;
}

int map_file_write(const struct options *options, struct wire_status *status)
{
    char path[PATH_MAX];
    options_expand_path(options->file, getpid(), path);

    /* Private, because addresses help an attacker of this process. */
    struct atomic_file file;
    int rc = atomic_file_open(&file, AT_FDCWD, path, 0600);
    if (rc == 0) {
        rc = table_write(&options->style, MAP_ALIGNED_PARTS, write_lines, &file.fd);
        /* The table may have been freed halfway, and half a map must not replace a whole one. */
        rc = atomic_file_finish(&file, is_cancelled ? -ECANCELED : rc);
    }
    status->write_failed = rc < 0;
    if (rc < 0)
        snprintf(status->message, sizeof(status->message), "cannot write %.400s: %s", path, strerror(-rc));
    return rc;
}

void map_file_cancel(void)
{
    is_cancelled = true;
}

uint64_t map_file_last_progress(void)
{
    return last_progress;
}
