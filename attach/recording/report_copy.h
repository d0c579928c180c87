/* Copies a recording so that plain maps name all of it correctly. Where code shared its addresses with other
 * code, the copy has it at addresses of its own, which are added to the survey's maps. */
#pragma once

#include "attach/recording/sample_counts.h"

int exact_copy_write(struct recording *recording, struct survey *survey, int fd);
