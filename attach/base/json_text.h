#pragma once

#include <jansson.h>
#include <string.h>

#include "agent/shared/escape.h"

/* JSON takes only valid UTF-8, so this escapes text. NULL becomes "". */
static inline json_t *json_text(const char *text)
{
    char escaped[NAME_PART_MAX + 1] = "";
    if (text)
        escape_name(escaped, NAME_PART_MAX, text, strlen(text), ESCAPE_TEXT);
    return json_string(escaped);
}
