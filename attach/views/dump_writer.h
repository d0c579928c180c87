/* A thread dump as text, or as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "attach/thread_dump/thread_dump.h"

void dump_write_text(const struct thread_dump *dump, FILE *out);
json_t *dump_to_json(const struct thread_dump *dump);
