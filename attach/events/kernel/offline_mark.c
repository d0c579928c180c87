#include "attach/events/kernel/offline_mark.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/base/files.h"
#include "attach/events/kernel/rings.h"

int offline_mark_open(struct offline_mark *mark, int cpu)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.read_format = PERF_FORMAT_GROUP;
    *mark = (struct offline_mark){ perf_event_open(&attr, -1, cpu), -1 };
    int rc = mark->leader;
    if (rc >= 0) {
        mark->member = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, mark->leader, PERF_FLAG_FD_CLOEXEC);
        rc = mark->member < 0 ? -errno : 0;
    }
    if (rc < 0)
        offline_mark_close(mark);
    return rc;
}

void offline_mark_close(struct offline_mark *mark)
{
    close_fd(&mark->member);
    close_fd(&mark->leader);
}

bool offline_mark_is_whole(const struct offline_mark *mark)
{
    struct {
        uint64_t size, counts[2];
    } group;
    return mark->leader >= 0 && read(mark->leader, &group, sizeof(group)) > 0 && group.size == 2;
}
