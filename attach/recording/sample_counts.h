/* Counts what is in a recording, and works out the best that a plain map can do for it. */
#pragma once

#include "agent/shared/symtab.h"
#include "attach/recording/recording.h"

struct survey {
    uint64_t samples, lost;
    uint64_t generated, named; /* samples that fell in generated code, and those of them with a name */
    uint64_t misnamed;         /* samples that the best map gives another name */
    uint64_t broken, truncated, too_deep;
    struct symtab *maps; /* one for each history */
    size_t map_count;
};

/* Also counts the samples of each code in the histories, with those in which it is a caller. depth_limit is
 * the most frames that a stack could have, or 0 for stacks that we walked. */
void survey_take(struct survey *survey, struct recording *recording, uint64_t depth_limit);
void survey_free(struct survey *survey);

/* The best map of one of the recording's histories. */
struct symtab *survey_map(const struct survey *survey, const struct recording *recording,
                          const struct history *history);

/* Whether map gives address another name than that of code, which is NULL for unknown code. */
bool map_misnames(struct symtab *map, uint64_t address, const struct code *code);

/* Gives [start, start + size) this name, which may come from a file. */
void map_add_name(struct symtab *map, uint64_t start, uint64_t size, const char *name, uint64_t replay);
