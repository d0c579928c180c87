/* The findings that a page opens with. page/model/findings.js describes them. */
#pragma once

#include <jansson.h>

#include "attach/diagnosis/verdict.h"

/* verdicts is an stb array. JSON's null if it is empty. The caller releases the result. */
json_t *page_findings_json(const struct verdict *verdicts, const struct about *about);
