/* Words for a part of a recording that cannot be written. */
#pragma once

#include <string.h>

#include "attach/base/output_file.h"

/* The -o of flame names the graph; its recording is always in the working directory. */
#define ELSEWHERE_REMEDY "record elsewhere (in another directory, or with `perf-java record -o FILE`)"

/* action completes "cannot ... PATH". */
static inline int fail_to_write(struct error *err, int code, const char *action, const char *path)
{
    return fail(err, code, TEXT("cannot %s %s: %s", action, path, strerror(-code)),
                TEXT("%s, or " ELSEWHERE_REMEDY, output_remedy(code)));
}
