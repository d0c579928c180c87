#include "attach/query/timeline_selection.h"

#include <sys/param.h>

static bool overlaps(const struct selection *selection, pid_t pid, uint64_t start, uint64_t end)
{
    return (!selection->jvm || pid == selection->jvm) &&
           (end > selection->from || start >= selection->from) && (!selection->to || start < selection->to);
}

bool timeline_selects_pause(const struct selection *selection, const struct jvm_pause *pause,
                            uint64_t *length)
{
    if (!overlaps(selection, pause->pid, pause->asked, pause->ended))
        return false;
    uint64_t end = selection->to ? MIN(pause->ended, selection->to) : pause->ended;
    *length = end - MIN(end, MAX(pause->asked, selection->from));
    return true;
}

bool timeline_selects_reading(const struct selection *selection, const struct gauge_reading *reading)
{
    return overlaps(selection, reading->pid, reading->since, reading->time);
}
