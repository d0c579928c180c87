/* The stacks and samples of a page, packed small. page/model/profile.js describes the layout, and reads it.
 */
#pragma once

#include <stdio.h>

#include "attach/views/stack_log.h"

/* Writes base64. Times become whole milliseconds after start; earlier ones become 0. */
void page_samples_write(const struct stack_log *log, uint64_t start, FILE *file);
