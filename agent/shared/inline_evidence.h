/* Decides which inlined frames are supported at each byte of a compiled method. The agent and the reader from
 * outside both come through here. docs/inlining.md has the rule and its measurement.
 *
 * HotSpot needs its records at calls and safepoints to be right, and by default it has no others. Between two
 * of them, the code belongs to the scope that both share. The extra records of DebugNonSafepoints are only a
 * compiler's notes, so one counts only where it fits between the safepoints around it. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/instructions.h"

/* Replaces the ranges of inlining_add by ranges that cover all of code, which has tree->code_size bytes. The
 * pc of a safepoint keeps its record. After a failure, only inlining_free may follow. */
int inline_evidence_apply(struct inlining *tree, const struct machine_code *code);
