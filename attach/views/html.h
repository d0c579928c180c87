/* Writes a profile as one page that needs nothing else. Its source is in page/. */
#pragma once

#include <stdio.h>

#include "attach/diagnosis/verdict.h"
#include "attach/views/page_timeline.h"
#include "attach/views/profile.h"

/* The texts need not be escaped. */
struct page_origin {
    const char *paths[2];           /* by side; a folded file can hold both */
    const char *selection;          /* in words, or "" */
    struct page_timeline timeline;  /* of the main side */
    const struct verdict *verdicts; /* an stb array; NULL for a page without findings */
};

/* profile has kept its samples. The page opens on it, and also holds the profiles that follow it. */
void html_write(const struct profile *profile, const struct page_origin *origin, FILE *file);
