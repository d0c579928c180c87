#pragma once

#include <jansson.h>
#include <stdbool.h>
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

/* A whole amount keeps all of its digits, which a real number would lose in print. */
static inline json_t *json_amount(double amount)
{
    bool is_whole = amount < 9e18 && amount == (double)(json_int_t)amount;
    return is_whole ? json_integer((json_int_t)amount) : json_real(amount);
}
