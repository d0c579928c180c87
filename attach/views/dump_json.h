/* A thread dump as JSON. */
#pragma once

#include <jansson.h>

#include "attach/thread_dump/thread_dump.h"

json_t *dump_to_json(const struct thread_dump *dump);
