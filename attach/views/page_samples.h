/* The stacks and samples of a page, packed small. page/model/profile.js describes the layout, and reads it.
 */
#pragma once

#include <stdio.h>

#include "attach/views/profile.h"

/* Writes any bytes as the page unpacks them: through zlib and base64. */
void page_bytes_write(const void *bytes, size_t size, FILE *file);

/* Writes base64. Times become whole milliseconds after the main side's start; earlier ones become 0. */
void page_samples_write(const struct profile *profile, FILE *file);
