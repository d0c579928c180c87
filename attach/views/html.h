/* Writes a profile as one page that needs nothing else. Its source is in page/. */
#pragma once

#include <stdio.h>

#include "attach/views/profile.h"

/* profile is sorted. title is valid UTF-8. */
void html_write(const struct profile *profile, const char *title, FILE *file);
