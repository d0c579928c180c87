/* `flame -o NAME.jfr`. */
#pragma once

#include "attach/cli/sample_input.h"

/* Returns an exit status. */
int jfr_output_write(struct sample_input *input, const char *path);
