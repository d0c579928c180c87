/* Copies a recording so that perf gives its frames the names that `flame` does. The copy's mappings lead to
 * the stand-ins, and its samples have their addresses. */
#pragma once

#include "attach/export/stand_ins.h"

/* fd is an empty file. with_inlined makes a frame of each Java method, inlined or not; otherwise code keeps
 * its addresses where it can. Writes the stand-ins too. -EINTR after an interrupt. */
int report_copy_write(struct stand_ins *stand_ins, bool with_inlined, int fd, struct error *err);
