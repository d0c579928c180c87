/* JFR's numbers and strings, appended to an stb array of bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void jfr_put_number(char **out, uint64_t number);

/* text is valid UTF-8, or NULL. */
void jfr_put_string(char **out, const char *text);

/* Every event begins with its size, which counts its own bytes too. This writes it for the rest's size. */
void jfr_put_event_size(char **out, size_t rest);
