/* From the evidence on one JVM to its verdict. */
#pragma once

#include "attach/diagnosis/evidence.h"

/* Fills in all but the JVM. The verdict borrows names from evidence. */
struct verdict judge_evidence(const struct evidence *evidence);
void verdict_free(struct verdict *verdict);
