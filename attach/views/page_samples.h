/* The stacks and samples of a page, packed small. page/model/profile.js describes the layout, and reads it.
 */
#pragma once

#include <stdio.h>

#include "attach/views/profile.h"

/* Writes base64. Times become whole milliseconds after the main side's start; earlier ones become 0. */
void page_samples_write(const struct profile *profile, FILE *file);
