/* What `perf-java memory` prints. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "attach/footprint/footprint.h"

/* title names the JVM, and has been escaped. */
void footprint_write_text(const struct footprint *footprint, const char *title, FILE *file);
json_t *footprint_json(const struct footprint *footprint); /* the caller releases it */
